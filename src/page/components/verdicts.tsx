import { type ClusterView, VERDICTS, type Verdict } from "../../api/shapes.ts";

export const MEANING: Record<Verdict, string> = {
  unprotected: "no recurring backup has a recent snapshot",
  error: "not in sync with the spec",
  overdue: "no success by its deadline",
  failed: "a run failed, and none has succeeded since",
  paused: "will not run",
  running: "a run is under way",
  pending: "has not succeeded yet, and still has time",
  ok: "the last due run succeeded",
  retired: "left the spec, and keeps its snapshots",
};

const RING = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13";

/** Each has its own outline, so none depends on colour. */
const ICONS: Record<Verdict, string> = {
  unprotected: "M8 1.5l5.5 2v4c0 3.2-2.2 5.6-5.5 7c-3.3-1.4-5.5-3.8-5.5-7v-4zM2 14L14 2",
  error: "M8 1.8l6.7 12H1.3zM8 6.5v3M8 11.6v.1",
  overdue: `${RING}M8 4.5V8l2.5 1.7`,
  failed: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  paused: "M5.5 3v10M10.5 3v10",
  running: "M4.5 2.5l9 5.5l-9 5.5z",
  pending: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  retired: "M2 3h12v3H2zM3 6v7h10V6M6.5 9h3",
  ok: "M2.5 8.5l3.7 3.7l7.3-8.2",
};

export const VerdictIcon = ({ verdict }: { verdict: Verdict }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={ICONS[verdict]} />
  </svg>
);

interface BadgeProps {
  verdict: Verdict;
  isOld: boolean;
  /** For what is not a verdict, and only borrows the look of one. */
  label?: string;
}

export const Badge = ({ verdict, isOld, label }: BadgeProps) => (
  <span class="badge" data-verdict={isOld ? "old" : verdict} title={label ? undefined : MEANING[verdict]}>
    <VerdictIcon verdict={verdict} />
    {`${isOld ? "was " : ""}${label ?? verdict}`}
  </span>
);

export const ClusterBadge = ({ cluster, isOld }: { cluster: ClusterView; isOld: boolean }) =>
  cluster.scratch ? (
    <Badge verdict="pending" label="scratch" isOld={false} />
  ) : (
    <Badge verdict={cluster.verdict} isOld={isOld} />
  );

export const worstFirst = <Item extends { verdict: Verdict }>(items: Item[]): Item[] =>
  items.toSorted((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
