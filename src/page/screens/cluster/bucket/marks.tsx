import type { SnapshotView, Verdict } from "../../../../api/shapes.ts";

interface Mark {
  label: string;
  look: Verdict;
  meaning: string;
  isOn(snapshot: SnapshotView): boolean;
}

const MARKS: Mark[] = [
  {
    label: "broken",
    look: "failed",
    meaning: "A validation found files missing, so it cannot be restored.",
    isOn: ({ broken }) => broken,
  },
  {
    label: "incomplete",
    look: "failed",
    meaning: "It lacks a node, so some data may be missing.",
    isOn: ({ complete }) => complete === false,
  },
  {
    label: "half restored",
    look: "overdue",
    meaning: "It was taken while the cluster was half restored.",
    isOn: ({ halfRestored }) => halfRestored,
  },
  {
    label: "no schema",
    look: "overdue",
    meaning: "It can only be loaded into tables that exist.",
    isOn: ({ hasSchema }) => !hasSchema,
  },
  {
    label: "earlier database",
    look: "paused",
    meaning: "It is of a database, or under an id, that the cluster no longer has.",
    isOn: ({ earlier }) => earlier,
  },
  {
    label: "pinned",
    look: "running",
    meaning: "It is kept until a restore has succeeded or is abandoned.",
    isOn: ({ pinned }) => pinned,
  },
];

export const marksOf = (snapshot: SnapshotView): Mark[] => MARKS.filter(({ isOn }) => isOn(snapshot));

export const MarkBadge = ({ mark: { label, look, meaning } }: { mark: Mark }) => (
  <span class="badge" data-verdict={look} title={meaning}>
    {label}
  </span>
);
