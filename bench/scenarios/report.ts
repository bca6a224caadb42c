import { bodyOf } from "../../dev/stack/api-client.ts";
import { createCluster } from "../../dev/stack/clusters.ts";
import { collectAudit } from "../../src/api/shapes.ts";
import { DAY_MS, SECOND_MS } from "../../src/shared/time.ts";
import { inParallel } from "../measure.ts";
import { type Rig, withRig } from "../rig.ts";
import { atMost, count, type LoneScenario } from "../scenario.ts";
import { callService } from "../service-api.ts";
import { busyEditRows, compareWithRest, editDuring } from "./edits.ts";
import { measureStall } from "./stalls.ts";

const DAYS = 90;
const VALIDATION = { type: "validate_backup", name: "check" };

/** Oldest first, and ending today. */
const daysAgo = (step: number) => Array.from({ length: Math.ceil(DAYS / step) }, (_, index) => index * step).reverse();

async function record(
  rig: Rig,
  cluster: string,
  task: { type: string; name: string },
  days: number[],
  end = Date.now(),
) {
  for (const day of days) {
    const startedAt = new Date(end - day * DAY_MS);
    await rig.manager.control("POST", "runs", { cluster, ...task, status: "DONE", startedAt });
  }
}

/** The daily and the weekly backup have just run, and their buckets hold what their retentions keep. */
async function recordBackups(rig: Rig): Promise<void> {
  // The simulator moves the tag of a run whose second is taken, so each backup gets a second of its own.
  let latest = Date.now();
  await inParallel(rig.fleet, async ({ key, backups }) => {
    const histories = backups.map(({ name, retention = 0 }, index) => {
      const days = daysAgo(index === 0 ? 1 : 7);
      latest -= SECOND_MS;
      return {
        task: { type: "backup", name },
        end: latest,
        purged: days.slice(0, -retention),
        kept: days.slice(-retention),
      };
    });
    for (const { task, purged, end } of histories) await record(rig, key, task, purged, end);
    await rig.manager.control("POST", "remove-snapshots", { cluster: key });
    for (const { task, kept, end } of histories) await record(rig, key, task, kept, end);
  });
}

/** Weekly ones, as made with sctool. */
async function recordValidations(rig: Rig): Promise<void> {
  await inParallel(rig.fleet, async ({ key, backups: [{ location }] }) => {
    const body = JSON.stringify({ ...VALIDATION, schedule: {}, properties: { location } });
    const reply = await fetch(`${rig.manager.url}/cluster/${encodeURIComponent(key)}/tasks`, { method: "POST", body });
    bodyOf({ status: reply.status, body: await reply.text() });
    await record(rig, key, VALIDATION, daysAgo(7));
  });
}

async function readAudit(rig: Rig, path: string, since: string) {
  const readPage = async (query: Record<string, string>) =>
    JSON.parse((await callService(rig, "GET", `${path}/report?${new URLSearchParams(query)}`)).text);
  const { items } = await collectAudit(readPage, since);
  const unread = items.find(({ result }) => result === "unreadable");
  if (unread) throw new Error(`${unread.name} could not be read: ${unread.notes[0]?.message}`);
  return items;
}

async function auditFleet(rig: Rig) {
  await rig.settle();
  await rig.manager.reset();
  let seconds = 0;
  const { stallMs } = await measureStall(rig, async () => {
    const startedAt = performance.now();
    const items = await readAudit(rig, "/v1", `${DAYS}d`);
    seconds = (performance.now() - startedAt) / 1000;
    const whole = items.filter(({ oldestSnapshot, validations }) => oldestSnapshot?.tag && validations);
    if (whole.length !== rig.fleet.length) throw new Error(`only ${whole.length} clusters have all their figures`);
  });
  const { list, head, get } = await rig.manager.control<Record<"list" | "head" | "get", number>>(
    "GET",
    "bucket-requests",
  );
  const { requests } = await rig.manager.stats();
  return { seconds, stallMs, calls: requests / rig.fleet.length, bucket: (list + head + get) / rig.fleet.length };
}

async function auditEveryMinute(rig: Rig): Promise<number> {
  const [namespace, name] = ["default", "dense"];
  const key = `${namespace}/${name}`;
  const backups = [{ name: "often", cron: "* * * * *", timezone: "Europe/Warsaw", location: ["s3:vault"] }];
  await createCluster(rig.kube, { namespace, name, backups });
  await rig.wait(
    "the status of dense",
    rig.watch.when([{ key }], (status) => !!status.backups?.[0]?.id),
  );
  await record(rig, key, { type: "backup", name: "often" }, [180]);
  const { stallMs } = await measureStall(rig, async () => {
    const [{ runs } = { runs: null }] = await readAudit(rig, `/v1/clusters/${key}`, "180d");
    if (!runs || runs.due < 179 * 24 * 60) throw new Error(`only ${runs?.due} runs were due`);
  });
  return stallMs;
}

export const report: LoneScenario = {
  name: "report",
  oursOnly: true,
  alone: (trial) =>
    withRig(trial, trial.clusters, async (rig) => {
      await rig.startCold();
      await rig.inSync();
      await recordBackups(rig);
      const edits = await compareWithRest(rig, await editDuring(rig, readAudit(rig, "/v1", `${DAYS}d`)));
      // Afterwards, since that comparison ends by checking that Manager holds only the tasks of the specs.
      await recordValidations(rig);
      return { ...(await auditFleet(rig)), ...edits, denseStallMs: await auditEveryMinute(rig) };
    }),
  rows: (clusters) => [
    {
      figure: "seconds",
      label: `The report of ${count(clusters)} clusters over ${DAYS} days`,
      unit: "s",
      targets: [atMost(30)],
    },
    { figure: "calls", label: "Manager calls for each cluster", unit: "" },
    { figure: "bucket", label: "Bucket requests for each cluster", unit: "" },
    { figure: "stallMs", label: "Longest stall meanwhile", unit: "ms", targets: [atMost(100)] },
    {
      figure: "denseStallMs",
      label: "Longest stall: an every-minute cron over 180 days",
      unit: "ms",
      targets: [atMost(100)],
    },
    ...busyEditRows("report", "the report"),
  ],
};
