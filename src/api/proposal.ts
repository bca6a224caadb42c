import { isUtf8 } from "node:buffer";
import { ManifestError, readManifests } from "../manifests/objects.ts";
import { type Proposal, proposalFor } from "../manifests/proposal.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { HttpError } from "./http-error.ts";

/** The ScyllaCluster, the policy or both that a body holds for a name. Other objects are passed over. */
export function readProposal(body: Buffer | undefined, name: ObjectName): Proposal {
  if (body && !isUtf8(body)) throw new HttpError(400, "the body is not UTF-8 text");
  try {
    const proposal = proposalFor(readManifests(new TextDecoder().decode(body), name.namespace), name);
    if (!proposal) throw new HttpError(400, `the body has no ScyllaCluster or ScyllaTaskPolicy ${keyOf(name)}`);
    return proposal;
  } catch (error) {
    throw error instanceof ManifestError ? new HttpError(400, `line ${error.line}: ${error.message}`) : error;
  }
}
