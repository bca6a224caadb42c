import type { Pin } from "../plan/pins.ts";
import type { Notice, Report } from "./report.ts";

const nameOf = (key: string) => key.split("/")[1];

/** What unfinished restores mean for a cluster. */
export function restoreNotices({
  restore,
  pins = [],
  observeOnly,
}: Pick<Report, "restore" | "pins" | "observeOnly">): Notice[] {
  const notices: Notice[] = [];
  if (restore?.isStranded) {
    const backups = observeOnly
      ? "Scylla Operator syncs its backups, so they go on purging older snapshots"
      : "its backups keep every snapshot";
    const remedy = `raise that object's attempt to go on, or give it up with \`scylla-task-sync restore abandon ${nameOf(restore.key)}\``;
    const message = `half restored: the ScyllaRestore ${restore.key} has stopped, and views may be missing; ${backups}; ${remedy}`;
    notices.push({ reason: "HalfRestored", message });
  } else if (restore) {
    notices.push({
      reason: "Restoring",
      message: `the ScyllaRestore ${restore.key} is under way, and other tasks wait for it`,
    });
  }
  const others = pins.flatMap((pin: Pin) => (pin.restore === restore?.key ? [] : pin.restore));
  if (others.length && !observeOnly) {
    const message = `its backups keep every snapshot until the ScyllaRestore ${others.join(" and ")} has succeeded or is abandoned`;
    notices.push({ reason: "Pinned", message });
  }
  return notices;
}
