import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pino from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTempDir } from "../../dev/stack/process.ts";
import { logOutput } from "../../src/cli/log-output.ts";

test("writes the lines that fill no batch, and then leaves no timer running", async () => {
  const dir = await createTempDir("log");
  onTestFinished(() => dir.remove());
  const dest = join(dir.path, "log");
  const destination = pino.destination({ dest, sync: false, minLength: 8192 });
  await once(destination, "ready");
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => vi.useRealTimers());

  const output = logOutput(destination);
  // The second comes while the first is being written.
  for (const line of ["3 → 9\n", "second\n"]) {
    output.write(line);
    vi.runOnlyPendingTimers();
  }
  await once(destination, "drain");
  vi.runOnlyPendingTimers();
  await once(destination, "drain");
  vi.runOnlyPendingTimers();
  expect([readFileSync(dest, "utf8"), vi.getTimerCount()]).toEqual(["3 → 9\nsecond\n", 0]);
});
