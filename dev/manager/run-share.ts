import { formatMs } from "./go/time.ts";
import type { Run } from "./task.ts";

export const SLOW_RUN_MS = 60_000;
/** Where a run stays that outlasts a slow one. */
const NEARLY_DONE = 0.99;

export const NO_TIMES = { started_at: null, completed_at: null };

export const elapsed = ({ startedAt, endedAt }: Run, now: number) => Math.max(0, (endedAt ?? now) - startedAt);

export const shareDone = (run: Run, now: number) =>
  run.status === "DONE" ? 1 : Math.min(elapsed(run, now) / SLOW_RUN_MS, NEARLY_DONE);

export const times = ({ startedAt, endedAt }: Run, complete: boolean) => ({
  started_at: formatMs(startedAt),
  completed_at: complete && endedAt !== undefined ? formatMs(endedAt) : null,
});
