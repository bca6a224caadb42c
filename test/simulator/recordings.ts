import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";

export const readRecordings = (file) =>
  readFileSync(new URL(`../fixtures/${file}`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export const at =
  (scenario, ...steps) =>
  (exchange) =>
    exchange.scenario === scenario && steps.includes(exchange.step);

const ID_OR_TAG = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|sm_\d{14}UTC/g;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT[\d:.]+)(Z|[+-]\d\d:\d\d)$/;
const RECORDING_YEAR = "2027";
/** Manager read its clock a little after each request was sent. The simulator's clock stands at the sending. */
export const HANDLING_MS = 30;

export const isObject = (value) => typeof value === "object" && value !== null;

/** Ids that the server made up, from the recording's to the simulator's. */
export class Ids extends Map {
  translate(value) {
    return JSON.parse(JSON.stringify(value).replace(ID_OR_TAG, (id) => this.get(id) ?? id));
  }
}

/** Clusters, listed backups, and tasks within a type are in the order of their random ids. Types are not. */
function inStableOrder(body) {
  if (!Array.isArray(body)) return body;
  if (body.some((item) => "snapshot_info" in item)) return body.toSorted((a, b) => (a.task_id < b.task_id ? -1 : 1));
  if (body.some((item) => "task_id" in item || "host_id" in item)) return body;
  const types = body.map(({ type }) => type);
  const key = (item) => `${item.name} ${item.id}`;
  return body.toSorted((a, b) => types.indexOf(a.type) - types.indexOf(b.type) || (key(a) < key(b) ? -1 : 1));
}

const withoutChance = (text) =>
  text.replace(/"trace_id":"[\w-]{22}"/g, '"trace_id":""').replace(/dial tcp [\d.]+/, "dial tcp NODE");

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
  // Health checks, runs and nodes have no Location, so their ids are first seen in a list.
  const isId = key === "id" || key === "host_id";
  if (isId && !sent.includes(recorded) && ![...ids.values()].some((id) => id === recorded || id === actual)) {
    ids.set(recorded, actual);
    return recorded;
  }
  if (isSlightlyEarlier(actual, recorded, slackMs)) return recorded;
  return withoutChance(actual) === withoutChance(recorded) ? recorded : actual;
}

/** `comparable` takes out of both bodies what the simulator does not imitate. */
export function compare({ step, request, response }, reply, scenario, comparable = (body) => body) {
  const [recordedId, id] = [response.headers.location, reply.headers.location].map((url) => url?.split("/").at(-1));
  if (id && recordedId && recordedId !== request.body.id) scenario.ids.set(recordedId, id);
  const { status, headers, body } = scenario.ids.translate(response);
  const recorded = { status, headers, body: comparable(inStableOrder(body)) };
  const actual = {
    status: reply.status,
    headers: { location: reply.headers.location ?? null, "content-type": reply.headers["content-type"] ?? null },
    body: align(comparable(inStableOrder(reply.body)), recorded.body, scenario),
  };
  expect.soft(actual, `step ${step}: ${request.method} ${request.path}`).toEqual(recorded);
}

/** A test for each scenario, and one for each group of exchanges left out, so that no group grows unseen. */
export function testReplays(title, recordings, leftOut, replay) {
  describe(title, () => {
    const replayed = recordings.filter((exchange) => !leftOut.some(({ covers }) => covers(exchange)));
    test.each([...new Set(recordings.map(({ scenario }) => scenario))])("%s", (name) =>
      replay(replayed.filter(({ scenario }) => scenario === name)),
    );
  });
  for (const { what, why, covers, count } of leftOut) {
    test(`left out: ${what}, as ${why}`, () => expect(recordings.filter(covers)).toHaveLength(count));
  }
}
