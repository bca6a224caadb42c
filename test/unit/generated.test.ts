import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { renderCrds } from "../../scripts/crds.ts";

test.for([...renderCrds()])("%s is what npm run generate writes", ([path, text]) => {
  expect(readFileSync(path, "utf8")).toBe(text);
});
