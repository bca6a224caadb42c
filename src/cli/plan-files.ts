import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { ManifestError, readManifests } from "../manifests/objects.ts";
import { type Proposal, proposalFor } from "../manifests/proposal.ts";
import { messageOf } from "../shared/log.ts";
import { keyOf, type ObjectName } from "../tasks/model.ts";
import { type ApiOptions, chooseNamespace, requireNamespace } from "./api-options.ts";

/** A request's body for each cluster in the files. The rest of them, which may hold Secrets, is never sent. */
export async function readProposals(files: string[], only: ObjectName | undefined, options: ApiOptions) {
  const namespace = only?.namespace ?? (await chooseNamespace(options));
  const found = new Map<string, Proposal & { name: ObjectName }>();
  for (const file of new Set(files)) {
    try {
      const bytes = await buffer(file === "-" ? process.stdin : createReadStream(file));
      if (!isUtf8(bytes)) throw new Error("it is not UTF-8 text");
      const manifests = readManifests(new TextDecoder().decode(bytes), namespace);
      for (const name of [...manifests.clusters, ...manifests.policies]) {
        if (only && keyOf(name) !== keyOf(only)) continue;
        requireNamespace(name, options);
        const earlier = found.get(keyOf(name));
        const { cluster = earlier?.cluster, policy = earlier?.policy } = proposalFor(manifests, name) ?? {};
        found.set(keyOf(name), { name, cluster, policy });
      }
    } catch (error) {
      throw new Error(`${file}${error instanceof ManifestError ? `:${error.line}` : ""}: ${messageOf(error)}`);
    }
  }
  if (found.size === 0) {
    throw new Error(`no ScyllaCluster or ScyllaTaskPolicy ${only ? `${keyOf(only)} ` : ""}is in ${files.join(", ")}`);
  }
  return [...found.values()].map(({ name, ...proposal }) => ({ cluster: name, body: asList(name, proposal) }));
}

function asList({ name }: ObjectName, { cluster, policy }: Proposal): object {
  const items = [
    { apiVersion: "scylla.scylladb.com/v1", kind: "ScyllaCluster", metadata: { name }, spec: cluster },
    { apiVersion: "scylla-task-sync.dev/v1alpha1", kind: "ScyllaTaskPolicy", metadata: { name }, spec: policy },
  ];
  return { apiVersion: "v1", kind: "List", items: items.filter(({ spec }) => spec) };
}
