import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTempDir, run } from "../../dev/stack/process.ts";
import { findOnPath } from "../../dev/stack/programs.ts";
import { find, render, SERVICE } from "./helm.ts";

// conda-forge has no promtool, so it cannot be fetched like the other programs. CI must have it.
const promtool = findOnPath("promtool");

const RELEASE = { job: SERVICE, namespace: "ops" };
const CLUSTER = { ...RELEASE, cluster_namespace: "prod", cluster: "db" };
const TASK = { ...CLUSTER, type: "backup", task: "nightly" };

const selector = (name, labels) =>
  `${name}{${Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`)}}`;

/** One series, with a sample a minute, as two replicas report it. */
const reported = (metric, labels, values) =>
  ["a", "b"].map((pod) => ({ series: selector(`scylla_task_sync_${metric}`, { ...labels, pod }), values }));

/** The series of a task that holds each verdict for so many minutes in turn. Null is a gap with no series. */
function verdicts(...spells) {
  const minutes = spells.flatMap(([verdict, length]) => Array(length).fill(verdict));
  return [...new Set(minutes.filter(Boolean))].flatMap((verdict) =>
    reported(
      "task_verdict",
      { ...TASK, verdict },
      minutes.map((current) => (current === verdict ? 1 : "stale")).join(" "),
    ),
  );
}

const ready = reported("ready", RELEASE, "1x1500");
const failed = { alertname: "ScyllaTaskFailed", severity: "critical", ...TASK };
const overdue = { alertname: "ScyllaTaskOverdue", severity: "critical", ...TASK };
const down = { alertname: "ScyllaTaskSyncDown", severity: "critical", ...RELEASE };
const retries = Array(6)
  .fill([
    ["failed", 2],
    ["running", 4],
    ["overdue", 2],
  ])
  .flat();

const sweeping = (interval, last, oldest) => [
  ...ready,
  ...reported("resync_interval_seconds", RELEASE, `${interval}x200`),
  ...reported("last_sync_timestamp_seconds", RELEASE, last),
  ...reported("oldest_report_timestamp_seconds", RELEASE, oldest),
];

/** Each case is a name, its series, and every alert that must be firing at the given minutes. */
const CASES = [
  [
    "a healthy task is quiet",
    [...ready, ...verdicts(["pending", 60], ["running", 60], ["ok", 60])],
    { 59: [], 119: [], 179: [] },
  ],
  [
    "a failure alerts until a success, and the next run does not revive it",
    [...ready, ...verdicts(["failed", 40], ["running", 200], ["ok", 2], ["running", 60])],
    { 20: [], 35: [failed], 239: [failed], 241: [], 300: [] },
  ],
  [
    "a failure that a retry soon mends is quiet",
    [...ready, ...verdicts(["failed", 10], ["running", 10], ["ok", 60])],
    { 19: [], 40: [] },
  ],
  [
    "an overdue task alerts",
    [...ready, ...verdicts(["ok", 5], ["overdue", 20], ["ok", 5])],
    { 10: [], 20: [overdue], 27: [] },
  ],
  [
    "a task that flips while retrying alerts",
    [...ready, ...verdicts(...retries)],
    { 40: [failed, overdue], 43: [failed, overdue], 46: [failed, overdue] },
  ],
  [
    "a failure is remembered across a gap in scraping",
    [...ready, ...verdicts(["failed", 5], [null, 20], ["running", 60])],
    { 70: [failed] },
  ],
  ["a deleted task stops alerting", [...ready, ...verdicts(["failed", 40], [null, 10])], { 39: [failed], 41: [] }],
  [
    "a task that is not in sync alerts",
    [...ready, ...verdicts(["error", 30]), ...reported("cluster_error", CLUSTER, "0x30")],
    { 10: [], 20: [{ alertname: "ScyllaTaskNotInSync", severity: "warning", ...TASK }] },
  ],
  [
    "a cluster's error is one alert, not one for each task",
    [...ready, ...verdicts(["error", 30]), ...reported("cluster_error", CLUSTER, "1x30")],
    { 20: [{ alertname: "ScyllaClusterNotInSync", severity: "warning", ...CLUSTER }] },
  ],
  [
    "a pause ends a failure, and alerts after a day",
    [...ready, ...verdicts(["failed", 40], ["paused", 1450])],
    { 45: [], 1485: [{ alertname: "ScyllaTaskPaused", severity: "warning", ...TASK }] },
  ],
  [
    "absent metrics alert, even beside a healthy release",
    reported("ready", { ...RELEASE, namespace: "other" }, "1x30"),
    { 5: [], 15: [down] },
  ],
  ["having no ready replica alerts", reported("ready", RELEASE, "1x5 0x30"), { 10: [], 20: [down] }],
  [
    "one ready replica is enough",
    [reported("ready", RELEASE, "1x30")[0], reported("ready", RELEASE, "0x30")[1]],
    { 20: [] },
  ],
  [
    "syncs that stop finishing alert",
    sweeping(60, "0x200", "0x200"),
    { 10: [], 15: [{ alertname: "ScyllaTaskSyncStalled", severity: "critical", ...RELEASE }] },
  ],
  [
    "one cluster left behind alerts",
    sweeping(60, "0+60x200", "0x200"),
    { 20: [], 40: [{ alertname: "ScyllaTaskSyncBehind", severity: "warning", ...RELEASE }] },
  ],
  ["a long sweep interval is not a stall", sweeping(3600, "0x200", "0x200"), { 120: [] }],
];

describe.skipIf(!promtool && !process.env.CI)("alert rules (needs promtool on PATH)", () => {
  let dir: Awaited<ReturnType<typeof createTempDir>>;
  let objects = [];

  async function promtoolOn(command, content) {
    await writeFile(join(dir.path, "input.json"), JSON.stringify(content));
    return run(promtool ?? "promtool", [command, "rules", "input.json"], { cwd: dir.path });
  }

  beforeAll(async () => {
    dir = await createTempDir("alerts");
    objects = await render({ metrics: { rules: { enabled: true }, dashboard: { enabled: true } } });
    await writeFile(join(dir.path, "rules.json"), JSON.stringify(find(objects, "PrometheusRule").spec));
  });
  afterAll(() => dir?.remove());

  test.for(CASES)("%s", async ([, series, firing]) => {
    const checks = Object.entries(firing).map(([minute, alerts]) => ({
      expr: 'ALERTS{alertstate="firing"}',
      eval_time: `${minute}m`,
      exp_samples: alerts.map((labels) => ({
        labels: selector("ALERTS", { ...labels, alertstate: "firing" }),
        value: 1,
      })),
    }));
    const tests = [{ interval: "1m", input_series: series, promql_expr_test: checks }];
    expect(await promtoolOn("test", { rule_files: ["rules.json"], tests })).toContain("SUCCESS");
  });

  test("every query of the dashboard parses", async () => {
    const { panels } = JSON.parse(find(objects, "ConfigMap").data["scylla-task-sync.json"]);
    const queries = panels.flatMap((panel) => panel.targets).map(({ expr }) => expr.replace("$__rate_interval", "1m"));
    const rules = queries.map((expr, index) => ({ record: `query${index}`, expr }));
    expect(await promtoolOn("check", { groups: [{ name: "dashboard", rules }] })).toContain(
      `${queries.length} rules found`,
    );
  });
});
