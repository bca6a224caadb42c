import { describe, expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { send } from "./client.ts";
import { at, compare, Ids, isObject, readRecordings } from "./recordings.ts";

const recordings = readRecordings("manager-snapshot-recordings.jsonl");

const LEFT_OUT = [
  {
    what: "the counts of bucket requests in backups-list, and all flushes",
    why: "the simulator has no files",
    covers: ({ request }) => request.path === "/_bucket/requests" || request.body?.flush,
    count: 8,
  },
  {
    what: "backups-list-faults steps 7 to 9, 23 and 24",
    why: "a bucket here is never read-only, and a manifest never damaged",
    covers: at("backups-list-faults", 7, 8, 9, 23, 24),
    count: 5,
  },
  {
    what: "backup-progress steps 8, 11, 12 and 39",
    why: "a run here is uploading from its first moment, or has failed",
    covers: at("backup-progress", 8, 11, 12, 39),
    count: 4,
  },
  {
    what: "backup-on-demand steps 26 and 27",
    why: "validation is not imitated",
    covers: at("backup-on-demand", 26, 27),
    count: 2,
  },
  {
    what: "cluster-status steps 4 and 5",
    why: "CQL here is down on all nodes or none",
    covers: at("cluster-status", 4, 5),
    count: 2,
  },
];

/** The recorded registrations and runs took up to this long. Those of the simulator take no time. */
const WORK_MS = 1500;
const MEASURED = /^(size|uploaded|skipped|duration_ms|\w+_rtt_ms|start_time|end_time)$/;
const MOMENTS = /^(started_at|completed_at)$/;
/** Their rest holds paths and retries of the recording's agents, or stands for a failure that it provoked. */
const LONG_CAUSES = [
  [/^get backup target: location is not accessible: .*AccessDenied/s, "denied"],
  [/^(stub runner failure|upload: .*403 Forbidden|see more errors in logs)/s, "provoked"],
];

const topologyOf = (subnet, keyspaces) => ({
  datacenters: { dc1: [`${subnet}.1`, `${subnet}.2`], dc2: [`${subnet}.3`, `${subnet}.4`] },
  keyspaces: { ...keyspaces, system_traces: ["events"] },
});

const instantOf = (tag) => Date.parse(tag.replace(/^sm_(....)(..)(..)(..)(..)(..)UTC$/, "$1-$2-$3T$4:$5:$6Z"));

/** Sorts keyspaces, and keeps only the type of what was measured. Until a run is done, its parts end one by one. */
function withoutMeasurements(value, done, key = "") {
  if (MEASURED.test(key)) return typeof value;
  if (MOMENTS.test(key)) return done ? typeof value : "any";
  if (key === "cause") return LONG_CAUSES.find(([pattern]) => pattern.test(value))?.[1] ?? value;
  if (Array.isArray(value)) {
    const items = value.map((item) => withoutMeasurements(item, done));
    return items.sort((a, b) => (a.keyspace ?? "").localeCompare(b.keyspace ?? ""));
  }
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withoutMeasurements(part, done, key)]));
}

/** Manager gives no times for some tables of a run that goes on with an earlier one. */
const isContinued = at("backup-progress", 26);

const comparableIn = (exchange) => (body) =>
  withoutMeasurements(body, ["NEW", "DONE"].includes(body?.run?.status) && !isContinued(exchange));

function nodeMode({ down = [], cqlDown = [] }) {
  if (down.length > 0) return down.length === 1 ? "degraded" : "unreachable";
  return cqlDown.length > 0 ? "cqldown" : "up";
}

/** The recording aged one snapshot. Here all age, which changes only the tags of those that a count keeps. */
function ageBucket(simulator, ids, replace) {
  const [[from, to]] = Object.entries(replace);
  const before = simulator.snapshots();
  simulator.ageSnapshots(instantOf(from) - instantOf(to));
  for (const [index, { tag }] of simulator.snapshots().entries()) ids.set(before[index].tag, tag);
}

function steer(simulator, ids, { path, body }) {
  if (path === "/_bucket") ageBucket(simulator, ids, body.replace);
  else if (path === "/_fault/bucket") simulator.setBucket("backups", body.mode ? "denied" : "ok");
  else if (path.startsWith("/_fault/")) simulator.setRunMode(body.mode || "normal");
  else simulator.setNodes(nodeMode(body));
  if (body.auth) simulator.setPassword("source", "p");
}

/** A run that began in the second after its request was sent has that second as its tag. */
function timeOf({ at, request }, next) {
  const tag = request.method !== "GET" && next?.response.body?.progress?.snapshot_tag;
  return Math.max(Date.parse(at), tag ? instantOf(tag) : 0);
}

async function replay(exchanges) {
  const clock = new ManualClock(Date.parse(exchanges[0].at));
  const simulator = await startSimulator({ clock });
  onTestFinished(() => simulator.close());
  simulator.setTopology(topologyOf("127.77.1", { ks1: ["t1", "t2"], ks2: ["t1", "t2"] }), "source");
  simulator.setTopology(topologyOf("127.77.2", {}), "target");
  const ids = new Ids();
  const scenario = { ids, sent: JSON.stringify(exchanges.map(({ request }) => request.body)), slackMs: WORK_MS };

  for (const [index, exchange] of exchanges.entries()) {
    clock.advance(Math.max(0, timeOf(exchange, exchanges[index + 1]) - clock.now()));
    if (exchange.request.path.startsWith("/_")) {
      steer(simulator, ids, exchange.request);
    } else {
      const { method, path, body } = ids.translate(exchange.request);
      compare(exchange, await send(simulator.url, method, path, body), scenario, comparableIn(exchange));
    }
  }
}

describe("the simulator lists, reports and purges as Manager 3.12.0 did", () => {
  const replayed = recordings.filter((exchange) => !LEFT_OUT.some(({ covers }) => covers(exchange)));
  test.each([...new Set(recordings.map(({ scenario }) => scenario))])("%s", (name) =>
    replay(replayed.filter(({ scenario }) => scenario === name)),
  );
});

for (const { what, why, covers, count } of LEFT_OUT) {
  test(`left out: ${what}, as ${why}`, () => expect(recordings.filter(covers)).toHaveLength(count));
}
