import { isUtf8 } from "node:buffer";
import { parentPort } from "node:worker_threads";
import { ManifestError, readManifests } from "../manifests/objects.ts";
import { proposalFor } from "../manifests/proposal.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";

export interface Asked {
  body: Uint8Array;
  name: ObjectName;
  maxLength: number;
}

/** The proposal is JSON, which the other thread takes in faster than a copy of the objects. */
export type Answer = { proposal: string } | { status: 400 | 413; problem: string };

/** The ScyllaCluster, the policy or both that a body holds for a name. Other objects are passed over. */
function answer({ body, name, maxLength }: Asked): Answer {
  const bad = (problem: string): Answer => ({ status: 400, problem });
  if (!isUtf8(body)) return bad("the body is not UTF-8 text");
  try {
    const found = proposalFor(readManifests(new TextDecoder().decode(body), name.namespace), name);
    if (!found) return bad(`the body has no ScyllaCluster or ScyllaTaskPolicy ${keyOf(name)}`);
    if (JSON.stringify([found.whole, found.policy]).length <= maxLength) return { proposal: JSON.stringify(found) };
    return { status: 413, problem: `as JSON, the body is too large; the limit is ${maxLength / 2 ** 20} MiB` };
  } catch (error) {
    if (error instanceof ManifestError) return bad(`line ${error.line}: ${error.message}`);
    throw error;
  }
}

parentPort?.on("message", (asked: Asked) => parentPort?.postMessage(answer(asked)));
