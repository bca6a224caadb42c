import type { Drill } from "../../resources/drill.ts";
import { keyOf } from "../../resources/names.ts";
import { LEFT_EMPTY, type Restore } from "../../resources/restore.ts";
import { formatTime, MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { durationOf, nextDrillAfter, readDrillSpec } from "../desired/drill-spec.ts";
import type { DrillState } from "./verdicts.ts";
import { DRILL_STATES } from "./verdicts.ts";

/** A drill as its source cluster shows it. Its state follows from this and the clock. */
export interface DrillReport {
  key: string;
  state: Exclude<DrillState, "overdue">;
  message: string;
  /** By then its next run must have a result. */
  deadline?: number;
}

/** For the service to notice that a run is over, and to say so. */
const GRACE_MS = 10 * MINUTE_MS;

const STATE_OF = { Succeeded: "ok", Failed: "failed", NoCluster: "noCluster" } as const;

/** `createdAt` is the source's. */
export function reportDrill(drill: Drill, createdAt = 0): DrillReport {
  const { phase, message = "", history: [last] = [] } = drill.status;
  const key = keyOf(drill);
  const { spec } = readDrillSpec(drill.spec);
  // One that can no longer run must not go on showing its last success.
  if (!spec || (phase === "Failed" && message !== last?.message && last?.result !== "Failed"))
    return { key, state: "noCluster", message: message || "its spec is not valid" };
  const since = last ? Date.parse(last.endedAt) : drill.createdAt;
  const due = spec.cron ? nextDrillAfter(spec, since) : last ? undefined : since;
  const deadline = due === undefined || spec.suspend ? undefined : due + durationOf(spec, "timeout") + GRACE_MS;
  if (last?.result === "Succeeded" && since < createdAt)
    return { key, state: "pending", message: "it has not run since the ScyllaCluster was made again", deadline };
  return {
    key,
    state: last ? STATE_OF[last.result] : "pending",
    message: last?.message ?? "it has not run yet",
    deadline,
  };
}

/** The worst of them. */
export function judgeDrills(
  drills: DrillReport[] = [],
  now: number,
): (Omit<DrillReport, "state"> & { state: DrillState }) | undefined {
  const judged = drills.map((drill) =>
    drill.state !== "failed" && now > (drill.deadline ?? Infinity)
      ? {
          ...drill,
          state: "overdue" as const,
          message: `a run should have ended by ${formatTime(drill.deadline ?? 0)}`,
        }
      : drill,
  );
  return judged.sort((a, b) => DRILL_STATES.indexOf(a.state) - DRILL_STATES.indexOf(b.state))[0];
}

export interface Restored {
  at: number;
  seconds: number;
}

/** The last time that one of the cluster's snapshots was restored, by a drill or whole in earnest. `known` outlasts a deleted object. */
export function lastRestored(drills: Drill[], restores: Restore[], known?: Restored): Restored | undefined {
  const ofDrills = drills.flatMap(({ status }) => {
    const success = status.history?.find(({ result }) => result === "Succeeded");
    return success ? { at: Date.parse(success.endedAt), seconds: success.seconds ?? 0 } : [];
  });
  const inEarnest = restores.flatMap(({ spec, status }) =>
    status.phase === "Succeeded" && spec.into !== "ExistingTables" && !status.message?.includes(LEFT_EMPTY)
      ? { at: Date.parse(status.endedAt ?? ""), seconds: secondsOf(status) }
      : [],
  );
  return [...ofDrills, ...inEarnest, ...(known ? [known] : [])].sort((a, b) => b.at - a.at)[0];
}

export const secondsOf = ({ startedAt, endedAt = "" }: Restore["status"]): number =>
  Math.max(1, Math.round((Date.parse(endedAt) - Date.parse(startedAt ?? endedAt)) / SECOND_MS));
