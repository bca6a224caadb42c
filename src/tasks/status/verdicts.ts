/** Worst first. Only a cluster is `unprotected`, and only a task `retired`. */
export const VERDICTS = [
  "unprotected",
  "overdue",
  "failed",
  "error",
  "paused",
  "running",
  "pending",
  "ok",
  "retired",
] as const;
export type Verdict = (typeof VERDICTS)[number];

export const isTrouble = (verdict: Verdict): boolean => VERDICTS.indexOf(verdict) <= VERDICTS.indexOf("error");

export const PROTECTION_STATES = ["protected", "unprotected", "unknown"] as const;

/** Whether the data could be got back. */
export interface Protection {
  state: (typeof PROTECTION_STATES)[number];
  /** Why it is not protected. */
  reasons: {
    reason:
      | "NoBackup"
      | "NoSuccessYet"
      | "Overdue"
      | "Paused"
      | "Waived"
      | "NotKnown"
      | "NotListed"
      | "Missing"
      | "Incomplete"
      | "Broken"
      | "HalfRestored";
    message: string;
  }[];
}

/** Worst first. `noCluster`: it could not be held, which says nothing of the snapshot. */
export const DRILL_STATES = ["failed", "overdue", "noCluster", "pending", "ok"] as const;
export type DrillState = (typeof DRILL_STATES)[number];
