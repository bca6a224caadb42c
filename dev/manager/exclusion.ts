import { failure } from "./errors.ts";
import type { Release } from "./version.ts";

const RESTORES = ["restore", "1_1_restore"];
const LOCKING = [...RESTORES, "backup", "repair", "tablet_repair"];
const BUSY = "another task is running";

/** Fails a run that may not start beside the `running` types of its cluster. Nothing ever waits. */
export function checkExclusion(type: string, running: string[], release: Release): void {
  if (!LOCKING.includes(type)) return;
  const others = running.filter((other) => LOCKING.includes(other));
  if (release.restoreExcludes && others.length > 0) {
    if (RESTORES.includes(type)) throw failure(`run exclusive task ${type}: ${BUSY}`);
    if (others.some((other) => RESTORES.includes(other))) throw failure(`exclusive task (${type}) is running: ${BUSY}`);
  }
  if (others.includes(type)) throw failure(BUSY);
}
