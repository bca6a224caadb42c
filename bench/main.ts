import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { fromCommandLine, limit, OPERATOR, OURS, ours, PEER, peer, SERVICE_ENTRY } from "./controllers.ts";
import { operator, scyllaClusterCrdIn } from "./operator.ts";
import { markdown, summarise } from "./report.ts";
import { type Outcome, runTrial, SCENARIOS } from "./run.ts";

interface Options {
  peer?: string;
  operator?: string;
  operatorCrds?: string;
  controller?: [string, string][];
  skip?: string[];
  only?: string[];
  all?: boolean;
  clusters: number;
  repeat: number;
  seed: number;
  timeout: number;
  nodeFlag?: string[];
  env?: [string, string][];
  json?: string;
}

const wholeNumber = (least: number) => (text: string) => {
  if (!/^\d+$/.test(text) || Number(text) < least) {
    throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`);
  }
  return Number(text);
};

const commaList = (text: string, earlier: string[] = []) => [...earlier, ...text.split(",")];

function assignment(text: string, earlier: [string, string][] = []): [string, string][] {
  const [, name, value] = /^([\w-]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !value) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return [...earlier, [name, value]];
}

const namesOf = (items: { name: string }[]) => items.map(({ name }) => name);

const program = new Command("npm run bench --")
  .description("Measures controllers from outside, each on a fresh local stack. Linux only: it reads /proc.")
  .option("--peer <path>", "the scylla-operator 1.17.1 binary")
  .option("--operator <path>", "the scylla-operator 1.21.1 binary")
  .option("--operator-crds <folder>", "its CRDs, one to a file, here or in folders below")
  .option("--controller <name=command>", "another controller; repeatable", assignment)
  .option("--skip <controllers>", "controllers to leave out, such as limit,peer", commaList)
  .option("--only <scenarios>", `any of: ${namesOf(SCENARIOS).join(", ")}`, commaList)
  .option("--all", `also the long scenarios: ${namesOf(SCENARIOS.filter(({ long }) => long)).join(", ")}`)
  .option("--clusters <n>", "size of the main fleet; the others follow it", wholeNumber(5), 1000)
  .option("--repeat <n>", "runs to take the median of", wholeNumber(1), 1)
  .option("--seed <n>", "varies the fleet", wholeNumber(0), 1)
  .option("--timeout <seconds>", "the longest that any one wait may take", wholeNumber(1), 300)
  .option("--node-flag <flag>", "for ours, as in --node-flag=--cpu-prof; repeatable", (flag, earlier?: string[]) => [
    ...(earlier ?? []),
    flag,
  ])
  .option("--env <name=value>", "a setting for ours, such as CONCURRENCY=32; repeatable", assignment)
  .option("--json <file>", "also write the table and every run's figures as JSON")
  .addHelpText(
    "after",
    `
A --controller command is run by sh, and may use these variables, which are also in its environment:
KUBECONFIG (or KUBE_URL, KUBE_CA_FILE, KUBE_TOKEN), MANAGER_URL, MANAGER_PROXY (for HTTP_PROXY), REDIS_URL
and a free PORT. Only that one process is measured, not its children.

Exits 1 if a scenario failed or timed out. A missed target shows only in the table.`,
  )
  .parse();
const options = program.opts<Options>();

function refuseUnknown(what: string, given: string[] = [], known: string[]) {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown !== undefined) program.error(`There is no ${what} "${unknown}". There are: ${known.join(", ")}.`);
}

function chooseControllers() {
  const offered = [
    ours(options.nodeFlag ?? [], Object.fromEntries(options.env ?? [])),
    ...(options.peer ? [peer(options.peer)] : []),
    ...(options.operator && options.operatorCrds ? [operator(options.operator, options.operatorCrds)] : []),
    limit,
    ...(options.controller ?? []).map(([name, commandLine]) => fromCommandLine(name, commandLine)),
  ];
  refuseUnknown("controller", options.skip, [...new Set([...namesOf(offered), PEER, OPERATOR])]);
  const chosen = offered.filter(({ name }) => !options.skip?.includes(name));
  const names = namesOf(chosen);
  if (new Set(names).size < names.length) program.error(`Two controllers have one name: ${names.join(", ")}.`);
  if (names.includes(OURS) && !existsSync(SERVICE_ENTRY)) program.error("Build the service first: npm run build");
  return chosen;
}

function checkPeerFiles() {
  if (options.operator && !options.operatorCrds) program.error("--operator needs --operator-crds.");
  const missing = [options.peer, options.operator, options.operatorCrds].find((path) => path && !existsSync(path));
  if (missing) program.error(`There is no file or folder ${missing}.`);
}

function chooseScenarios() {
  const { only, all } = options;
  refuseUnknown("scenario", only, namesOf(SCENARIOS));
  const asked = SCENARIOS.filter(({ name, long }) => (only ? only.includes(name) : all || !long));
  return SCENARIOS.filter((scenario) => asked.some(({ name, needs }) => [name, needs].includes(scenario.name)));
}

if (process.platform !== "linux") program.error("The benchmark reads CPU and memory from /proc, so it needs Linux.");
checkPeerFiles();
const operatorCrd =
  options.operatorCrds &&
  (await scyllaClusterCrdIn(options.operatorCrds).catch(({ message }) => program.error(message)));
const scenarios = chooseScenarios();
const controllers = chooseControllers();
const { clusters, seed, repeat, timeout, nodeFlag: nodeFlags = [] } = options;

// Controllers take turns within a repeat, so that a slow spell of the machine falls on all alike.
const outcomes: Outcome[] = [];
for (let round = 0; round < repeat; round++) {
  for (const controller of controllers) {
    const trial = { controller, clusters, seed, timeoutMs: timeout * 1000, nodeFlags, operatorCrd };
    outcomes.push(...(await runTrial(trial, scenarios)));
  }
}

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;
const rows = summarise(scenarios, namesOf(controllers), clusters, outcomes);
console.log(`${repeat === 1 ? "One run" : `Medians of ${repeat} runs`} with seed ${seed}, on ${machine}.`);
if (clusters !== 1000) console.log("The targets are meant for 1,000 clusters.");
console.log(`\n${markdown(rows, namesOf(controllers), outcomes)}`);
if (options.json) await writeFile(options.json, `${JSON.stringify({ machine, options, rows, outcomes }, null, 2)}\n`);
if (outcomes.some(({ problem }) => problem)) process.exitCode = 1;
