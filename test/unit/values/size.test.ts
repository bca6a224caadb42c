import fc from "fast-check";
import { expect, test } from "vitest";
import { formatByteSize, parseByteSize, parseIntensity } from "../../../src/values/size.ts";
import { expectRefusal, holds, vectors } from "./support.ts";

const WRONG_KINDS = ["intensity-negative", "intensity-non-finite"];
const ACCIDENTAL = ["1GiBs", "10Bytes", '"1GiB"', "0x1p-2"];
const ROUNDED_BY_THE_OPERATOR = ["9007199254740993B"];

test.each(vectors("byte-size"))("size vector $kind $input", ({ kind, field, input, valid, misread, value }) => {
  const parse = field === "intensity" ? parseIntensity : parseByteSize;
  const refused = misread || WRONG_KINDS.includes(kind) || [...ACCIDENTAL, ...ROUNDED_BY_THE_OPERATOR].includes(input);
  if (!valid || refused) return expectRefusal(() => parse(input));
  expect(parse(input)).toBe(Number(value));
});

test.each([
  [0, "0B"],
  [1025, "1025B"],
  [1536 * 2 ** 20, "1536MiB"],
  [2 ** 30, "1GiB"],
  [2 ** 60, "1EiB"],
  [2 ** 60 + 256, "1152921504606847232B"],
  [1.5, "1.5B"],
])("%d bytes are %s", (bytes, text) => {
  expect(formatByteSize(bytes)).toBe(text);
});

test("an intensity of -0 is plain 0", () => {
  expect(parseIntensity("-0")).toBe(0);
});

test("sizes and intensities come back from their spelling", () => {
  holds(
    fc.property(
      fc.nat(),
      fc.nat(32),
      fc.double({ min: 0, noNaN: true, noDefaultInfinity: true }),
      (count, shift, intensity) => {
        expect(parseByteSize(formatByteSize(count * 2 ** shift))).toBe(count * 2 ** shift);
        expect(parseIntensity(String(intensity))).toBe(intensity);
      },
    ),
  );
});
