import { invalid } from "../errors.ts";

export const DAY_MS = 86_400_000;

/** Gives the milliseconds by which wall clocks are ahead of UTC at an instant. */
export type Zone = (ms: number) => number;

export const UTC: Zone = () => 0;

/** Intl also knows Java's abbreviations, such as PST, which the IANA database lacks. */
const THREE_LETTER_ZONES = /^(UTC|UCT|GMT|CET|EET|MET|WET|EST|MST|HST|PRC|ROC|ROK)$/;

const zones = new Map<string, Zone>([
  ["", UTC],
  ["UTC", UTC],
  ["Local", UTC],
]);

function offsetFormat(name: string): Intl.DateTimeFormat | undefined {
  if (!/^[A-Z][\w+-]*(\/[A-Z][\w+-]*)*$/.test(name)) return undefined;
  if (name.length === 3 && !THREE_LETTER_ZONES.test(name)) return undefined;
  try {
    const format = new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" });
    // Intl ignores case, and Go does not.
    const known = format.resolvedOptions().timeZone;
    return known !== name && known.toLowerCase() === name.toLowerCase() ? undefined : format;
  } catch {
    return undefined;
  }
}

export function offsetMs(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):(\d\d)/.exec(text) ?? [];
  return (sign === "-" ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

/** Intl is slow, so it is asked once per day of the calendar, except on days when clocks change. */
function cachedByDay(exact: Zone): Zone {
  const atMidnight = new Map<number, number>();
  const startOf = (day: number) => {
    const offset = atMidnight.get(day) ?? exact(day * DAY_MS);
    atMidnight.set(day, offset);
    return offset;
  };
  return (ms) => {
    const day = Math.floor(ms / DAY_MS);
    const offset = startOf(day);
    return offset === startOf(day + 1) ? offset : exact(ms);
  };
}

export function loadZone(name: string): Zone {
  const known = zones.get(name);
  if (known) return known;
  const format = offsetFormat(name);
  if (!format) throw invalid(`unknown time zone ${name}`);
  const zone = cachedByDay((ms) => offsetMs(format.format(ms)));
  zones.set(name, zone);
  return zone;
}
