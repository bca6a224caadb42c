export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** In the order in which cron, Go and `Date` number them. */
export const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/** How far `time` is into its period. Unlike `%`, never negative. */
export function phase(time: number, period: number): number {
  return ((time % period) + period) % period;
}

/** RFC 3339 in UTC, with milliseconds only if there are any. */
export const formatTime = (at: number): string => new Date(at).toISOString().replace(".000Z", "Z");
