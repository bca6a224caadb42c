import type { Claim, Notes } from "../../queue/claims.ts";
import type { Report } from "../../tasks/status/report.ts";
import type { Wait } from "./backoff.ts";

/** What one sync leaves for the next, in Redis. Losing it costs some calls, and no correctness. */
export interface Memory {
  /** The id under which the cluster's name was last found, ours or not. */
  registrationId?: string;
  /** Refused writes, by what they were for. */
  waits?: Record<string, Wait>;
  /** Syncs in a row that ended in an outage. */
  outages?: number;
  /** Tasks of ours that have left status, and may carry no label yet. */
  knownIds?: string[];
  /** Which of our status fields the object had when we last saw to them. */
  statusFields?: string[];
  erasure?: Wait;
}

export const REQUEST = { resync: "resync", refresh: "refresh", credentialsLost: "credentials-lost" } as const;

/** Replicas of two releases share Redis during an upgrade; each reads only the notes of its own format. */
const FORMAT = "1";

export const readNote = <Note>(text: string | null | undefined): Note | undefined =>
  text?.startsWith(`${FORMAT}{`) ? JSON.parse(text.slice(FORMAT.length)) : undefined;

export const readNotes = ({ notes }: Claim): { memory: Memory; report: Report | undefined } => ({
  memory: readNote<Memory>(notes.memory) ?? {},
  report: readNote<Report>(notes.report),
});

export const writeNotes = (memory: Memory, report: Report | undefined): Notes => ({
  memory: FORMAT + JSON.stringify(memory),
  report: report ? FORMAT + JSON.stringify(report) : "",
});
