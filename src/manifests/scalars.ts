import { FAILSAFE_SCHEMA, Type } from "js-yaml";

// kubectl reads plain scalars with go-yaml 2, which is neither YAML 1.1 nor 1.2: `yes` is true and `010` is 8, while
// a date and `22:00` stay strings.
const NULL = /^(?:~|null|Null|NULL)$/;
const TRUE = /^(?:[yY]|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:[nN]|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const OCTAL = /^0[0-7]+$/;
const NUMBER = /^(?:0x[\da-f]+|0o[0-7]+|0b[01]+|(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?)$/i;

function toNumber(text: string): number {
  if (!/^[-+.\d]/.test(text)) return Number.NaN;
  const digits = text.replace(/^[-+]|_/g, "");
  if (!NUMBER.test(digits)) return Number.NaN;
  return (text.startsWith("-") ? -1 : 1) * Number(OCTAL.test(digits) ? `0o${digits}` : digits) || 0;
}

/** No document holds a NUL unless it spells one out. */
const MERGE_PREFIX = "\0<<";
let mergeCount = 0;

/** Each `<<` is read as a key of its own, since kubectl merges by other rules than js-yaml. */
export const isMergeKey = (key: string): boolean => key.startsWith(MERGE_PREFIX);

function scalar(name: string, matches: (text: string) => boolean, construct: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", resolve: (text) => matches(text ?? "~"), construct });
}

const numeric = (name: string) => scalar(name, (text) => Number.isFinite(toNumber(text)), toNumber);

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      "null",
      (text) => NULL.test(text),
      () => null,
    ),
    scalar(
      "bool",
      (text) => TRUE.test(text) || FALSE.test(text),
      (text) => TRUE.test(text),
    ),
    numeric("int"),
    scalar(
      "ordered-merge",
      (text) => text === "<<",
      () => `${MERGE_PREFIX}${mergeCount++}`,
    ),
  ],
  explicit: [numeric("float")],
});

/** kubectl passes over a tag that it does not know, so an unquoted `!ks` is an empty string. */
export const ANY_TAG_SCHEMA = KUBECTL_SCHEMA.extend(
  (["scalar", "sequence", "mapping"] as const).map(
    (kind) => new Type("", { kind, multi: true, construct: (value) => value ?? "" }),
  ),
);
