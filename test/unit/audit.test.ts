import { csvParseRows } from "d3-dsv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { auditDrills } from "../../src/api/audit-proof.ts";
import { AUDIT_FORMATS, unreadAudit } from "../../src/api/shapes.ts";
import { inOneGo } from "../../src/shared/breathing.ts";
import { longestGap, MOST_DUE, tallyRuns } from "../../src/snapshots/audit/arithmetic.ts";
import { readHistory, readSuccesses } from "../../src/snapshots/audit/history.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const START = Date.parse("2026-03-20T00:00:00Z");
const holds = (...args) => fc.assert(fc.property(...args), { seed: 15, numRuns: 200 });
const schedule = (fields) => ({ cron: "", intervalSeconds: 0, timezone: "", start: undefined, window: [], ...fields });
const tally = (fields, to, successes = []) => inOneGo(tallyRuns(schedule(fields), { from: START, to }, successes));
const minutes = (most) => fc.integer({ min: 0, max: most }).map((count) => START + count * MINUTE);

describe("runs that were due", () => {
  test("each is met once, by any success before the next", () => {
    const periods = fc.constantFrom(
      [{ cron: "0 * * * *" }, HOUR],
      [{ cron: "*/5 * * * *" }, 5 * MINUTE],
      [{ cron: "@every 7h" }, 7 * HOUR],
      [{ intervalSeconds: 5400, start: START + 90 * MINUTE }, 90 * MINUTE],
    );
    holds(
      periods,
      minutes(5000),
      fc.array(minutes(5000), { maxLength: 300, size: "max" }),
      ([fields, period], to, all) => {
        const successes = all.filter((at) => at <= to);
        const due = Math.floor((to - START) / period);
        const met = new Set(successes.map((at) => Math.floor((at - START) / period)).filter((slot) => slot > 0));
        const open = due && !met.has(due) ? START + due * period : undefined;
        expect(tally(fields, to, successes)).toEqual({ due, succeeded: met.size, open });
        expect(tally(fields, to, [...successes, ...successes]).succeeded).toBe(met.size);
      },
    );
  });

  test("follow the zone's clock changes and the window, and have a bound", () => {
    expect(tally({ cron: "30 2 * * *", timezone: "Europe/Warsaw" }, START + 20 * DAY).due).toBe(19);
    expect(tally({ cron: "0 * * * *", window: ["3:00", "3:30"] }, START + 20 * DAY).due).toBe(20);
    expect(tally({ cron: "@every 1s" }, START + 180 * DAY).due).toBe(MOST_DUE);
  });
});

describe("the longest gap", () => {
  const period = { from: START + 1000 * MINUTE, to: START + 3000 * MINUTE };
  const lengthOf = ({ from, to }) => to - from;
  const exactly = (times) => times.map((at) => ({ from: at, to: at }));

  test("runs from the last snapshot before the period up to now", () => {
    holds(fc.array(minutes(3000)), (times) => {
      const earlier = times.filter((at) => at <= period.from);
      const later = times.filter((at) => at > period.from).sort((a, b) => a - b);
      const points = [earlier.length ? Math.max(...earlier) : period.from, ...later, period.to];
      const expected = Math.max(...points.slice(1).map((at, index) => at - points[index]));
      expect(lengthOf(longestGap(exactly(times), period))).toBe(expected);
    });
  });

  test("is never understated where a snapshot's time is not known exactly", () => {
    holds(fc.array(fc.tuple(minutes(2800), fc.nat(200), fc.nat(200))), (snapshots) => {
      const spans = snapshots.map(([at, early, late]) => ({ from: at - early * MINUTE, to: at + late * MINUTE }));
      const anchor = { from: START, to: START };
      const truth = longestGap([anchor, ...exactly(snapshots.map(([at]) => at))], period);
      expect(lengthOf(longestGap([anchor, ...spans], period))).toBeGreaterThanOrEqual(lengthOf(truth));
    });
  });
});

