import { DAY_MS, HOUR_MS, MINUTE_MS } from "../shared/time.ts";

let clockError = 0;

/** Ages are counted on the service's clock, since a browser's may be hours off. */
export const now = (): number => Date.now() + clockError;

export function setServiceTime(dateHeader: string | null): void {
  const error = Date.parse(dateHeader ?? "") - Date.now();
  // The header has whole seconds, and is as old as the answer.
  clockError = Math.abs(error) > MINUTE_MS / 2 ? error : 0;
}

export const delay = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const formatter = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat("en-GB", { hourCycle: "h23", ...options }).format;

export const formatHour = formatter({ hour: "2-digit", minute: "2-digit" });
export const formatClock = formatter({ timeStyle: "medium" });

const MOMENT = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" } as const;
const [withoutYear, withYear] = [formatter(MOMENT), formatter({ ...MOMENT, year: "numeric" })];
const yearOf = (at: number) => new Date(at).getFullYear();

export const formatMoment = (at: number): string => (yearOf(at) === yearOf(now()) ? withoutYear(at) : withYear(at));

export function formatSpan(ms: number): string {
  if (ms < MINUTE_MS) return `${Math.max(0, Math.round(ms / 1000))} s`;
  if (ms < 2 * HOUR_MS) return `${Math.floor(ms / MINUTE_MS)} min`;
  if (ms < 2 * DAY_MS) return `${Math.floor(ms / HOUR_MS)} h`;
  const [days, hours] = [Math.floor(ms / DAY_MS), Math.floor((ms % DAY_MS) / HOUR_MS)];
  return hours && days < 14 ? `${days} days ${hours} h` : `${days} days`;
}
