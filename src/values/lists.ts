import { isIP } from "node:net";
import { quote, ValueError } from "./value-error.ts";
import { parseSlots, spellPoint } from "./window.ts";

/** The same as the limit on the items as they are written. */
const MAX_ENTRIES = 1000;
const LOCATION = /^(?:[\w.-]+:)?(?:s3|gcs|azure|localstorage):[a-z0-9.-]+$/;
const LIMIT = /^(?:[\w.-]+:)?0*(\d{1,19})$/;
const EXPECTED_GLOBS = "expected patterns such as ks1, ks_*, {ks1,ks2} or !ks1.table1";

/** Splits the items, as sctool splits its flags, and drops the blanks that stray commas and spaces leave. */
function entriesOf(items: string[], split = (item: string) => item.split(",")): string[] {
  const pieces: string[] = [];
  for (const item of items) {
    for (const piece of split(item)) pieces.push(piece.trim());
    // Blanks count, and each item is counted before the next is split, so that commas cannot multiply the work.
    if (pieces.length > MAX_ENTRIES) {
      throw new ValueError(`is too long once split on commas; the limit is ${MAX_ENTRIES} items`);
    }
  }
  const entries = pieces.filter((entry) => entry !== "");
  if (entries.length === 0 && items.length > 0) {
    throw new ValueError("has only blank items; expected at least one value, or no list at all");
  }
  return entries;
}

const unbalanced = (marks: string, item: string) =>
  new ValueError(`has unbalanced ${marks} in ${quote(item)}; ${EXPECTED_GLOBS}`);

/** A comma within `{}` separates alternatives, and one within `[]` is a character of the class. */
function splitGlobs(item: string): string[] {
  const globs: string[] = [];
  let start = 0;
  let depth = 0;
  let inClass = false;
  for (const { 0: mark, index } of item.matchAll(/[,{}[\]]/g)) {
    if (inClass || mark === "[") inClass = mark !== "]";
    else if (mark === "{") depth++;
    else if (mark === "}" && --depth < 0) break;
    else if (mark === "," && depth === 0) {
      globs.push(item.slice(start, index));
      start = index + 1;
    }
  }
  if (inClass) throw unbalanced("brackets", item);
  if (depth !== 0) throw unbalanced("braces", item);
  return [...globs, item.slice(start)];
}

/** For `dc` and `keyspace`. Backslashes go: Helm users write `\!ks`, which Manager would not take for an exclusion. */
export function parseGlobs(items: string[]): string[] {
  const globs = entriesOf(items, (item) => splitGlobs(item.replaceAll("\\", "")));
  if (globs.length > 0 && globs.every((glob) => glob.startsWith("!"))) {
    throw new ValueError('has only exclusions, so it matches nothing; expected a pattern before them, such as "*"');
  }
  return globs;
}

function checkedEntries(items: string[], isValid: (entry: string) => boolean, form: string): string[] {
  const entries = entriesOf(items);
  const invalid = entries.find((entry) => !isValid(entry));
  if (invalid !== undefined) throw new ValueError(`has ${quote(invalid)}, which is not ${form}`);
  return entries;
}

export function parseLocations(items: string[]): string[] {
  return checkedEntries(
    items,
    (entry) => LOCATION.test(entry),
    "a location; expected [dc:]provider:bucket, such as s3:my-backups, with provider s3, gcs, azure or localstorage " +
      "and a bucket of lower-case letters, digits, dots and dashes, with no path",
  );
}

function isLimit(entry: string): boolean {
  const digits = LIMIT.exec(entry)?.[1];
  return digits !== undefined && BigInt(digits) < 2n ** 63n;
}

/** For `rateLimit`, `snapshotParallel` and `uploadParallel`. */
export function parseLimits(items: string[]): string[] {
  return checkedEntries(items, isLimit, "a limit; expected [dc:]number with a whole number, such as 100 or dc1:100");
}

/** The empty string means no host, to Manager too. */
export function parseHost(text: string): string {
  if (text !== "" && isIP(text) === 0) {
    throw new ValueError("is not an IP address; expected a node's address, such as 10.0.0.1, and not its name");
  }
  return text;
}

/** Returns the spelling that Manager reads back. */
export function parseWindow(items: string[]): string[] {
  return parseSlots(entriesOf(items)).flatMap(({ begin, end }) => [spellPoint(begin), spellPoint(end)]);
}
