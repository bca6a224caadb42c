import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { send } from "./client.ts";

const recordings = readFileSync(new URL("../fixtures/manager-recordings.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const at =
  (scenario, ...steps) =>
  (exchange) =>
    exchange.scenario === scenario && steps.includes(exchange.step);

const LEFT_OUT = [
  {
    what: "the dry runs in dry-run, backup-location, backup-limits, backup-filters, repair-filters and repair-options",
    why: "the service never asks for one",
    covers: ({ request }) => request.path.endsWith("/target"),
    count: 88,
  },
  {
    what: "task-create-read step 31",
    why: "the service never reads a run's progress",
    covers: at("task-create-read", 31),
    count: 1,
  },
  {
    what: "sctool steps 33 and 34",
    why: "the service never makes a task of type suspend",
    covers: at("sctool", 33, 34),
    count: 2,
  },
  {
    what: "schedule-negative-interval step 3",
    why: "its count of runs is the speed of the machine; scheduler.test.ts checks the behaviour",
    covers: at("schedule-negative-interval", 3),
    count: 1,
  },
];

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT[\d:.]+)(Z|[+-]\d\d:\d\d)$/;
const RECORDING_YEAR = recordings[0].at.slice(0, 4);
const RACE_LATENCY_MS = 500;
/** Manager read its clock a little after each request was sent. The simulator's clock stands at the sending. */
const HANDLING_MS = 30;

const isObject = (value) => typeof value === "object" && value !== null;

/** Ids that the server made up, from the recording's to the simulator's. */
class Ids extends Map {
  translate(value) {
    return JSON.parse(JSON.stringify(value).replace(UUID, (id) => this.get(id) ?? id));
  }
}

/** The order of clusters, and of tasks within a type, follows their random ids. Types come in a fixed order. */
function inStableOrder(body) {
  if (!Array.isArray(body) || body.some((item) => "task_id" in item)) return body;
  const types = body.map(({ type }) => type);
  const key = (item) => `${item.name} ${item.id}`;
  return body.toSorted((a, b) => types.indexOf(a.type) - types.indexOf(b.type) || (key(a) < key(b) ? -1 : 1));
}

const withoutChance = (text) =>
  text.replace(/"trace_id":"[\w-]{22}"/g, '"trace_id":""').replace(/dial tcp 10\.100\.0\.\d/, "dial tcp NODE");

function isSlightlyEarlier(actual, recorded, slackMs) {
  const [mine, theirs] = [actual, recorded].map((text) => TIMESTAMP.exec(text));
  if (!mine || !theirs || mine[2] !== theirs[2] || !recorded.startsWith(RECORDING_YEAR)) return false;
  const early = Date.parse(recorded) - Date.parse(actual);
  return early >= 0 && early <= slackMs;
}

/** Returns `actual`, with each part that may rightly differ replaced by the recorded one. */
function align(actual, recorded, scenario, key?) {
  if (isObject(actual) && isObject(recorded)) {
    const parts = Object.entries(actual).map(([key, part]) => [key, align(part, recorded[key], scenario, key)]);
    return Array.isArray(actual) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
  }
  if (typeof actual !== "string" || typeof recorded !== "string") return actual;
  const { ids, sent, slackMs } = scenario;
  if (key === "trace_id") return actual.length === recorded.length ? recorded : actual;
  // Health checks and runs have no Location, so their ids are first seen in a list.
  if (key === "id" && !sent.includes(recorded) && ![...ids.values()].some((id) => id === recorded || id === actual)) {
    ids.set(recorded, actual);
    return recorded;
  }
  if (isSlightlyEarlier(actual, recorded, slackMs)) return recorded;
  return withoutChance(actual) === withoutChance(recorded) ? recorded : actual;
}

async function replay(exchanges) {
  const clock = new ManualClock(Date.parse(exchanges[0].at));
  const simulator = await startSimulator({ clock });
  onTestFinished(() => simulator.close());
  const ids = new Ids();
  const sent = JSON.stringify(exchanges.map(({ request }) => request.body));
  const racers = exchanges.filter(({ concurrent }) => concurrent);
  // In a race scenario the nodes were slow throughout.
  const slackMs = HANDLING_MS + (racers.length > 0 ? RACE_LATENCY_MS : 0);

  const begin = ({ at, request }) => {
    clock.advance(Math.max(0, Date.parse(at) - clock.now()));
    const { method, path, body } = ids.translate(request);
    return send(simulator.url, method, path, body);
  };

  const compare = ({ step, request, response }, reply) => {
    const [recordedId, id] = [response.headers.location, reply.headers.location].map((url) => url?.split("/").at(-1));
    if (id && recordedId && recordedId !== request.body.id) ids.set(recordedId, id);
    const { status, headers, body } = ids.translate(response);
    const recorded = { status, headers, body: inStableOrder(body) };
    const actual = {
      status: reply.status,
      headers: { location: reply.headers.location ?? null, "content-type": reply.headers["content-type"] ?? null },
      body: align(inStableOrder(reply.body), recorded.body, { ids, sent, slackMs }),
    };
    expect.soft(actual, `step ${step}: ${request.method} ${request.path}`).toEqual(recorded);
  };

  const race = async (racers) => {
    simulator.setLatency({ write: RACE_LATENCY_MS });
    const replies = [];
    for (const racer of racers) {
      simulator.clearRequests();
      replies.push(begin(racer));
      await vi.waitUntil(() => simulator.requests.length === 1, { interval: 1, timeout: 10_000 });
    }
    clock.advance(RACE_LATENCY_MS);
    simulator.setLatency({});
    for (const [index, racer] of racers.entries()) compare(racer, await replies[index]);
  };

  for (const exchange of exchanges) {
    const { pathname, searchParams } = new URL(exchange.request.path, simulator.url);
    if (pathname === "/_nodes") simulator.setNodes(searchParams.get("state"));
    else if (exchange === racers[0]) await race(racers);
    else if (!exchange.concurrent) compare(exchange, await begin(exchange));
  }
}

describe("the simulator answers as Manager 3.12.0 did", () => {
  const replayed = recordings.filter((exchange) => !LEFT_OUT.some(({ covers }) => covers(exchange)));
  test.each([...new Set(recordings.map(({ scenario }) => scenario))])("%s", (name) =>
    replay(replayed.filter(({ scenario }) => scenario === name)),
  );
});

for (const { what, why, covers, count } of LEFT_OUT) {
  test(`left out: ${what}, as ${why}`, () => expect(recordings.filter(covers)).toHaveLength(count));
}
