import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { createTempDir, run } from "../../dev/stack/process.ts";
import { findOnPath } from "../../dev/stack/programs.ts";
import { RECOVERY_SCENARIOS } from "./alerts-recovery.ts";
import { SCENARIOS } from "./alerts-scenarios.ts";
import { CLUSTER, firingAt, RELEASE, selector } from "./alerts-watch.ts";
import { find, render } from "./helm.ts";

// conda-forge has no promtool, so it cannot be fetched like the other programs. CI must have it.
const promtool = findOnPath("promtool");

const TASK = { ...CLUSTER, type: "backup", task: "nightly" };
const readText = (path) => readFile(new URL(`../../${path}`, import.meta.url), "utf8");
const rulesOf = (objects) => find(objects, "PrometheusRule").spec;
const alertsOf = (objects) => rulesOf(objects).groups.flatMap(({ rules }) => rules.filter(({ alert }) => alert));

const objects = await render({ metrics: { rules: { enabled: true }, dashboard: { enabled: true } } });
const { panels } = JSON.parse(find(objects, "ConfigMap").data["scylla-task-sync.json"]);
const queries = panels.flatMap((panel) => panel.targets).map(({ expr }) => expr.replace("$__rate_interval", "1m"));

/** One series of one replica, with a sample a minute. */
const reported = (metric, values, labels = RELEASE) => ({
  series: selector(`scylla_task_sync_${metric}`, { pod: "a", ...labels }),
  values,
});

const ready = (values, labels = RELEASE) => [reported("ready", values, labels), reported("clusters", values, labels)];
const down = { alertname: "ScyllaTaskSyncDown", severity: "critical", ...RELEASE };

const sweeping = (interval, last, oldest) => [
  ...ready("1x200"),
  reported("resync_interval_seconds", `${interval}x200`),
  reported("last_sync_timestamp_seconds", last),
  reported("oldest_report_timestamp_seconds", oldest),
];

/** What one site cannot show, or would take too long to. Each is a name, its series, and the alerts at given minutes. */
const CASES = [
  [
    "a pause warns after a day, in spite of a gap and an error",
    [
      ...ready("1x99 stale _x4 1x1400"),
      reported("task_verdict", "1x99 stale _x9 1x1400", { ...TASK, verdict: "paused" }),
      reported("task_verdict", "_x105 1x4 stale", { ...TASK, verdict: "error" }),
    ],
    { 1435: [], 1441: [{ alertname: "ScyllaTaskPaused", severity: "warning", ...TASK }] },
  ],
  [
    "absent metrics page, even beside a healthy release",
    ready("1x30", { ...RELEASE, namespace: "other" }),
    { 5: [], 15: [down] },
  ],
  ["a ready replica that cannot read the clusters pages", [reported("ready", "1x30")], { 5: [], 15: [down] }],
  ["one ready replica is enough", [...ready("1x30"), reported("ready", "0x30", { ...RELEASE, pod: "b" })], { 20: [] }],
  [
    "one cluster left behind warns",
    sweeping(60, "0+60x200", "0x200"),
    { 20: [], 40: [{ alertname: "ScyllaTaskSyncBehind", severity: "warning", ...RELEASE }] },
  ],
  ["a long sweep interval is not a stall", sweeping(3600, "0x200", "0x200"), { 120: [] }],
];

describe.skipIf(!promtool && !process.env.CI)("alert rules (needs promtool on PATH)", () => {
  let dir: Awaited<ReturnType<typeof createTempDir>>;

  async function promtoolOn(command, content) {
    await writeFile(join(dir.path, "input.json"), JSON.stringify(content));
    return run(promtool ?? "promtool", [command, "rules", "input.json"], { cwd: dir.path });
  }

  const outcomeOf = (test) => promtoolOn("test", { rule_files: ["rules.json"], tests: [test] });

  beforeAll(async () => {
    dir = await createTempDir("alerts");
    await writeFile(join(dir.path, "rules.json"), JSON.stringify(rulesOf(objects)));
    vi.useFakeTimers({ toFake: ["Date"] });
  });
  afterAll(() => {
    vi.useRealTimers();
    return dir?.remove();
  });

  test.for(Object.entries({ ...SCENARIOS, ...RECOVERY_SCENARIOS }))("%s", async ([, scenario]) => {
    expect(await outcomeOf((await scenario()).test)).toContain("SUCCESS");
  });

  test.for(CASES)("%s", async ([, series, firing]) => {
    const checks = Object.entries(firing).map(([minute, alerts]) => firingAt(minute, alerts));
    expect(await outcomeOf({ interval: "1m", input_series: series, promql_expr_test: checks })).toContain("SUCCESS");
  });

  test("every query of the dashboard parses", async () => {
    const rules = queries.map((expr, index) => ({ record: `query${index}`, expr }));
    expect(await promtoolOn("check", { groups: [{ name: "dashboard", rules }] })).toContain(
      `${queries.length} rules found`,
    );
  });
});

describe("runbooks", () => {
  test("each alert links to a section of its own, and each section has an alert", async () => {
    const headings = [...(await readText("docs/runbooks.md")).matchAll(/^## (Scylla\w+)$/gm)].map(([, name]) => name);
    const links = alertsOf(objects).map(({ alert, annotations }) => [alert, annotations.runbook_url]);
    expect(links.sort()).toEqual(headings.sort().map((name) => [name, `docs/runbooks.md#${name.toLowerCase()}`]));
  });

  test("can be anywhere, but at no address that would break a link", async () => {
    const renderWith = (runbookUrl) => render({ metrics: { rules: { enabled: true, runbookUrl } } });
    const url = "https://git.example/ops/runbooks.md?at=main&plain=0";
    for (const { alert, annotations } of alertsOf(await renderWith(url)))
      expect(annotations.runbook_url).toBe(`${url}#${alert.toLowerCase()}`);
    for (const bad of ["wiki#top", "{{ .Value }}", 'a"b']) await expect(renderWith(bad)).rejects.toThrow("runbookUrl");
  });
});

test("the manual lists each alert with its severity, and each metric that a rule or a panel reads", async () => {
  const manual = await readText("docs/alerts.md");
  for (const { alert, labels } of alertsOf(objects))
    expect(manual).toContain(`[\`${alert}\`](runbooks.md#${alert.toLowerCase()}) | ${labels.severity} |`);
  const read = JSON.stringify([rulesOf(objects), queries]).matchAll(/(?<!:)scylla_task_sync_(\w+?)(?:_bucket)?\{/g);
  for (const [, name] of read) expect(manual).toContain(`| \`${name}\` |`);
});
