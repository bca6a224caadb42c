import { backupProgress, noBackup } from "./backup/progress.ts";
import { NOTHING_SCANNED } from "./backup/validation.ts";
import { failure, invalid, notFound, parseRequest, quote, within } from "./errors.ts";
import { NIL_UUID, parseUuid } from "./go/scalars.ts";
import { msOf, ZERO_TIME } from "./go/time.ts";
import { NO_REPAIR, repairProgress } from "./repair-progress.ts";
import { NO_RESTORE, restoreProgress } from "./restore/wire.ts";
import { isRunId, type Run, type Task, wireRun } from "./task.ts";
import type { Release } from "./version.ts";

const NO_RUN: Run = { id: NIL_UUID, status: "NEW", startedAt: msOf(ZERO_TIME) };
const BEFORE_ANY_RUN: Record<string, object> = {
  repair: NO_REPAIR,
  restore: NO_RESTORE,
  validate_backup: NOTHING_SCANNED,
};

function progressOf(task: Task, run: Run, now: number, release: Release) {
  if (run.backup) return backupProgress(run, run.backup, now, release);
  if (run.repair) return repairProgress(run, run.repair, now);
  if (run.restore) return restoreProgress(run, run.restore, now, release);
  if (run !== NO_RUN) return run.validation ?? null;
  return task.type === "backup" ? noBackup(release) : (BEFORE_ANY_RUN[task.type] ?? null);
}

/** How many runs back the selector points. Negative if it is no offset. */
function parseOffset(selector: string): number {
  if (selector === "latest") return 0;
  if (!selector.startsWith("~")) return -1;
  const digits = selector.slice(1);
  if (/^[+-]?\d+$/.test(digits)) return Number(digits);
  throw invalid(`parse run offset: strconv.ParseInt: parsing ${quote(digits)}: invalid syntax`);
}

function findRun({ runs }: Task, selector: string): Run {
  const offset = parseRequest(() => parseOffset(selector));
  if (offset === 0) return runs[0] ?? NO_RUN;
  const id = offset > 0 ? "" : parseRequest(() => within(`parse uuid ${selector}`, () => parseUuid(selector)));
  if (id && !isRunId(id)) throw failure(`run ${id}: not a timeuuid (potentially executed: false)`);
  const run = id ? runs.find((run) => run.id === id) : runs[offset];
  if (!run) throw notFound(`run ${id || `~${offset}`}`);
  return run;
}

/** The answer to `GET {task}/latest`, `{task}/~N` and `{task}/<run id>`. */
export function runProgress(task: Task, selector: string, now: number, release: Release) {
  const run = findRun(task, selector);
  return { run: wireRun(task, run), progress: progressOf(task, run, now, release) };
}
