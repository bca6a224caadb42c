import { ValueError } from "./value-error.ts";

/** Each is 1024 times the one before. */
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const SIZE = /^\+?(\d{1,40})(?:\.(\d{1,60}))?([KMGTPE]iB|B)$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** Bytes; a fraction of a byte is dropped. */
export function parseByteSize(text: string): number {
  const match = SIZE.exec(text.trim());
  if (!match) {
    throw new ValueError("is not a size; expected a number and a unit (B, KiB, MiB, GiB, ...), such as 512MiB");
  }
  const [, whole = "", fraction = "", unit = ""] = match;
  const bytes = (BigInt(whole + fraction) * 1024n ** BigInt(UNITS.indexOf(unit))) / 10n ** BigInt(fraction.length);
  if (bytes >= 2n ** 63n) throw new ValueError("is too large; expected less than 8EiB");
  if (BigInt(Number(bytes)) !== bytes) {
    throw new ValueError("is too precise for its size; from 8PiB up, expected a whole number of KiB or a larger unit");
  }
  return Number(bytes);
}

const QUANTITY = /^\+?(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d\d?))?$/;
/** Each is 1000 times the one before, and the blank stands for no prefix. */
const DECIMAL_PREFIXES = "num kMGTPE";

/** The bytes in a Kubernetes quantity. */
export function parseQuantity(text: string): bigint {
  const match = QUANTITY.exec(text);
  if (!match) throw new ValueError("is not a Kubernetes quantity; expected one such as 512Mi or 1Gi, with no B");
  const [, whole = "", fraction = "", binary = "", decimal = " ", exponent = 0] = match;
  const power = Number(exponent) + 3 * (DECIMAL_PREFIXES.indexOf(decimal) - 3) - fraction.length;
  const unit = 1024n ** BigInt(UNITS.indexOf(`${binary}B`)) * 10n ** BigInt(Math.max(power, 0));
  const [scaled, divisor] = [BigInt(whole + fraction) * unit, 10n ** BigInt(Math.max(-power, 0))];
  if (scaled === 0n || scaled % divisor !== 0n) {
    throw new ValueError("is not a whole number of bytes above zero; expected a size such as 512Mi");
  }
  return scaled / divisor;
}

/** In the largest unit that needs no fraction. */
export function formatByteSize(bytes: number): string {
  const power = bytes === 0 ? 0 : UNITS.findLastIndex((_, index) => index === 0 || bytes % 1024 ** index === 0);
  const count = bytes / 1024 ** power;
  // A number past 2^53 prints with its last digits rounded.
  return `${Number.isInteger(count) ? BigInt(count) : count}${UNITS[power]}`;
}

export function parseIntensity(text: string): number {
  const expected = "expected a number that is 0 or more, such as 1";
  const intensity = DECIMAL.test(text) ? Number(text) : Number.NaN;
  if (!Number.isFinite(intensity)) throw new ValueError(`is not a finite decimal number; ${expected}`);
  if (intensity < 0) throw new ValueError(`is negative; ${expected}`);
  // JSON has no -0, so it would never compare equal to what Manager returns.
  return Math.abs(intensity);
}
