import { describe, expect, test } from "vitest";
import { describeFailure, RequestFailure } from "../../src/page/failure.ts";
import { findCollisions, findGaps, findMarks } from "../../src/page/screens/cluster/lanes.ts";
import { formatMoment, formatSpan } from "../../src/page/time.ts";
import { DAY_MS, HOUR_MS } from "../../src/shared/time.ts";

describe("the timeline's arithmetic", () => {
  const now = Date.parse("2027-03-10T12:00:00Z");
  const at = (hours) => now + hours * HOUR_MS;
  const iso = (hours) => new Date(at(hours)).toISOString();
  const task = (name, hours, rest) => ({ type: "backup", name, id: name, nextRuns: hours.map(iso), ...rest });
  const past = (...runs) => ({
    runs: runs.map(([from, to, status = "DONE"]) => ({ status, startedAt: iso(from), endedAt: iso(to) })),
  });

  test("runs of one type collide when they share a start, or one is likely to be still running", () => {
    const [long, during, after] = [task("long", [1]), task("during", [2]), task("after", [3])];
    const [twin, other, repair] = [task("twin", [9]), task("other", [9]), task("repair", [1], { type: "repair" })];
    const historyOf = (each) => (each === long ? past([-23, -21]) : undefined);
    const found = findCollisions([long, during, after, twin, other, repair], historyOf, at(24));
    expect([...found].map(([{ name }, others]) => [name, ...[...others.values()].map(({ name }) => name)])).toEqual([
      ["long", "during"],
      ["during", "long"],
      ["after"],
      ["twin", "other"],
      ["other", "twin"],
      ["repair"],
    ]);
  });

  test("a gap is a missed run, not a schedule's own longest wait", () => {
    const history = past([-10, -9], [-34, -33, "ERROR"], [-58, -57], [-82, -81]);
    expect(findGaps(task("daily", [14, 38, 62]), history, now)).toEqual([{ from: at(-57), to: at(-10) }]);
    expect(findGaps(task("uneven", [14, 38, 86]), history, now)).toEqual([]);
    const overdue = task("overdue", [], { verdict: "overdue", lastSuccess: iso(-9) });
    expect(findGaps(overdue, history, now)).toEqual([{ from: at(-9), to: now }]);
  });

  test("dense runs merge, and hide no failure", () => {
    const runs = Array.from({ length: 600 }, (_, n) => [-(n + 1) / 10, -n / 10, n === 300 ? "ERROR" : "DONE"]);
    const marks = findMarks(task("dense", []), past(...runs), undefined, { from: at(-168), now, to: at(168) });
    expect(marks.map(({ kind, runs }) => `${runs} ${kind}`)).toEqual(["599 success", "1 failure"]);
  });
});

test("a span keeps its hours, and a moment of another year names it", () => {
  expect([47, 48, 71].map((hours) => formatSpan(hours * HOUR_MS))).toEqual(["47 h", "2 days", "2 days 23 h"]);
  const earlier = Date.now() - 400 * DAY_MS;
  expect(formatMoment(earlier)).toContain(String(new Date(earlier).getFullYear()));
  expect(formatMoment(Date.now())).not.toMatch(/\d{4}/);
});

test("only a message that was written for the user is shown", () => {
  expect(describeFailure(new RequestFailure("no such task", 404))).toBe("no such task");
  expect(describeFailure(new TypeError("Failed to fetch"))).toMatch(/^the page cannot read/);
});
