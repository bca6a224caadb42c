import fc from "fast-check";
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS } from "../../../src/shared/time.ts";
import { parseCron } from "../../../src/values/cron.ts";
import { nextRuns } from "../../../src/values/schedule.ts";
import { expectRefusal, holds, instants, time, vectors } from "./support.ts";

/** Manager takes these, then never runs them, or runs them at another pace than is written. */
const REFUSED_KINDS = ["empty", "never-fires", "every-rounded"];
const REFUSED = ["0 0 , * *", "0 0 * * ,", "0 *-3 * * *", "0 0 *-9 * MON", "0 *-x/6 * * *"];

/** The start date comes in another offset than the zone's, which moves Manager's first run. Ours never does. */
const startsInOtherOffset = ({ kind, timezone }) =>
  kind === "start-future-timezone" || (kind === "start-future-offset" && timezone !== "Europe/Warsaw");

/** Manager misses a run or adds one, at a clock change that is at midnight, of half an hour or off the hour. */
const STRAY = [
  "45 1 * * * Australia/Lord_Howe 2026-10-01T23:30:00Z",
  "@daily Australia/Lord_Howe 2026-10-01T23:30:00Z",
  "0 5 * * SUN Australia/Lord_Howe 2026-10-01T23:30:00Z",
  "0 2 * * * Australia/Lord_Howe 2026-04-02T23:00:00Z",
  "15 2 * * * Australia/Lord_Howe 2026-04-02T23:00:00Z",
  "0 3 * * * Australia/Lord_Howe 2026-04-02T23:00:00Z",
  "0 12 * * * Australia/Lord_Howe 2026-04-02T23:00:00Z",
  "@daily Australia/Lord_Howe 2026-04-02T23:00:00Z",
  "0 5 * * SUN Australia/Lord_Howe 2026-04-02T23:00:00Z",
  "50 2 * * * Pacific/Chatham 2026-09-24T22:00:00Z",
  "50 3 * * * Pacific/Chatham 2026-09-24T22:00:00Z",
  "0 3 * * FRI Africa/Cairo 2026-04-22T06:00:00Z",
  "0 3 * * THU Africa/Cairo 2026-04-22T06:00:00Z",
  "0 4 * * SUN Asia/Beirut 2026-03-27T06:00:00Z",
  "0 6 1 10 * America/Asuncion 2023-09-29T12:00:00Z",
];

/** Whether the zone's clocks show a time that the expression selects, whatever they did before. */
function isSelected(cron, timezone, run) {
  const wall = time(`${new Date(run).toLocaleString("sv", { timeZone: timezone ?? "UTC" }).replace(" ", "T")}Z`);
  return nextRuns({ cron, intervalSeconds: 0, timezone: "", start: undefined }, wall - 1, 1)[0] === wall;
}

test.each(vectors("cron"))("cron vector $kind $expr in $timezone at $now", (vector) => {
  const { kind, expr, timezone, startDate, now } = vector;
  if (!vector.valid || REFUSED_KINDS.includes(kind) || REFUSED.includes(expr))
    return expectRefusal(() => parseCron(expr));

  const timing = {
    cron: expr,
    intervalSeconds: 0,
    timezone: timezone ?? "",
    start: startDate ? time(startDate) : undefined,
  };
  const runs = nextRuns(timing, time(now), 5);
  if (startsInOtherOffset(vector) || STRAY.includes(`${expr} ${timezone} ${now}`)) {
    expect(runs).not.toEqual(vector.next.map(time));
    expect(runs.filter((run) => isSelected(expr, timezone, run))).toHaveLength(5);
  } else {
    expect(runs).toEqual(vector.next.map(time));
  }
});

test.each([
  ["0 0 * * 7", /"7" as its weekday; expected .* 0-6 or SUN-SAT/],
  ["0 0 30 2 *", /never fires/],
  ["@every 1d", /period "1d".*days are written as hours/],
  ["TZ=UTC @every  1h", /period " 1h"/],
  ["TZ=utc 0 0 * * *", /time zone "utc".*expected UTC/],
  [`${"0,".repeat(500)} * * * *`, /too long/],
])("the refusal of %j says why", (expr, reason) => expectRefusal(() => parseCron(expr), reason));

test("runs are those that a walk through every hour finds", () => {
  const field = (min, max) =>
    fc.option(fc.uniqueArray(fc.integer({ min, max }), { minLength: 1, maxLength: 5 }), { freq: 3 });
  const fields = fc.tuple(field(0, 23), field(1, 31), field(1, 12), field(0, 6));
  holds(
    fc.property(fields, instants, ([hours, days, months, weekdays], after) => {
      fc.pre(!days || days.some((day) => day <= 28));
      const has = (values, value) => !values || values.includes(value);
      const end = after + 400 * DAY_MS;
      const walked = [];
      for (let at = after - (after % HOUR_MS) + HOUR_MS; at < end && walked.length < 5; at += HOUR_MS) {
        const date = new Date(at);
        const [byDay, byWeekday] = [has(days, date.getUTCDate()), has(weekdays, date.getUTCDay())];
        const onDate = days && weekdays ? byDay || byWeekday : byDay && byWeekday;
        if (onDate && has(months, date.getUTCMonth() + 1) && has(hours, date.getUTCHours())) walked.push(at);
      }
      const cron = `0 ${[hours, days, months, weekdays].map((values) => values?.join() ?? "*").join(" ")}`;
      const runs = nextRuns({ cron, intervalSeconds: 0, timezone: "", start: undefined }, after, 5);
      expect(runs.filter((run) => run < end)).toEqual(walked);
    }),
  );
});
