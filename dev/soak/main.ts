import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import type { Counts } from "./counts.ts";
import { isServiceWrite } from "./log-rules.ts";
import { Soak } from "./soak.ts";
import { startWorld, type World } from "./world.ts";

const SHOWN_VIOLATIONS = 20;
/** A cluster's tasks are told apart by the minute of the day, which a longer run would use up. */
const MOST_FAULTS = 1000;
/** By the seed's remainder. The first needs its stopped backups parked, and the second does not. */
const versionFor = (seed: string) => (Number(seed) % 2 === 0 ? "3.10.1" : "3.12.0");

function faultCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MOST_FAULTS) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number up to ${MOST_FAULTS}; for more, give several seeds.`);
}

const options = new Command("npm run soak --")
  .description("Mixes edits and faults over 50 clusters and three replicas, and checks Manager's requests and purges.")
  .option("--seed <seeds...>", "one run for each: even ones on Manager 3.10.1, others on 3.12.0", ["1"])
  .option("--faults <count>", "for each seed", faultCount, 200)
  .option("--program <file>", "the built service (default: dist/main.js)")
  .parse()
  .opts<{ seed: string[]; faults: number; program?: string }>();

const list = (counts: Counts) =>
  Object.keys(counts)
    .sort()
    .map((kind) => `${kind} ${counts[kind]}`)
    .join(", ");

async function keepEvidence({ manager, replicas }: World): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "scylla-task-sync-soak-"));
  await writeFile(join(directory, "manager.jsonl"), manager.requests.map((entry) => JSON.stringify(entry)).join("\n"));
  for (const [index, { output }] of replicas.entries())
    await writeFile(join(directory, `replica${index}.log`), output());
  return directory;
}

for (const seed of options.seed) {
  console.log(`seed ${seed}: ${options.faults} faults, on Manager ${versionFor(seed)}`);
  const world = await startWorld(options.program, versionFor(seed));
  const soak = new Soak(world, seed);
  const settledSeconds = await soak.run(options.faults).finally(world.close);
  const { requests } = world.manager;
  console.log(`  faults: ${list(soak.faults)}\n  edits: ${list(soak.edits)}\n  snapshots: ${list(soak.snapshots)}`);
  console.log(`  recovery: ${list(soak.recovery.acts)}\n  outcomes: ${list(soak.recovery.outcomes)}`);
  console.log(`  Manager: ${requests.length} calls, ${requests.filter(isServiceWrite).length} writes by the service`);
  if (world.violations.length === 0) {
    console.log(`  passed; in sync ${settledSeconds.toFixed(1)} s after the last fault`);
    continue;
  }
  process.exitCode = 1;
  for (const violation of world.violations.slice(0, SHOWN_VIOLATIONS)) console.log(`  ✗ ${violation}`);
  console.log(`  failed with ${world.violations.length} violations; the logs are in ${await keepEvidence(world)}`);
}
