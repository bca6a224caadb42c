import { ValueError } from "./value-error.ts";

const SECOND_NS = 1_000_000_000n;
const UNIT_NS = new Map([
  ["d", 86_400n * SECOND_NS],
  ["h", 3600n * SECOND_NS],
  ["m", 60n * SECOND_NS],
  ["s", SECOND_NS],
  ["ms", 1_000_000n],
  ["us", 1000n],
  ["\u00b5s", 1000n],
  ["\u03bcs", 1000n],
  ["ns", 1n],
]);
const MAX_NS = 2n ** 63n - 1n;
const MAX_LENGTH = 100;
const TERM = /(?=\.?\d)(\d*)(?:\.(\d*))?([^\d.]+)/gy;

interface Grammar {
  units: string[];
  expected: string;
}

const INTERVAL: Grammar = {
  units: ["d", "h", "m", "s"],
  expected: "expected numbers with units (d, h, m, s), such as 7d or 1h30m",
};
const GO_DURATION: Grammar = {
  units: [...UNIT_NS.keys()].filter((unit) => unit !== "d"),
  expected: "expected numbers with units (h, m, s; days are written as hours), such as 24h or 1h30m",
};
const ANY_UNIT: Grammar = { ...INTERVAL, units: [...UNIT_NS.keys()] };

function toNanoseconds(text: string, { units, expected }: Grammar): bigint {
  const malformed = () => new ValueError(`is not a duration; ${expected}`);
  const terms = text.replace(/^[+-]/, "");
  if (terms === "0") return 0n;
  if (terms === "" || terms.length > MAX_LENGTH) throw malformed();

  let total = 0n;
  let consumed = 0;
  for (const [term, whole = "", fraction = "", unit = ""] of terms.matchAll(TERM)) {
    const unitNs = UNIT_NS.get(unit);
    if (unitNs === undefined || !units.includes(unit)) throw malformed();
    total += (BigInt(whole + fraction) * unitNs) / 10n ** BigInt(fraction.length);
    consumed += term.length;
  }
  if (consumed < terms.length) throw malformed();
  if (total > MAX_NS) throw new ValueError(`is longer than the 292 years that Manager can hold; ${expected}`);
  return text.startsWith("-") ? -total : total;
}

/** Manager would run a negative duration back to back, and would drop a fraction of a second without a word. */
function toWholeSeconds(text: string, grammar: Grammar): number {
  const nanoseconds = toNanoseconds(text, grammar);
  if (nanoseconds < 0n) throw new ValueError(`is negative; ${grammar.expected}`);
  if (nanoseconds % SECOND_NS !== 0n) throw new ValueError(`is not a whole number of seconds; ${grammar.expected}`);
  return Number(nanoseconds / SECOND_NS);
}

function spell(seconds: number, units: string[]): string {
  let rest = Math.abs(seconds);
  let text = seconds < 0 ? "-" : "";
  for (const unit of units) {
    const unitSeconds = Number(UNIT_NS.get(unit)) / Number(SECOND_NS);
    if (rest >= unitSeconds) text += `${Math.floor(rest / unitSeconds)}${unit}`;
    rest %= unitSeconds;
  }
  return text;
}

/** Whole seconds; 0 means no interval. */
export function parseInterval(text: string): number {
  return text === "" ? 0 : toWholeSeconds(text, INTERVAL);
}

/** The whole seconds of an `interval` or `retry_wait` that Manager returned, which may be negative. */
export function readInterval(text: string): number {
  return text === "" ? 0 : Number(toNanoseconds(text, ANY_UNIT) / SECOND_NS);
}

/** Milliseconds, of either sign, for the part of a start date that follows `now`. */
export function parseOffset(text: string): number {
  return Number(toNanoseconds(text, INTERVAL) / 1_000_000n);
}

/** Manager's spelling: from days down, and "" for zero. */
export function formatInterval(seconds: number): string {
  return spell(seconds, INTERVAL.units);
}

/** Whole seconds, from the grammar of Go's `time.ParseDuration`, which has no days. */
export function parseGoDuration(text: string): number {
  return toWholeSeconds(text, GO_DURATION);
}

export function formatGoDuration(seconds: number): string {
  return spell(seconds, ["h", "m", "s"]) || "0s";
}
