import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { stringify } from "yaml";
import { createCluster } from "../../dev/stack/clusters.ts";
import type { ClusterView, PlanView } from "../../src/api/shapes.ts";
import { resetPeakMemory, usageOf } from "../controllers.ts";
import type { FleetTask } from "../fleet.ts";
import type { Rig } from "../rig.ts";
import { atMost, type SharedScenario } from "../scenario.ts";
import { askService, callService } from "../service-api.ts";

const namespace = "default";
const MOST_TASKS = 1000;
const CHART_LIMIT_MIB = 384;

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

const backupsNamed = (prefix: string, length: number, fields: (index: number) => object = () => ({})): FleetTask[] =>
  times(length, (index) => ({
    name: `${prefix}${index}`,
    cron: "0 3 29 2 *",
    location: ["s3:vault"],
    ...fields(index),
  }));

const renamed = () => backupsNamed("new", MOST_TASKS, () => ({ retryWait: "5m" }));

/** Each exclusion adds about 100 bytes to each of the tasks. */
const bulky = (exclusions: number) =>
  backupsNamed("b", MOST_TASKS, (task) => ({
    keyspace: ["ks1", ...times(exclusions, (index) => `!ks_${task}_${index}_`.padEnd(95, "x"))],
  }));

function manifest(name: string, backups: object[]): string {
  const cluster = {
    apiVersion: "scylla.scylladb.com/v1",
    kind: "ScyllaCluster",
    metadata: { name },
    spec: { backups },
  };
  return stringify(cluster, { aliasDuplicateObjects: false });
}

/** 8 KB that come to 18 million globs, once aliases are followed and commas are split. */
const COMMA_LISTS = `apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: {name: commas}
spec:
  s: &s "${times(340, () => "ab")}"
  l: &l [${times(1000, () => "*s")}]
  backups:
${times(55, (index) => `  - {name: b${index}, cron: "0 3 * * *", location: ["s3:vault"], keyspace: *l}\n`).join("")}`;

const pathOf = (name: string) => `/v1/clusters/${namespace}/${name}`;

async function statusLists(rig: Rig, name: string, [first]: FleetTask[]): Promise<void> {
  const shown = rig.watch.when([{ key: `${namespace}/${name}` }], ({ backups = [] }) =>
    backups.some((entry) => entry.name === first?.name && entry.id),
  );
  await rig.wait(`the status of ${name}`, shown);
}

async function create(rig: Rig, name: string, backups: FleetTask[]): Promise<void> {
  await createCluster(rig.kube, { namespace, name, backups });
  await statusLists(rig, name, backups);
}

async function createTooLarge(rig: Rig): Promise<void> {
  await createCluster(rig.kube, { namespace, name: "large", backups: bulky(8) });
  const shown = rig.watch.when([{ key: `${namespace}/large` }], ({ backups }) => !!backups?.[0]?.error);
  await rig.wait("status to show the refusal", shown);
}

async function coming(rig: Rig) {
  const zones = Intl.supportedValuesOf("timeZone").filter((zone) => zone.startsWith("Europe/"));
  const backups = backupsNamed("b", 40, (index) => ({ cron: "@yearly", timezone: zones[index] }));
  await create(rig, "yearly", backups);
  const { tasks }: ClusterView = JSON.parse((await callService(rig, "GET", `${pathOf("yearly")}?nextRuns=500`)).text);
  if (tasks.filter(({ nextRuns }) => nextRuns.length).length < backups.length) throw new Error("a task lacks its runs");
}

async function planRenames(rig: Rig, body: string) {
  await create(rig, "planned", backupsNamed("old", MOST_TASKS));
  const { tasks }: PlanView = JSON.parse((await callService(rig, "POST", `${pathOf("planned")}/plan`, body)).text);
  if (tasks.length < MOST_TASKS) throw new Error(`the plan has only ${tasks.length} tasks`);
}

async function applyRenames(rig: Rig) {
  await create(rig, "renamed", backupsNamed("old", MOST_TASKS));
  await rig.writeTasks({ namespace, name: "renamed", backups: renamed() });
  await statusLists(rig, "renamed", renamed());
}

/** Sends them all at once. One must get an answer of `wanted`, and the others may be told to come back. */
async function sendPlans(rig: Rig, name: string, bodies: string[], wanted: number[]) {
  const answers = await Promise.all(bodies.map((body) => askService(rig, "POST", `${pathOf(name)}/plan`, body)));
  const wrong = answers.find(({ statusCode }) => ![...wanted, 429, 503].includes(statusCode));
  if (wrong) throw new Error(`a plan was answered with ${wrong.statusCode}\n${wrong.text}`);
  if (!answers.some(({ statusCode }) => wanted.includes(statusCode))) throw new Error("every plan was turned away");
}

export async function measureStall(rig: Rig, work: (rig: Rig) => Promise<unknown>) {
  const probe = new Worker(new URL("../stall-probe.js", import.meta.url), {
    workerData: `${rig.replica.url}/healthz`,
    execArgv: [],
  });
  try {
    await once(probe, "message");
    resetPeakMemory(rig.replica);
    await work(rig);
    await rig.settle();
    probe.postMessage("stop");
    const [stallMs] = await rig.wait("an answer from /healthz", once(probe, "message"));
    return { stallMs, peakMiB: usageOf(rig.replica).peakMiB };
  } finally {
    await probe.terminate();
  }
}

function stall(name: string, input: string, work: (rig: Rig) => Promise<unknown>): SharedScenario {
  return {
    name: `stall-${name}`,
    oursOnly: true,
    onFleet: (rig) => measureStall(rig, work),
    rows: () => [
      { figure: "stallMs", label: `Longest stall: ${input}`, unit: "ms", targets: [atMost(100)] },
      { figure: "peakMiB", label: "Peak memory meanwhile", unit: "MiB", targets: [atMost(CHART_LIMIT_MIB)] },
    ],
  };
}

export const stalls: SharedScenario[] = [
  stall("none", "no input, which shows the noise", () => sleep(1000)),
  stall("next-runs", "40 yearly tasks in time zones, with `nextRuns=500`", coming),
  stall("commas", "a plan of 8 KB whose lists come to 18 million globs", (rig) =>
    sendPlans(rig, "commas", [COMMA_LISTS], [200, 400]),
  ),
  stall("large-plans", "thirty plans of 1.8 MB at once", (rig) =>
    sendPlans(rig, "large", Array(30).fill(manifest("large", bulky(15))), [200]),
  ),
  stall("rename-plan", "a plan that renames 1,000 tasks and changes `retryWait`", (rig) =>
    planRenames(rig, manifest("planned", renamed())),
  ),
  stall("rename", "that change applied", applyRenames),
  stall("large-spec", "a spec of 0.9 MB, which is refused", createTooLarge),
  stall("full-spec", "a spec just within the limit of 384 KiB", (rig) => create(rig, "full", bulky(3).slice(0, 950))),
];
