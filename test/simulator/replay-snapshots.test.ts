import { onTestFinished } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { send } from "./client.ts";
import { comparable } from "./comparable.ts";
import { at, compare, Ids, readRecordings, testReplays } from "./recordings.ts";
import { instantOf, Steering } from "./steering.ts";

const anyOf =
  (...groups) =>
  (exchange) =>
    groups.some((covers) => covers(exchange));

const LEFT_OUT = [
  {
    what: "restore-properties step 8 and validate-create step 20",
    why: "the probes that nodes write, and the folders of empty tables, are not counted as bucket requests",
    covers: anyOf(at("restore-properties", 8), at("validate-create", 20)),
    count: 2,
  },
  {
    what: "backup-progress steps 8, 11, 12 and 39, backups-incomplete 23, and backups-files-schema 27",
    why: "a backup here is uploading from its first moment, or has failed",
    covers: anyOf(at("backup-progress", 8, 11, 12, 39), at("backups-incomplete", 23), at("backups-files-schema", 27)),
    count: 6,
  },
  {
    what: "backups-incomplete step 11, and backup-on-demand 26 and 27",
    why: "a backup here has no manifests while it uploads, and what holds it would hold a validation too",
    covers: anyOf(at("backups-incomplete", 11), at("backup-on-demand", 26, 27)),
    count: 3,
  },
  {
    what: "restore-stages step 12",
    why: "it came before the restore had checked its target, which here takes no time unless held",
    covers: at("restore-stages", 12),
    count: 1,
  },
  {
    what: "restore-schema step 35",
    why: "a schema restore here is held half-way, which is one statement sooner",
    covers: at("restore-schema", 35),
    count: 1,
  },
  {
    what: "restore-properties step 54",
    why: "a run of 1_1_restore is not imitated",
    covers: at("restore-properties", 54),
    count: 1,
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

/** Manager gives no times for some tables of a backup that goes on with an earlier one. */
const isContinued = anyOf(at("backup-progress", 26), at("suspend-no-continue", 10));

/** The recording's tables grew by a flush and never by a load. Those of the simulator do the opposite. */
const backsUpWhatWasLoaded = at("restore-abandoned", 31);

/** A backup that began in a later second than its request was sent has that second as its tag. */
function timeOf({ at, request }, following) {
  const next = following.find((exchange) => !exchange.request.path.startsWith("/_"));
  const tag = request.method !== "GET" && next?.response.body?.progress?.snapshot_tag;
  return Math.max(Date.parse(at), tag ? instantOf(tag) : 0);
}

async function replay(exchanges) {
  const clock = new ManualClock(Date.parse(exchanges[0].at));
  const simulator = await startSimulator({ clock });
  onTestFinished(() => simulator.close());
  const ids = new Ids();
  const steering = new Steering(simulator, ids);
  const scenario = { ids, sent: JSON.stringify(exchanges.map(({ request }) => request.body)), slackMs: WORK_MS };
  // In that cluster each node had fewer token ranges.
  const sameRanges = exchanges[0].scenario !== "restore-other-dc";
  let sameSizes = true;

  for (const [index, exchange] of exchanges.entries()) {
    clock.advance(Math.max(0, timeOf(exchange, exchanges.slice(index + 1)) - clock.now()));
    const { method, path, body } = ids.translate(exchange.request);
    if (body?.flush || backsUpWhatWasLoaded(exchange)) sameSizes = false;
    if (path.startsWith("/_")) {
      steering.follow(exchange);
      continue;
    }
    const done = ["NEW", "DONE"].includes(exchange.response.body?.run?.status) && !isContinued(exchange);
    const reply = await send(simulator.url, method, path, body);
    compare(exchange, reply, scenario, (body) => comparable(body, { done, sameSizes, sameRanges }));
    if (path.endsWith("/clusters")) steering.registered(body.name);
  }
}

testReplays(
  "the simulator backs up, lists, validates and restores as Manager 3.12.0 did",
  readRecordings("manager-snapshot-recordings.jsonl"),
  LEFT_OUT,
  replay,
);
