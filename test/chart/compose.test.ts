import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { apiServerArgs } from "../../dev/stack/control-plane.ts";
import { run } from "../../dev/stack/process.ts";
import { findPrograms } from "../../dev/stack/programs.ts";

const FILE = fileURLToPath(new URL("../../docker-compose.yml", import.meta.url));
const programs = await findPrograms(["docker-compose"]);

async function services(env = {}) {
  const args = ["--file", FILE, "--env-file", "/dev/null", "--profile", "*", "config", "--format", "json"];
  return JSON.parse(await run(programs["docker-compose"], args, { env })).services;
}

test("ports are published on loopback only", async () => {
  const ports = Object.values(await services()).flatMap((service) => service.ports ?? []);
  expect(ports.map((port) => `${port.host_ip}:${port.published}`).sort()).toEqual([
    "127.0.0.1:16443",
    "127.0.0.1:5080",
    "127.0.0.1:8080",
  ]);
});

test("the service talks to the simulator, unless MANAGER_URL names another Manager", async () => {
  const simulated = await services();
  expect(simulated.service.environment.MANAGER_URL).toBe("http://manager:5080/api/v1");
  expect(simulated.samples.environment.MANAGER_URL).toBe("");

  const MANAGER_URL = "https://manager.example/api/v1";
  const real = await services({ MANAGER_URL });
  expect([real.service.environment, real.samples.environment]).toMatchObject([{ MANAGER_URL }, { MANAGER_URL }]);
});

test("kube-apiserver gets the flags that the other tests run it with", async () => {
  const tested = apiServerArgs({ dir: "/stack", port: 6443, etcdUrl: "http://etcd:2379" });
  expect((await services()).kubernetes.command).toEqual(
    tested.map((flag) => (flag.startsWith("--bind-address") ? "--bind-address=0.0.0.0" : flag)),
  );
});
