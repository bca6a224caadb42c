import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";
import { parse, stringify } from "yaml";

/**
 * Runs the built program with no settings but these. The server is always given, since the default is not ours.
 * The promise also has the `child`, and `said()`, its standard error so far.
 */
export const commandLine =
  (stack, server, env) =>
  (args, input = "") => {
    const options = { env: { HOME: stack.kube.dir, SCYLLA_TASK_SYNC_URL: server, ...env } };
    const argv = [inject("program"), ...(Array.isArray(args) ? args : args.split(" "))];
    let child;
    let said = "";
    const result = new Promise((resolve) => {
      child = execFile(process.execPath, argv, options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
    child.stdin.on("error", () => {}).end(input);
    child.stderr.on("data", (text) => {
      said += text;
    });
    return Object.assign(result, { child, said: () => said });
  };

export function writeKubeconfig(stack, name, change) {
  const config = parse(readFileSync(stack.kube.kubeconfig, "utf8"));
  change(config);
  const file = join(stack.kube.dir, name);
  writeFileSync(file, stringify(config));
  return file;
}

/** With the site's namespace and the administrator's token. */
export const kubeconfigFor = (stack, { namespace }) =>
  writeKubeconfig(stack, namespace, ({ contexts }) => {
    contexts[0].context.namespace = namespace;
  });

export const cells = (table) =>
  table
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/ {3,}/));
