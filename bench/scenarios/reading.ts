import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { createTempDir, run } from "../../dev/stack/process.ts";
import { SERVICE_ENTRY } from "../controllers.ts";
import { type FleetCluster, makeFleet } from "../fleet.ts";
import { inParallel, median, withDeadline } from "../measure.ts";
import { atMost, count, type LoneScenario, type SharedScenario } from "../scenario.ts";
import { callService } from "../service-api.ts";

const PAGES = 21;
const pageSize = (clusters: number) => Math.min(clusters, 100);

export const listing: SharedScenario = {
  name: "listing",
  oursOnly: true,
  async onFleet(rig) {
    const limit = pageSize(rig.fleet.length);
    const times: number[] = [];
    while (times.length < PAGES) {
      const { text, ms } = await callService(rig, "GET", `/v1/clusters?limit=${limit}`);
      const { items } = JSON.parse(text);
      if (items.length !== limit) throw new Error(`a page held ${items.length} clusters instead of ${limit}`);
      times.push(ms);
    }
    return { medianMs: median(times), worstMs: Math.max(...times), calls: (await rig.settle()).calls };
  },
  rows: (clusters) => [
    {
      figure: "medianMs",
      label: `A listing page of ${pageSize(clusters)} among ${count(clusters)}, median`,
      unit: "ms",
      targets: [atMost(50)],
    },
    { figure: "worstMs", label: `The same, worst of ${PAGES}`, unit: "ms" },
    { figure: "calls", label: "Manager calls for those pages", unit: "", targets: [atMost(0)] },
  ],
};

function manifestOf({ namespace, name, backups, repairs }: FleetCluster): string {
  const resources = { limits: { cpu: 4, memory: "32Gi" } };
  const racks = ["a", "b", "c"].map((name) => ({ name, members: 2, storage: { capacity: "500Gi" }, resources }));
  const spec = { version: "2025.1.2", agentVersion: "3.5.0", datacenter: { name: "dc1", racks }, backups, repairs };
  const manifest = { apiVersion: "scylla.scylladb.com/v1", kind: "ScyllaCluster", metadata: { namespace, name }, spec };
  return stringify(manifest, { aliasDuplicateObjects: false });
}

export const check: LoneScenario = {
  name: "check",
  oursOnly: true,
  async alone({ clusters, seed, timeoutMs, nodeFlags }) {
    const fleet = makeFleet(clusters, seed);
    const dir = await createTempDir("manifests");
    const fileOf = ({ name }: FleetCluster) => join(dir.path, `${name}.yaml`);
    const runCheck = (flags: string[], options: string[]) => {
      const args = [...flags, SERVICE_ENTRY, "check", ...options, ...fleet.map(fileOf)];
      return withDeadline("check", timeoutMs, run(process.execPath, args));
    };
    try {
      await inParallel(fleet, (cluster) => writeFile(fileOf(cluster), manifestOf(cluster)));
      const judged = JSON.parse(await runCheck([], ["--json"])).length;
      const tasks = fleet.flatMap(({ backups, repairs }) => [...backups, ...repairs]).length;
      if (judged !== tasks) throw new Error(`check judged ${judged} tasks instead of ${tasks}`);
      const startedAt = performance.now();
      await runCheck(nodeFlags, []);
      return { seconds: (performance.now() - startedAt) / 1000 };
    } finally {
      await dir.remove();
    }
  },
  rows: (clusters) => [
    { figure: "seconds", label: `\`check\` on ${count(clusters)} manifests`, unit: "s", targets: [atMost(2)] },
  ],
};
