import { existsSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { startProcess } from "../../dev/stack/process.ts";
import { findPrograms } from "../../dev/stack/programs.ts";

afterEach(() => vi.unstubAllEnvs());

const PARENT = `
  import { createTempDir, startProcess } from ${JSON.stringify(new URL("../../dev/stack/process.ts", import.meta.url))};
  const server = 'require("http").createServer((_, reply) => reply.end()).listen(0, "127.0.0.1", function () { console.log(this.address().port) })';
  const child = startProcess(process.execPath, ["--eval", server]);
  await child.waitUntil(() => child.output() !== "");
  console.log(JSON.stringify({ port: Number(child.output()), dir: (await createTempDir("test")).path }));
`;

test.for(["SIGINT", "SIGKILL"])("a child and a temporary directory go when their parent gets %s", async (signal) => {
  const parent = startProcess(process.execPath, ["--import=tsx", "--input-type=module", "--eval", PARENT], {
    env: { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined },
  });
  await parent.waitUntil(() => parent.output().includes("}"));
  const { port, dir } = JSON.parse(parent.output());
  const remains = async () => ({
    child: await fetch(`http://127.0.0.1:${port}`).then(Boolean, () => false),
    dir: existsSync(dir),
  });
  expect(await remains()).toEqual({ child: true, dir: true });
  await parent.stop(signal);
  await expect.poll(remains).toEqual({ child: false, dir: false });
});

test("a program that ends before it is ready is reported with its output", async () => {
  const program = startProcess(process.execPath, ["--eval", 'console.error("port taken")']);
  await expect(program.waitUntil(() => false)).rejects.toThrow(/ended before it was ready:\nport taken/);
});

test("with no programs and no conda, one message says what to do", async () => {
  vi.stubEnv("PATH", "");
  vi.stubEnv("XDG_CACHE_HOME", "/nonexistent");
  await expect(findPrograms(["etcd", "kubectl"])).rejects.toThrow(/etcd, kubectl\. .*micromamba.*docker compose up/);
});
