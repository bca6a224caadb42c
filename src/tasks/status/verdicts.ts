/** Worst first. */
export const VERDICTS = ["error", "overdue", "failed", "paused", "running", "pending", "ok", "retired"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const worstVerdict = (verdicts: Verdict[]): Verdict =>
  VERDICTS.find((verdict) => verdict !== "retired" && verdicts.includes(verdict)) ?? "ok";

export const isTrouble = (verdict: Verdict): boolean => VERDICTS.indexOf(verdict) <= VERDICTS.indexOf("failed");
