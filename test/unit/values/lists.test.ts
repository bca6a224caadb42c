import { expect, test } from "vitest";
import { MAX_LIST_ITEMS } from "../../../src/resources/limits.ts";
import { parseGlobs, parseHost, parseLimits, parseLocations, parseWindow } from "../../../src/values/lists.ts";
import { expectRefusal } from "./support.ts";

test.each([
  [parseGlobs, [], []],
  [parseGlobs, ["ks1, !ks1.trace_*,"], ["ks1", "!ks1.trace_*"]],
  [parseGlobs, ["ks\\*", "\\!ks1"], ["ks*", "!ks1"]],
  [parseGlobs, ["{a,{b,c}}.t,ks[1,2],d"], ["{a,{b,c}}.t", "ks[1,2]", "d"]],
  [parseLocations, ["dc1:s3:a.b-c, US_East.1:gcs:b", "azure:c"], ["dc1:s3:a.b-c", "US_East.1:gcs:b", "azure:c"]],
  [parseLocations, ["localstorage:d"], ["localstorage:d"]],
  [parseLimits, ["0,dc-1:007", "9223372036854775807"], ["0", "dc-1:007", "9223372036854775807"]],
  [parseWindow, ["06:00", "23:59", "sun-00:05,MON-7:00"], ["6:00", "23:59", "Sun-0:05", "Mon-7:00"]],
  [parseWindow, [], []],
])("%o reads %j", (parse, items, entries) => {
  expect(parse(items)).toEqual(entries);
  expect(parse(entries)).toEqual(entries);
});

test.each([
  [parseGlobs, ["{a,b"], /unbalanced braces/],
  [parseGlobs, ["a},{b"], /unbalanced braces/],
  [parseGlobs, ["ks[1"], /unbalanced brackets/],
  [parseGlobs, ["!a", "\\!b"], /only exclusions/],
  [parseGlobs, [" , "], /only blank/],
  [parseLocations, ["s3:a", "s3:b/path"], /"s3:b\/path".*no path/],
  [parseLocations, ["s3:Upper"], /not a location/],
  [parseLocations, ["s3://bucket"], /not a location/],
  [parseLocations, ["gs:bucket"], /not a location/],
  [parseLimits, ["<zone>:1"], /not a limit/],
  [parseLimits, ["-1"], /not a limit/],
  [parseLimits, ["1.5"], /not a limit/],
  [parseLimits, ["9223372036854775808"], /not a limit/],
  [parseWindow, ["6:00"], /no end/],
  [parseWindow, ["6:00", "24:00"], /"24:00"/],
  [parseWindow, ["6:00", "Mon-7:00"], /one side/],
  [parseWindow, ["6:00", "06:00"], /ends as it begins/],
  [parseHost, "node-1.example", /not an IP address/],
  [parseHost, "10.0.0.01", /not an IP address/],
])("%o refuses %j", (parse, input, reason) => expectRefusal(() => parse(input), reason));

test.each([
  [parseGlobs, "ks"],
  [parseLocations, "s3:b"],
  [parseLimits, "1"],
  [parseWindow, "1:00"],
])("%o holds the limit on items after splitting", (parse, entry) => {
  const full = Array(MAX_LIST_ITEMS / 2).fill(`${entry},${entry.replace("1", "2")}`);
  expect(parse(full)).toHaveLength(MAX_LIST_ITEMS);
  expect(() => parse([...full, entry])).toThrow("the limit is 1000 items");
});

test.each(["", "10.0.0.1", "2001:DB8::1"])("host %j is kept", (host) => {
  expect(parseHost(host)).toBe(host);
});
