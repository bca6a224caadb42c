import { fileURLToPath } from "node:url";
import { parseAllDocuments } from "yaml";
import { run } from "../../dev/stack/process.ts";
import { findPrograms } from "../../dev/stack/programs.ts";

export const CHART = fileURLToPath(new URL("../../deploy/chart", import.meta.url));
const { helm } = await findPrograms(["helm"]);

/** The chart's objects for the release `sync` in the namespace `ops`, rendered with no cluster. */
export async function render(values = {}, args = []) {
  const input = JSON.stringify(values);
  const text = await run(helm, ["template", "sync", CHART, "--namespace=ops", "--values=-", ...args], { input });
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** Runs `helm install` or `helm upgrade` of the release `sync`, and returns what Helm printed. */
export function release(kube, verb, namespace, values = {}) {
  const args = [verb, "sync", CHART, `--namespace=${namespace}`, "--create-namespace", "--values=-"];
  return helmOn(kube, args, JSON.stringify(values));
}

export function helmOn(kube, args, input = undefined) {
  const env = { ...process.env, KUBECONFIG: kube.kubeconfig, KUBECACHEDIR: `${kube.dir}/cache` };
  return run(helm, args, { input, env });
}

export const SERVICE = "sync-scylla-task-sync";
export const REDIS = "sync-scylla-task-sync-redis";

export const find = (objects, kind, name = undefined) =>
  objects.find((object) => object?.kind === kind && (!name || object.metadata.name === name));

export async function installedPodTemplate(kube, namespace, name) {
  return (await kube.request("GET", `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`)).body.spec.template;
}

/** The variables that a container is given outright, leaving out those from Secrets. */
export const plainEnv = (container) =>
  Object.fromEntries(container.env.filter((entry) => "value" in entry).map((entry) => [entry.name, entry.value]));
