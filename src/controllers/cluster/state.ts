import type { Claim, Stored } from "../../queue/claims.ts";
import type { Registration } from "../../tasks/model.ts";
import type { KnownBackup } from "../../tasks/plan/step.ts";
import type { Report } from "../../tasks/status/report.ts";
import type { Wait } from "./backoff.ts";
import type { Remembered } from "./remembered.ts";

/** What one sync leaves for the next, in Redis. */
export interface ClusterState {
  /** The id under which the cluster's name was last found, ours or not. */
  registrationId?: string;
  remembered?: Remembered;
  /** The labels that would say which credentials were sent, for a registration whose labels are the Operator's. */
  lent?: Pick<Registration, "id" | "labels">;
  /** Refused writes, by what they were for. */
  waits?: Record<string, Wait>;
  /** Tasks of ours that have left status, and may carry no label yet. */
  knownIds?: string[];
  /** The tasks that the service has stopped, where Manager would not take that as a label. */
  stopped?: string[];
  /** What the database last made of the credentials from this version of the policy's Secret. */
  login?: { version: string; isAccepted: boolean };
  /** The backups that Manager held. Status has only those of the present ScyllaCluster, and not their age limit. */
  backups?: KnownBackup[];
  hostsUnknownSince?: number;
  /** The ids of the clusters that restore from this one. Its backups say so too, once Manager has taken that. */
  pinners?: string[];
  /** Which of our status fields the object had when we last saw to them. */
  statusFields?: string[];
  erasure?: Wait;
}

export const REQUEST = {
  resync: "resync",
  loginLost: "login-lost/",
  stopped: "stopped/",
  reread: "reread",
  pin: "pin/",
} as const;

export const requestsOf = ({ requests }: Claim, prefix: string): string[] =>
  requests.flatMap((request) => (request.startsWith(prefix) ? request.slice(prefix.length) : []));

/** Replicas of two releases share Redis during an upgrade; each reads only the state of its own format. */
const FORMAT = "2";

export const readStored = <Value>(text: string | null | undefined): Value | undefined =>
  text?.startsWith(`${FORMAT}{`) ? JSON.parse(text.slice(FORMAT.length)) : undefined;

export const readState = ({ stored }: Claim): { state: ClusterState; report: Report | undefined } => ({
  state: readStored<ClusterState>(stored.state) ?? {},
  report: readStored<Report>(stored.report),
});

export const writeState = (state: ClusterState, report: Report | undefined): Stored => ({
  state: FORMAT + JSON.stringify(state),
  report: report ? FORMAT + JSON.stringify(report) : "",
});
