import { invalid, quote } from "../errors.ts";

export const MILLISECOND = 1_000_000n;
export const SECOND = 1000n * MILLISECOND;
export const LONGEST_DURATION = 2n ** 63n - 1n;

const MANAGER_UNITS = new Map([
  ["d", 86_400n * SECOND],
  ["h", 3600n * SECOND],
  ["m", 60n * SECOND],
  ["s", SECOND],
]);

const GO_UNITS = new Map([
  ...[...MANAGER_UNITS].slice(1),
  ["ms", MILLISECOND],
  ["us", 1000n],
  ["µs", 1000n],
  ["μs", 1000n],
  ["ns", 1n],
]);

function parse(text: string, units: Map<string, bigint>, show: (text: string) => string): bigint {
  const malformed = () => invalid(`time: invalid duration ${show(text)}`);
  let rest = text.replace(/^[+-]/, "");
  if (rest === "0") return 0n;
  let total = 0n;
  do {
    const [term = "", whole = "", fraction = "", unit = ""] = /^(\d*)(?:\.(\d*))?([^\d.]*)/.exec(rest) ?? [];
    if (whole + fraction === "") throw malformed();
    if (unit === "") throw invalid(`time: missing unit in duration ${show(text)}`);
    const size = units.get(unit);
    if (!size) throw invalid(`time: unknown unit ${show(unit)} in duration ${show(text)}`);
    total += (BigInt(whole + fraction) * size) / 10n ** BigInt(fraction.length);
    if (total > LONGEST_DURATION) throw malformed();
    rest = rest.slice(term.length);
  } while (rest !== "");
  return text.startsWith("-") ? -total : total;
}

/** Nanoseconds in an `interval` or `retry_wait`: these know days, and nothing below a second. */
export const parseManagerDuration = (text: string) => (text === "" ? 0n : parse(text, MANAGER_UNITS, String));

/** Nanoseconds in the argument of `@every`. */
export const parseGoDuration = (text: string) => parse(text, GO_UNITS, quote);

export function formatManagerDuration(duration: bigint): string {
  if (duration < 0n) return `-${formatManagerDuration(-duration)}`;
  if (duration === 0n) return "";
  if (duration < SECOND) {
    const [unit, size] = duration >= MILLISECOND ? ["ms", 1e6] : duration >= 1000n ? ["µs", 1e3] : ["ns", 1];
    return `${Number(duration) / size}${unit}`;
  }
  let text = "";
  let rest = duration;
  for (const [unit, size] of [...MANAGER_UNITS].slice(0, -1)) {
    if (rest >= size) text += `${rest / size}${unit}`;
    rest %= size;
  }
  return rest === 0n ? text : `${text}${Number(rest) / 1e9}s`;
}
