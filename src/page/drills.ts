import { keyOf, type ProofView, type Verdict } from "../api/shapes.ts";

type Drill = NonNullable<ProofView["drill"]>;

export const DRILL_LOOKS: Record<Drill["state"], { label: string; verdict: Verdict }> = {
  failed: { label: "failed", verdict: "failed" },
  overdue: { label: "overdue", verdict: "overdue" },
  noCluster: { label: "not held", verdict: "error" },
  pending: { label: "pending", verdict: "pending" },
  ok: { label: "passed", verdict: "ok" },
};

export const describeDrill = (drill: Drill): string =>
  `drill ${keyOf(drill)} ${DRILL_LOOKS[drill.state].label}: ${drill.message}`;
