import type { PerCluster } from "../nodes.ts";
import { type Load, RESTORE_STAGES, type RestoreStage, type SchemaLoad } from "../restore/work.ts";
import { BucketControls } from "./buckets.ts";
import { checkOneOf, copy } from "./server.ts";

/** The pace and the fate of restores, and what they have loaded. */
export abstract class RestoreControls extends BucketControls {
  /** Keeps the cluster's restores at the stage, until it is called with another or none. */
  holdRestore(nameOrId: string, stage: RestoreStage | undefined): void {
    this.setStage(this.conditions.restoreHolds, nameOrId, stage);
  }

  /** Fails each run that reaches the stage, until it is called with another or none. A hold there comes first. */
  failRestore(nameOrId: string, stage: RestoreStage | undefined): void {
    this.setStage(this.conditions.restoreFailures, nameOrId, stage);
  }

  /** About how long a restore takes from start to end. With 0 it ends at once. */
  setRestoreDuration(ms: number, nameOrId?: string): void {
    if (!(Number.isFinite(ms) && ms >= 0)) throw new Error(`${ms} is not a number of milliseconds, 0 or more`);
    this.conditions.restoreDurations.set(ms, nameOrId && this.nameOf(nameOrId));
  }

  /** One entry for each time that a table was loaded in full, oldest first. A table that the snapshot holds empty has none. */
  loads(nameOrId?: string): Load[] {
    return this.into(this.conditions.loads, nameOrId);
  }

  /** One entry for each schema restore that succeeded, oldest first. */
  schemaLoads(nameOrId?: string): SchemaLoad[] {
    return this.into(this.conditions.schemaLoads, nameOrId);
  }

  private into<T extends SchemaLoad>(loads: T[], nameOrId: string | undefined): T[] {
    const name = nameOrId && this.nameOf(nameOrId);
    return copy(loads.filter(({ cluster }) => name === undefined || cluster === name));
  }

  private setStage(
    stages: PerCluster<RestoreStage | undefined>,
    nameOrId: string,
    stage: RestoreStage | undefined,
  ): void {
    if (stage !== undefined) checkOneOf("stage", stage, RESTORE_STAGES);
    stages.set(stage, this.nameOf(nameOrId));
    this.backend.manager.releaseHeldRuns();
  }

  private nameOf(nameOrId: string): string {
    return this.backend.manager.matching(nameOrId)[0]?.cluster.name ?? nameOrId;
  }
}
