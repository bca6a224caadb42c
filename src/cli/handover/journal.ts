import { parseJson } from "../../shared/json.ts";
import type { KubernetesObject } from "./kubernetes.ts";

export const JOURNAL_ANNOTATION = "scylla-task-sync.dev/handover";

/** What a cluster had before. It is kept short, since an object's annotations may take only 256 KiB. */
export interface Noted {
  key: string;
  managerId: string | null;
  /** See `packId`. */
  taskIds: string[];
  pods: string;
  /** Where the annotation is to change: the datacenter's hash, which stays until the Operator has seen that. */
  staleHash?: string;
  /** Why it was left where it was, after all. */
  left?: string;
}

/** How far a hand-over has come, kept on the Operator's Deployment for the next run to go on from. */
export interface Journal {
  /** A cluster's key, or `-A`. */
  scope: string;
  isBack: boolean;
  /** To start the Operator with. */
  replicas: number;
  /** `done` stays on the old controller, to keep its replica count for going back. */
  step: "switch" | "compare" | "done";
  /** How many of the clusters have been moved or left. */
  finished: number;
  /** Whether the next one has been begun. */
  isHalfDone: boolean;
  clusters: Noted[];
}

/** A whole UUID in 22 characters. */
export const packId = (id: string): string => Buffer.from(id.replaceAll("-", ""), "hex").toString("base64url");

export const unpackId = (packed: string): string =>
  Buffer.from(packed, "base64url")
    .toString("hex")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

export const commandOf = ({ scope, isBack }: Pick<Journal, "scope" | "isBack">): string =>
  `scylla-task-sync handover ${scope}${isBack ? " --back" : ""}`;

export function readJournal({ metadata }: KubernetesObject): Journal | undefined {
  const text = metadata.annotations?.[JOURNAL_ANNOTATION];
  if (text === undefined) return undefined;
  const journal = parseJson<Journal>(text);
  const isSound =
    journal &&
    ["switch", "compare", "done"].includes(journal.step) &&
    journal.replicas > 0 &&
    Number.isInteger(journal.finished) &&
    Array.isArray(journal.clusters);
  if (isSound) return journal;
  throw new Error(`the annotation ${JOURNAL_ANNOTATION} of the Deployment ${metadata.name} cannot be read; remove it`);
}
