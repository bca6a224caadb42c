import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { HEAP_FLAGS } from "../../dev/stack/service.ts";

test("the image and the manual launch the service as the tests and the benchmark do", () => {
  const [, entrypoint] = [...readFileSync("Dockerfile", "utf8").matchAll(/^ENTRYPOINT (.+)/gm)].at(-1);
  expect(JSON.parse(entrypoint)).toEqual(["node", ...HEAP_FLAGS, "/app/dist/main.js"]);
  expect(readFileSync("docs/install.md", "utf8")).toContain(`node ${HEAP_FLAGS.join(" ")} dist/main.js run`);
});
