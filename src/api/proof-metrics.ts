import type { Drill } from "../resources/drill.ts";
import { keyOf } from "../resources/names.ts";
import type { Labels } from "../tasks/model.ts";
import { judgeDrills } from "../tasks/status/drills.ts";
import { proofOf } from "../tasks/status/proof.ts";
import type { Report } from "../tasks/status/report.ts";
import type { Gauges } from "./gauges.ts";

/** What shows that a cluster's snapshots restore. One that has no such proof has none of these series. */
export function setProof(gauges: Gauges, report: Report, labels: Labels, now: number): void {
  const { listedAt, validatedAt, restoredAt, restoreSeconds } = proofOf(report);
  const time = (name: string, help: string, at: number | undefined) =>
    gauges.setTime(`cluster_last_${name}_timestamp_seconds`, help, at, labels);
  time("listed", "When a listing last showed a sound snapshot in the bucket.", listedAt);
  time("validated", "When a validation last found every file.", validatedAt);
  time("restored", "When one of its snapshots was last restored, by a drill or in earnest.", restoredAt);
  if (restoreSeconds !== undefined)
    gauges.set("cluster_last_restore_duration_seconds", "How long that restore took.", restoreSeconds, labels);

  const worst = judgeDrills(report.drills, now);
  if (worst)
    gauges.set("cluster_drill", "1, for the state of the cluster's worst drill.", 1, {
      ...labels,
      drill: worst.key,
      state: worst.state,
    });
}

/** A drill whose source has gone, or has withdrawn its leave, shows on no cluster, and would fail unnoticed. */
export function setDetachedDrills(gauges: Gauges, drills: Iterable<Drill>, shown: ReadonlySet<string>): void {
  for (const drill of drills) {
    const { namespace, spec, status } = drill;
    if (
      spec.cron &&
      !spec.suspend &&
      status.phase === "Failed" &&
      status.reason !== "NotRestored" &&
      !shown.has(keyOf(drill))
    )
      gauges.set("drill_detached", "1, for a scheduled drill that cannot be held, and that no cluster shows.", 1, {
        cluster_namespace: namespace,
        drill: keyOf(drill),
      });
  }
}
