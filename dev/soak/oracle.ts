import type { Purge, Simulator, Snapshot, TaskListItem } from "../manager/simulator.ts";
import { isIdle, lineageOf, type SoakCluster } from "./cluster.ts";

export const DAY_MS = 86_400_000;
/** What Manager gives to the snapshots of a deleted backup. */
const DAYS_AFTER_DELETION = 30;

/** The rule of docs/snapshots.md, from what users did and what the buckets hold. It knows nothing of the service. */
export class Oracle {
  /** Which edit of which backup took each snapshot. */
  readonly #origins = new Map<string, { lineage: number; stamp: number }>();
  #agedMs = 0;

  constructor(private readonly manager: Simulator) {}

  get snapshotsTaken(): number {
    return this.#origins.size;
  }

  age(days: number): void {
    this.manager.ageSnapshots(days * DAY_MS);
    this.#agedMs += days * DAY_MS;
  }

  /** Of several entries for one task in `tasks`, the first counts. */
  noteNewSnapshots({ key }: SoakCluster, tasks: TaskListItem[]): void {
    for (const snapshot of this.manager.snapshots(key)) {
      if (this.#origins.has(this.#idOf(snapshot))) continue;
      const { cron, num_retries = 0 } =
        tasks.find((task) => task.id === snapshot.taskId && !isIdle(task))?.schedule ?? {};
      this.#origins.set(this.#idOf(snapshot), { lineage: lineageOf(cron), stamp: num_retries });
    }
  }

  /** Why the snapshot should have been kept, if it should. */
  objectionTo({ snapshot, at, rule }: Purge, { key, consents, givenUp, keepDays }: SoakCluster): string | undefined {
    const { taskId, taskName, database, takenAt, retention } = snapshot;
    const days = Math.floor((at - takenAt) / DAY_MS);
    const purged = `a snapshot of ${taskName} (${taskId}) was purged by ${JSON.stringify(rule)} at ${Math.round(performance.now())} ms`;
    const owedDays = keepDays.get(taskName.replace(/-\w+$/, ""));
    if (owedDays) return days < owedDays ? `${purged}, ${days} days old where keepDays was ${owedDays}` : undefined;
    if (givenUp.has(taskId) && days >= DAYS_AFTER_DELETION) return undefined;

    const origin = this.#origins.get(this.#idOf(snapshot));
    const agreed = consents.filter(({ lineage, stamp }) => lineage === origin?.lineage && stamp >= origin.stamp);
    const owed = Math.min(retention.count, ...agreed.map(({ count }) => count));
    const newer = this.manager
      .snapshots(key)
      .filter((other) => other.taskId === taskId && other.database === database && other.takenAt > takenAt).length;
    if (newer >= owed) return undefined;
    return `${purged}, ${days} days old, with ${newer} newer ones of database ${database} where ${owed} were to be kept`;
  }

  /** Tags move with the snapshots' age. */
  #idOf({ taskId, takenAt }: Snapshot): string {
    return `${taskId} ${takenAt + this.#agedMs}`;
  }
}
