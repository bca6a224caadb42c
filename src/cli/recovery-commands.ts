import { type Command, InvalidArgumentError, Option } from "commander";
import type { RestoreOptions } from "./restore.ts";

// The flags of `snapshots`, `backup` and `restore`.

/** An empty value is a script's unset variable, and must not pass for a flag that was left out. */
function text(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

const texts = (value: string, earlier: string[] = []): string[] => [...earlier, text(value)];

function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(value);
}

const output = (...choices: string[]) => new Option("-o, --output <format>", "the form of the output").choices(choices);

const withSource = (command: Command) =>
  command
    .option("--from <cluster>", "another ScyllaCluster's snapshots, as NAME or NAMESPACE/NAME", text)
    .option("--backup <name>", "only the snapshots of this backup", text)
    .option("--location <provider:bucket>", "look in this bucket, in place of --from; may be repeated", texts)
    .option("--cluster-id <id>", "with --location: the id under which the snapshots are filed", text)
    .option("--before <time>", "only snapshots taken before this, such as 2027-01-15T09:00:00Z", text);

const withJob = (command: Command) =>
  command
    .option("--name <name>", "of the object; by default the cluster's, with the time", text)
    .option("--wait", "follow it to its end; exits 2 unless it succeeds")
    .option("--dry-run", "change nothing; with -o yaml, print the object for Git")
    .addOption(output("json", "yaml"));

/** `add` makes a subcommand that has the options of every caller of the REST API. */
export function addRecoveryCommands(add: (usage: string, description: string) => Command): void {
  withSource(add("snapshots <name>", "list a cluster's snapshots, newest first; exits 2 if there is none"))
    .option("--table <keyspace.table>", "only those that hold this table", text)
    .option("--schema <tag>", "print this snapshot's CQL; with --table, for that table and its views", text)
    .option("--refresh", "read the buckets again")
    .addOption(output("json", "wide"))
    .action(async (name, options) => {
      const { snapshots } = await import("./snapshots.ts");
      process.exitCode = await snapshots(name, options);
    });

  withJob(add("backup <name>", "take a snapshot now"))
    .option("--like <backup>", "the backup whose location and options to use; needed if there are several", text)
    .option("--location <[dc:]provider:bucket>", "in place of --like; may be repeated", texts)
    .option("--keyspace <pattern>", "the tables to take, such as shop or '!shop.cache'; may be repeated", texts)
    .option("--dc <pattern>", "the datacenters to take; may be repeated", texts)
    .option("--keep-days <days>", "30 by default; 0 keeps it for good", wholeNumber)
    .action(async (name, options) => {
      const { backup } = await import("./backup.ts");
      process.exitCode = await backup(name, options);
    });

  withJob(withSource(add("restore <name> [restore]", "restore a snapshot into a cluster, after showing its checks")))
    .usage("[options] <name>\n       scylla-task-sync restore [options] continue|abandon <restore>")
    .option("--snapshot <tag>", "by default the latest", text)
    .option("--keyspace <pattern>", "the tables to load, such as shop or shop.orders; may be repeated", texts)
    .addOption(new Option("--into <target>", "by default EmptyCluster").choices(["EmptyCluster", "ExistingTables"]))
    .option("--merge", "with ExistingTables: go on though they hold data; newer writes and deletions win")
    .option("--allow-incomplete", "go on though the snapshot lacks a node")
    .option("--dc-mapping <source=target>", "with ExistingTables: where a datacenter goes; may be repeated", texts)
    .option("--rate-limit <[dc:]number>", "MiB a second for each node; may be repeated", texts)
    .option("--parallel <nodes>", "how many nodes load at once; 0 is all", wholeNumber)
    .option("--batch-size <files>", "how many files a node loads at once", wholeNumber)
    .option("--cluster <name>", "with continue and abandon: the target, if it cannot be found", text)
    .option("-y, --yes", "do not ask first; needed where there is no terminal")
    .action(async (first, second, options, command) => {
      process.exitCode = await chooseRestoreAction(first, second, options, command);
    });
}

const COMMON_FLAGS = ["namespace", "server", "token", "kubeconfig", "certificateAuthority", "requestTimeout", "output"];
const FLAGS_OF = new Map([
  ["continue", ["cluster", "wait", "yes"]],
  ["abandon", ["cluster", "dryRun", "yes"]],
]);

/** They are no subcommands, since a cluster may be named `continue` or `abandon`. */
async function chooseRestoreAction(first: string, name: string | undefined, options: RestoreOptions, command: Command) {
  const flags = FLAGS_OF.get(first);
  const stray = command.options.find((option) => {
    const key = option.attributeName();
    return key in options && !COMMON_FLAGS.includes(key) && !flags?.includes(key);
  });
  if (name === undefined) {
    if (flags && !stray)
      throw new Error(`name the ScyllaRestore to ${first}; a cluster of that name is written NAMESPACE/${first}`);
    if (options.cluster) throw new Error("--cluster goes with continue and abandon; a source is named with --from");
    return (await import("./restore.ts")).restore(first, options);
  }
  if (!flags) throw new Error("restore takes one name, that of the target; a source is named with --from");
  if (stray) throw new Error(`${stray.long} does not go with restore ${first}`);
  if (options.output === "yaml") throw new Error(`-o yaml does not go with restore ${first}`);
  const { abandonRestore, continueRestore } = await import("./unfinished-restore.ts");
  return (first === "abandon" ? abandonRestore : continueRestore)(name, options);
}
