#!/usr/bin/env node
import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../shared/log.ts";
import { asLines } from "./check-output.ts";
import { addRecoveryCommands } from "./recovery-commands.ts";

// Each subcommand imports its own code, so that none pays for another's libraries.
const program = new Command("scylla-task-sync")
  .description("Keeps the backups and repairs of ScyllaClusters in step with Scylla Manager.")
  .version(manifest.version);

program
  .command("run")
  .description("run the service; its settings are environment variables")
  .action(async () => {
    const { run } = await import("./run.ts");
    await run(process.env);
    process.exit(0);
  });

program
  .command("check")
  .description(
    "judge the tasks, backups, restores and drills in manifests, with no cluster; exits 1 on any error, or if it finds nothing to check",
  )
  .argument("<path...>", "YAML or JSON files, folders of them, or - for standard input")
  .option("--json", "print an array with an element for each task")
  .option("--strict", "exit 1 on a warning too")
  .option("--now <time>", "the clock, in RFC 3339")
  .action(async (paths: string[], options) => {
    const { check } = await import("./check.ts");
    process.exitCode = await check(paths, options);
  });

/** Adds the options that every caller of the REST API has. */
const serviceCommand = (parent: Command, usage: string, description: string) =>
  parent
    .command(usage)
    .description(description)
    .option("-n, --namespace <namespace>", "by default the kubeconfig context's, else default")
    .option("-s, --server <url>", "the service; by default SCYLLA_TASK_SYNC_URL, else http://127.0.0.1:8080")
    .option("--token <token>", "a Kubernetes token; by default SCYLLA_TASK_SYNC_TOKEN, else the kubeconfig's")
    .option("--kubeconfig <file>", "by default KUBECONFIG, else ~/.kube/config")
    .option("--certificate-authority <file>", "the CA that signed the service's certificate")
    .option("--request-timeout <duration>", "how long to wait for each answer", "3m");

const apiCommand = (parent: Command, usage: string, description: string) =>
  serviceCommand(parent, usage, description).addOption(
    new Option("-o, --output <format>", "the form of the output").choices(["json", "wide"]),
  );

apiCommand(
  program,
  "status [name]",
  "show each task's verdict; exits 2 if a cluster is unprotected, overdue, failed or in error",
)
  .option("-A, --all-namespaces", "every namespace that you may list")
  .action(async (name, options) => {
    const { status } = await import("./status.ts");
    process.exitCode = await status(name, options);
  });

apiCommand(program, "plan [name]", "show what a sync would do, now or after applying a file; exits 2 on a refusal")
  .option("-f, --filename <file>", "manifests, a folder of them, or - for standard input; may be repeated", collect)
  .option("--exit-code", "exit 3 if anything would change")
  .action(async (name, options) => {
    const { plan } = await import("./plan.ts");
    process.exitCode = await plan(name, options);
  });

apiCommand(program, "resync [name]", "sync one cluster or a namespace now, and try refused writes again")
  .option("-A, --all-namespaces", "every namespace that you may patch")
  .option("--wait", "show the outcome; exits 2 if anything is not in sync")
  .action(async (name, options) => {
    const { resync } = await import("./resync.ts");
    process.exitCode = await resync(name, options);
  });

serviceCommand(program, "report [name]", "sum up backups, validations and drills for an auditor; exits 2 if any failed")
  .option("-A, --all-namespaces", "every namespace that you may list")
  .option("--since <when>", "a duration, a date in UTC or an RFC 3339 time; at most 366 days ago", "90d")
  .addOption(
    new Option("-o, --output <format>", "the form of the output")
      .choices(["table", "markdown", "json", "csv"])
      .default("table"),
  )
  .action(async (name, options) => {
    const { audit } = await import("./audit.ts");
    process.exitCode = await audit(name, options);
  });

addRecoveryCommands((usage, description) => serviceCommand(program, usage, description));

serviceCommand(program, "handover [name]", "take tasks over from Scylla Operator, with their ids; exits 2 on a refusal")
  .option("-A, --all-namespaces", "every ScyllaCluster; needed up to Operator 1.17")
  .option("--back", "give them back to the Operator")
  .option("--dry-run", "only check")
  .option("--deployment <namespace/name>", "by default the one named scylla-operator, or scylla-manager-controller")
  .option("--timeout <duration>", "how long to wait for the Operator to stop, to start, or to act", "5m")
  .action(async (name, options) => {
    const { handover } = await import("./handover/handover.ts");
    process.exitCode = await handover(name, options);
  });

const tasks = program.command("task").description("act on one backup, repair or validation");

const taskCommand = (action: string, description: string) =>
  apiCommand(tasks, action, description)
    .argument("<name>", "the ScyllaCluster")
    .argument("<type/task>", "such as backup/nightly")
    .argument("[task]", "the task, if the argument before is only its type");

const referenceOf = (first: string, second?: string) => (second === undefined ? first : `${first}/${second}`);

taskCommand("run", "start a fresh run now")
  .option("--wait", "follow that run; exits 2 unless it succeeds")
  .action(async (name, first, second, options) => {
    const { runAndWait, steerTask } = await import("./task.ts");
    if (options.wait) process.exitCode = await runAndWait(name, referenceOf(first, second), options);
    else await steerTask("run", name, referenceOf(first, second), options);
  });

taskCommand("history", "show its runs, newest first")
  .option("--limit <runs>", "how many; 20 by default")
  .action(async (name, first, second, options) => {
    const { showHistory } = await import("./task.ts");
    await showHistory(name, referenceOf(first, second), options);
  });

for (const [action, description] of [
  ["pause", "stop the task until it is resumed"],
  ["resume", "let the task run again"],
  ["confirm", "release a guarded backup, and let Manager purge what the guard kept"],
] as const) {
  taskCommand(action, description).action(async (name, first, second, options) => {
    const { steerTask } = await import("./task.ts");
    await steerTask(action, name, referenceOf(first, second), options);
  });
}

taskCommand("delete", "delete a retired backup, after saying which snapshots Manager may then purge")
  .option("--dry-run", "only say so")
  .option("-y, --yes", "do not ask first; only a terminal is asked")
  .action(async (name, first, second, options) => {
    const { deleteTask } = await import("./task.ts");
    await deleteTask(name, referenceOf(first, second), options);
  });

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

program.parseAsync().catch((error) => {
  process.stderr.write(asLines([`scylla-task-sync: ${messageOf(error)}`]));
  process.exit(1);
});
