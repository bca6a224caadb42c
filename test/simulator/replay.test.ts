import { onTestFinished, vi } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { send } from "./client.ts";
import { at, compare, HANDLING_MS, Ids, readRecordings, testReplays } from "./recordings.ts";

const recordings = readRecordings("manager-recordings.jsonl");
const RACE_LATENCY_MS = 500;

const LEFT_OUT = [
  {
    what: "the dry runs of repairs",
    why: "the service never asks for one",
    covers: ({ request }) => request.path.endsWith("/target") && request.body?.type === "repair",
    count: 40,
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

/** The tables of this recording held a tenth of what the simulator's do. */
const inSimulatorBytes = ({ response, ...exchange }) => ({
  ...exchange,
  response: response.body?.Size ? { ...response, body: { ...response.body, Size: 10 * response.body.Size } } : response,
});

async function replay(exchanges) {
  const clock = new ManualClock(Date.parse(exchanges[0].at));
  const simulator = await startSimulator({ clock });
  onTestFinished(() => simulator.close());
  const ids = new Ids();
  const sent = JSON.stringify(exchanges.map(({ request }) => request.body));
  const racers = exchanges.filter(({ concurrent }) => concurrent);
  // In a race scenario the nodes were slow throughout.
  const slackMs = HANDLING_MS + (racers.length > 0 ? RACE_LATENCY_MS : 0);

  const scenario = { ids, sent, slackMs };

  const begin = ({ at, request }) => {
    clock.advance(Math.max(0, Date.parse(at) - clock.now()));
    const { method, path, body } = ids.translate(request);
    return send(simulator.url, method, path, body);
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
    for (const [index, racer] of racers.entries()) compare(racer, await replies[index], scenario);
  };

  for (const exchange of exchanges) {
    const { pathname, searchParams } = new URL(exchange.request.path, simulator.url);
    if (pathname === "/_nodes") simulator.setNodes(searchParams.get("state"));
    else if (exchange === racers[0]) await race(racers);
    else if (!exchange.concurrent) compare(exchange, await begin(exchange), scenario);
  }
}

testReplays("the simulator answers as Manager 3.12.0 did", recordings.map(inSimulatorBytes), LEFT_OUT, replay);
