import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { ManifestError, readManifests } from "../manifests/objects.ts";
import { type Proposal, proposalFor } from "../manifests/proposal.ts";
import { apiVersionOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { messageOf } from "../shared/log.ts";
import { type ApiOptions, chooseNamespace, requireNamespace } from "./api-options.ts";

/** A request's body for each cluster in the files. The rest of them, which may hold Secrets, is never sent. */
export async function readProposals(files: string[], only: ObjectName | undefined, options: ApiOptions) {
  const namespace = only?.namespace ?? (await chooseNamespace(options));
  const found = new Map<string, Proposal & { name: ObjectName }>();
  for (const file of new Set(files)) {
    for (const { name, cluster, policy } of await readFile(file, namespace, only, options)) {
      const earlier = found.get(keyOf(name));
      found.set(keyOf(name), { name, cluster: cluster ?? earlier?.cluster, policy: policy ?? earlier?.policy });
    }
  }
  if (found.size === 0) {
    throw new Error(`no ScyllaCluster or ScyllaTaskPolicy ${only ? `${keyOf(only)} ` : ""}is in ${files.join(", ")}`);
  }
  return [...found.values()].map(({ name, ...proposal }) => ({ cluster: name, body: asList(name, proposal) }));
}

async function readFile(file: string, namespace: string, only: ObjectName | undefined, options: ApiOptions) {
  try {
    const bytes = await buffer(file === "-" ? process.stdin : createReadStream(file));
    if (!isUtf8(bytes)) throw new Error("it is not UTF-8 text");
    const manifests = readManifests(new TextDecoder().decode(bytes), namespace);
    const names = [...manifests.clusters, ...manifests.policies].filter((name) => !only || keyOf(name) === keyOf(only));
    for (const name of names) requireNamespace(name, options);
    return names.map((name) => ({ name, ...proposalFor(manifests, name) }));
  } catch (error) {
    throw new Error(`${file}${error instanceof ManifestError ? `:${error.line}` : ""}: ${messageOf(error)}`);
  }
}

function asList({ name }: ObjectName, { cluster, policy }: Proposal): object {
  const items = [
    { apiVersion: apiVersionOf(SCYLLA_CLUSTER), kind: SCYLLA_CLUSTER.kind, metadata: { name }, spec: cluster },
    { apiVersion: apiVersionOf(TASK_POLICY), kind: TASK_POLICY.kind, metadata: { name }, spec: policy },
  ];
  return { apiVersion: "v1", kind: "List", items: items.filter(({ spec }) => spec) };
}
