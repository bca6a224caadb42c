import type { ClusterView } from "../../../../api/shapes.ts";
import { VerdictIcon } from "../../../components/verdicts.tsx";
import { Button } from "../../../components/widgets.tsx";
import type { Jobs } from "./use-jobs.ts";
import type { RestoreActs } from "./use-restore-acts.ts";

interface HalfRestoredProps {
  cluster: ClusterView;
  jobs: Jobs | undefined;
  acts: RestoreActs;
}

export function HalfRestored({ cluster: { restore, observeOnly }, jobs, acts }: HalfRestoredProps) {
  if (!restore?.halfRestored) return null;
  const { name } = restore;
  const isDeleted = jobs?.restores.items.every((job) => job.name !== name);
  return (
    <section class="callout protection half-restored trouble" aria-label="Half restored">
      <h2>
        <VerdictIcon verdict="error" />
        Half restored
      </h2>
      <p>
        {`The restore "${name}" has stopped, so data and views may be missing. `}
        {observeOnly
          ? "The Operator syncs this cluster's backups, so they go on purging older snapshots. "
          : "Backups keep every snapshot meanwhile. "}
        {isDeleted
          ? "Its ScyllaRestore was deleted: apply it again to go on, or abandon it."
          : "Continue or abandon it below."}
      </p>
      {isDeleted && (
        <Button
          label="Abandon"
          subject={`restore "${name}"`}
          whyOff={acts.whyNotAbandon}
          onPress={() => acts.onAbandon(name)}
        />
      )}
    </section>
  );
}