describe("history", () => {
  const sourceOf = (runs, snapshotAt) => ({
    since: START,
    manager: { listRuns: async (_id, _task, limit) => runs.slice(0, limit), readRun: async () => ({ snapshotAt }) },
  });

  test("says where it was cut", async () => {
    const runs = Array.from({ length: 6000 }, (_, age) => ({
      status: "DONE",
      startedAt: START + (6000 - age) * MINUTE,
    }));
    expect((await readHistory(sourceOf(runs), {})).cutAt).toBe(START + 1001 * MINUTE);
    expect((await readHistory(sourceOf(runs.slice(0, 4999)), {})).cutAt).toBeUndefined();
  });

  test("dates a retry's snapshot by its tag, and else by all its attempts", async () => {
    const runs = [
      { status: "DONE", startedAt: START + 3 * HOUR },
      { status: "ERROR", startedAt: START + HOUR },
    ];
    const taken = async (at) => (await readSuccesses(sourceOf(runs, at), { runs }))[0].taken;
    expect(await taken(START + HOUR)).toEqual({ from: START + HOUR, to: START + HOUR });
    expect(await taken(undefined)).toEqual({ from: START + HOUR, to: START + 3 * HOUR });
  });

  test("of a drill counts the period's runs, and says that it is full", () => {
    const history = Array.from({ length: 100 }, (_, age) => ({
      result: ["Succeeded", "Failed", "NoCluster"][age] ?? "Succeeded",
      endedAt: new Date(START - age * HOUR).toISOString(),
      seconds: 840,
      message: "a cause",
    }));
    const spec = { from: { cluster: "db" }, template: { spec: {} } };
    const audit = (from) => {
      const notes = [];
      const drill = { namespace: "drills", name: "db", createdAt: 0, spec, status: { history } };
      const note = (result, message) => notes.push(`${result}: ${message}`);
      return { ...auditDrills([drill], { period: { from, to: START }, note }), notes };
    };
    expect(audit(START - 4 * HOUR)).toMatchObject({ passed: 3, failed: 1, noCluster: 1, restoreSeconds: 840 });
    expect(audit(START - 4 * HOUR).notes).toEqual([
      expect.stringMatching(/^failed/),
      expect.stringMatching(/^ok: the last drill that passed/),
      expect.stringMatching(/^partial/),
    ]);
    expect(audit(START - 9 * DAY).notes[0]).toMatch(/^partial: .* keeps its last 100 runs/);
  });
});

describe("users' text", () => {
  const pieces = [...'=+-@\t\r\n",; a|*`[]<>\\\u001b\u202e', "http://x", "1"];
  const text = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));
  const render = (format, name, message) =>
    AUDIT_FORMATS[format].render({
      since: "a",
      until: "b",
      items: [unreadAudit("ns", name, message)],
      unlistedNamespaces: [],
    });
  const unescaped = (cell) =>
    cell.replace(/\\u([0-9a-f]{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

  test("stays in its cell of the CSV, whole, and is no formula", () => {
    holds(text, text, (name, message) => {
      const csv = render("csv", name, message);
      const [titles, row, ...more] = csvParseRows(csv);
      expect([row.length, more]).toEqual([titles.length, []]);
      expect([row[1], row.at(-1)].map((cell) => unescaped(cell).replaceAll("'", ""))).toEqual([name, message]);
      for (const cell of [...row, ...csv.split(";")]) expect(cell).not.toMatch(/^[ "]*[=+\-@\t\r]/);
    });
  });

  test("makes no markup, row or control character in Markdown, and survives JSON", () => {
    const shapeOf = (markdown) => markdown.replace(/\\./g, "").match(/[|*`[\]<>\p{Cc}\u202e]|:\/\//gu);
    holds(text, text, (name, message) => {
      expect(shapeOf(render("markdown", name, message))).toEqual(shapeOf(render("markdown", "db", "plain")));
      expect(JSON.parse(render("json", name, message)).items[0]).toMatchObject({ name, notes: [{ message }] });
    });
  });
});
