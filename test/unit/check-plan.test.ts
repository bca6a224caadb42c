import { Readable } from "node:stream";
import { afterEach, expect, test, vi } from "vitest";
import { readProposals } from "../../src/cli/plan-files.ts";
import { cluster } from "./check-support.ts";

afterEach(() => vi.restoreAllMocks());

async function read(text, only = undefined) {
  vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(text)]));
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const { proposals, hasErrors } = await readProposals(["-"], only, { namespace: "prod", requestTimeout: "1s" });
  return { count: proposals.length, hasErrors, stderr: write.mock.calls.map(([line]) => line).join("") };
}

const backup = (fields, name = "db") => cluster(`  backups:\n    - { name: b, location: [s3:b], ${fields} }`, name);

test.for([
  [backup("cron: '* 3 * * *'"), false, '-:6: warning: backup "b": cron'],
  [backup("startDate: 2020-01-01T00:00:00Z"), false, "-:6: warning: if the task is new: startDate"],
  [backup("cron: '@daily', retension: 9"), true, '-:6: error: prod/db backup "b": unknown field "retension"'],
  [`${backup("cron: '@daily'")}---\nrepairs: [{ cron: x }]`, true, "-:8: error: the tasks in chart values"],
])("plan -f says what check would (%#)", async ([text, hasErrors, line]) => {
  expect(await read(text)).toEqual({ count: 1, hasErrors, stderr: expect.stringContaining(line) });
});

test("with a name, it says nothing of other clusters", async () => {
  const text = `${backup("cron: '@daily'")}---\n${backup("retension: 9", "other")}`;
  expect(await read(text, { namespace: "prod", name: "db" })).toEqual({ count: 1, hasErrors: false, stderr: "" });
});
