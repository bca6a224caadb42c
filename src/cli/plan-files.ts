import { judge, type ManifestFile } from "../manifests/judge.ts";
import { readManagerTask } from "../manifests/manager-task.ts";
import { ManifestError } from "../manifests/objects.ts";
import { type Proposal, proposalFor } from "../manifests/proposal.ts";
import { apiVersionOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { mappingAt } from "../resources/pod-metadata.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { messageOf } from "../shared/log.ts";
import { SECOND_MS } from "../shared/time.ts";
import { type ApiOptions, chooseNamespace, requireNamespace } from "./api-options.ts";
import { printToStderr } from "./api-output.ts";
import { describeChecked, describeWarnings, placeOf } from "./check-output.ts";
import { readManifestFiles } from "./manifest-files.ts";

/**
 * A request's body for each cluster in the files. The rest of them, which may hold Secrets, is never sent.
 * What `check` would say of the files goes to standard error.
 */
export async function readProposals(paths: string[], only: ObjectName | undefined, options: ApiOptions) {
  const namespace = only?.namespace ?? (await chooseNamespace(options));
  const files = (await readManifestFiles(paths, namespace)).map((file) => (only ? narrow(file, only) : file));
  const found = new Map<string, Proposal & { name: ObjectName }>();
  for (const { name, whole, policy } of files.flatMap((file) => proposalsIn(file, options))) {
    const earlier = found.get(keyOf(name));
    found.set(keyOf(name), { name, whole: whole ?? earlier?.whole, policy: policy ?? earlier?.policy });
  }
  const hasErrors = reportFindings(files);
  if (found.size === 0) {
    throw new Error(`no ScyllaCluster or ScyllaTaskPolicy ${only ? `${keyOf(only)} ` : ""}is in ${paths.join(", ")}`);
  }
  const proposals = [...found.values()].map(({ name, ...rest }) => ({ cluster: name, body: asList(name, rest) }));
  return { proposals, hasErrors };
}

function narrow(file: ManifestFile, only: ObjectName): ManifestFile {
  const isIt = (name: ObjectName) => keyOf(name) === keyOf(only);
  return {
    ...file,
    clusters: file.clusters.filter(isIt),
    policies: file.policies.filter(isIt),
    jobs: file.jobs.filter(({ namespace, spec }) => isIt({ namespace, name: String(spec.cluster) })),
    managerTasks: file.managerTasks.filter((task) => readManagerTask(task).cluster === keyOf(only)),
  };
}

function proposalsIn(manifests: ManifestFile, options: ApiOptions) {
  const { file, clusters, policies, errors } = manifests;
  const failure = (line: number | undefined, message: string) => new Error(`${placeOf({ file, line })}: ${message}`);
  if (errors[0]) throw failure(errors[0].line, errors[0].message);
  try {
    const names = [...clusters, ...policies];
    for (const name of names) requireNamespace(name, options);
    return names.map((name) => ({ name, ...proposalFor(manifests, name) }));
  } catch (error) {
    throw failure(error instanceof ManifestError ? error.line : undefined, messageOf(error));
  }
}

/** Returns whether there is an error. Whether a task is new is for the service to say, so that much only warns. */
function reportFindings(files: ManifestFile[]): boolean {
  const { checked, warnings } = judge(files, Math.floor(Date.now() / SECOND_MS) * SECOND_MS);
  const errors = checked.filter(({ error, isErrorOfCreation }) => error && !isErrorOfCreation);
  const ifNew = checked.flatMap(({ error, isErrorOfCreation }) =>
    error && isErrorOfCreation ? { ...error, message: `if the task is new: ${error.message}` } : [],
  );
  printToStderr([...describeWarnings([...warnings, ...ifNew]), ...errors.map(describeChecked)]);
  return errors.length > 0;
}

function asList({ name }: ObjectName, { whole, policy }: Proposal): object {
  const items = [
    {
      apiVersion: apiVersionOf(SCYLLA_CLUSTER),
      kind: SCYLLA_CLUSTER.kind,
      metadata: { ...mappingAt(whole, "metadata"), name },
      spec: whole?.spec,
    },
    { apiVersion: apiVersionOf(TASK_POLICY), kind: TASK_POLICY.kind, metadata: { name }, spec: policy },
  ];
  return { apiVersion: "v1", kind: "List", items: items.filter(({ spec }) => spec) };
}
