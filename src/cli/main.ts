#!/usr/bin/env node
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../log.ts";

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
  .description("judge the tasks in manifests, with no cluster; exits 1 on any error")
  .argument("<file...>", "YAML or JSON files, or - for standard input")
  .option("--json", "print an array with an element for each task")
  .option("--now <time>", "the clock, in RFC 3339")
  .action(async (files: string[], options: { json?: boolean; now?: string }) => {
    const { check } = await import("./check.ts");
    process.exitCode = await check(files, options);
  });

program.parseAsync().catch((error) => {
  console.error(`scylla-task-sync: ${messageOf(error)}`);
  process.exit(1);
});
