import type { Drill, DrillResult, DrillSpec, DrillStatus } from "../../resources/drill.ts";
import { SCRATCH_LABEL } from "../../resources/drill.ts";
import { mappingAt } from "../../resources/pod-metadata.ts";
import type { RestoreStatus } from "../../resources/restore.ts";
import { INCOMPLETE, LEFT_EMPTY } from "../../resources/restore.ts";
import type { Mapping } from "../../shared/json.ts";
import { isMapping } from "../../shared/json.ts";
import { clip } from "../../shared/text.ts";
import { formatTime, MINUTE_MS } from "../../shared/time.ts";
import { nextDrillAfter } from "../../tasks/desired/drill-spec.ts";
import { secondsOf } from "../../tasks/status/drills.ts";
import { formatInterval } from "../../values/duration.ts";

const MOST_RESULTS = 100;
/** A run that cannot begin by then is missed, and is not made up for. */
const LATEST_START_MS = 10 * MINUTE_MS;

export const isRunning = ({ phase }: DrillStatus): boolean => phase === "Provisioning" || phase === "Restoring";

export function isAtRest({ spec, status }: Drill, now = Date.now()): boolean {
  const { scratch, nextRun, history = [], reason } = status;
  if (scratch || reason === "NotEnabled") return false;
  return nextRun ? Date.parse(nextRun) > now : history.length > 0 || spec.suspend === true || reason === "InvalidSpec";
}

/** When the next run is due, which may be now. */
export function dueAt({ status, generation }: Drill, spec: DrillSpec, now: number): number | undefined {
  if (spec.suspend) return undefined;
  const [last] = status.history ?? [];
  // One that could not be held gets another try once its spec has been mended.
  const isMended = last?.result === "NoCluster" && generation > (last.generation ?? generation);
  if (!spec.cron) return last && !isMended ? undefined : now;
  const noted = Date.parse(status.nextRun ?? "");
  // An edit may have changed the cron, so a noted time counts only if the cron still gives it.
  const stillHolds =
    now - noted <= LATEST_START_MS &&
    (status.observedGeneration === generation || (nextDrillAfter(spec, noted - 1) === noted && noted <= now));
  return stillHolds ? noted : nextDrillAfter(spec, now);
}

export type Ending = Pick<DrillResult, "result" | "message" | "snapshotTag" | "seconds">;

/** These say that the scratch cluster, or the drill's own setup, is at fault. */
const NOT_THE_SNAPSHOTS_FAULT = [
  ...["LoginRefused", "UnknownDatacenter", "OldDatabase", "NotEmpty", "NotListed", "NoCluster", "PartialSnapshot"],
  ...["OldManager", "OtherInstance", "NotAllowed", "UnknownSource", "WouldBePurged", "InvalidSpec"],
];

/** Undefined while the restore goes on. */
export function endingOf(restore: RestoreStatus, { keyspace, from }: DrillSpec): Ending | undefined {
  const { phase, reason = "", snapshotTag } = restore;
  if (phase === "Succeeded") {
    const seconds = secondsOf(restore);
    const message = `in ${formatInterval(seconds)}, ${restore.message}`;
    // A drill asks whether the data can be had back, and an older or a smaller snapshot does not show that.
    const says = (caveat: string) => restore.checks?.some((check) => check.startsWith(caveat));
    const lacksTables = !keyspace && !from.backup && says(LEFT_EMPTY);
    const advice = lacksTables ? "; if no backup is meant to hold those, leave them out with the drill's keyspace" : "";
    return restore.unfitNewer || says(INCOMPLETE) || lacksTables
      ? { result: "Failed", snapshotTag, message: `the latest data did not come back whole: ${message}${advice}` }
      : { result: "Succeeded", snapshotTag, seconds, message };
  }
  if (phase !== "Failed") return undefined;
  // How to go on with that restore is no advice for a drill.
  const [cause = ""] = (restore.message ?? "").split(/\. (?:Nothing was changed|The cluster is half restored)/);
  const isSetup =
    NOT_THE_SNAPSHOTS_FAULT.includes(reason) || (reason === "Refused" && /CQL|not accessible/.test(cause));
  return isSetup
    ? notHeld(cause)
    : { result: "Failed", snapshotTag, message: `the snapshot did not restore: ${cause}` };
}

export const notHeld = (cause: string): Ending => ({
  result: "NoCluster",
  message: `the drill could not be held: ${cause}`,
});

export function timedOut(restore: RestoreStatus | undefined, cause: string, timeout: string): Ending {
  if (!restore?.startedAt) return notHeld(`it had no cluster to restore into after ${timeout}; ${cause}`);
  const message = `the restore had not ended after ${timeout}; it was at ${restore.percent ?? 0}%, ${restore.message}`;
  return { result: "Failed", snapshotTag: restore.snapshotTag, message };
}

export function endedStatus(
  { status: { startedAt, history = [], lastSuccess }, generation }: Drill,
  ending: Ending,
  now: number,
): DrillStatus {
  const endedAt = formatTime(now);
  const result = { ...ending, message: clip(ending.message), startedAt: startedAt ?? endedAt, endedAt, generation };
  const isSuccess = result.result === "Succeeded";
  return {
    ...resultStatus(result),
    percent: isSuccess ? 100 : undefined,
    lastSuccess: isSuccess ? endedAt : lastSuccess,
    history: [result, ...history].slice(0, MOST_RESULTS),
  };
}

export const resultStatus = ({ result, message, snapshotTag, endedAt }: DrillResult): DrillStatus => ({
  phase: result === "Succeeded" ? "Succeeded" : "Failed",
  reason: result === "Succeeded" ? undefined : result === "Failed" ? "NotRestored" : result,
  ...{ message, snapshotTag, endedAt },
});

/** A rack that says how to label its volume claims does not pass the cluster's own labels on to them. */
export function scratchSpec(template: Mapping, name: string): Mapping {
  const { racks } = mappingAt(template, "datacenter");
  if (!Array.isArray(racks)) return template;
  const labelled = racks.map((rack) => {
    if (!isMapping(rack) || !isMapping(mappingAt(rack, "storage").metadata)) return rack;
    const labels = { ...mappingAt(rack, "storage", "metadata", "labels"), [SCRATCH_LABEL]: name };
    return {
      ...rack,
      storage: { ...mappingAt(rack, "storage"), metadata: { ...mappingAt(rack, "storage", "metadata"), labels } },
    };
  });
  return { ...template, datacenter: { ...mappingAt(template, "datacenter"), racks: labelled } };
}

/** What the Operator says of a cluster that is not up. */
export function operatorsWord(cluster: unknown): string | undefined {
  const { conditions } = mappingAt(cluster, "status");
  const saying = (type: string, status: string) =>
    [conditions]
      .flat()
      .filter(isMapping)
      .find((condition) => condition.type === type && condition.status === status)?.message;
  const message = saying("Degraded", "True") || saying("Progressing", "True") || saying("Available", "False");
  return message ? clip(`Scylla Operator says: ${message}`, 300) : undefined;
}
