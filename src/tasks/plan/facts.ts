import { ownsSnapshots } from "../../resources/task-types.ts";
import { isAtLeast } from "../../values/version.ts";
import type { DatabaseStatus, HeldTask, Listing } from "../model.ts";
import { bucketsOf, hasRun } from "../model.ts";

export type Question =
  { about: "version" } | { about: "hosts" } | { about: "bucket"; bucket: string } | { about: "task"; id: string };

/**
 * What only a further call to Manager can tell. A plan takes the safe side of whatever it does not know, and leaves a
 * question here. Once those are answered, the plan is made again.
 */
export class Facts {
  version: string | undefined;
  database: DatabaseStatus | undefined;
  readonly listings = new Map<string, Listing>();
  /** By task id. False for an id that Manager has never heard of. */
  readonly deletions = new Map<string, boolean>();
  readonly #questions = new Map<string, Question>();

  /** Before 3.11, Manager purges a disabled backup's snapshots at 30 days, whatever its retention. */
  keepsDisabledRetention(): boolean {
    return this.#isAtLeast(3, 11, 0);
  }

  forgetsTimezone(): boolean {
    return this.#isAtLeast(3, 5, 1) && !this.#isAtLeast(3, 8, 1);
  }

  #isAtLeast(...version: [number, number, number]): boolean {
    if (this.version === undefined) this.#ask({ about: "version" });
    return isAtLeast(this.version ?? "", ...version) === true;
  }

  askForHosts(): void {
    if (!this.database) this.#ask({ about: "hosts" });
  }

  listing(bucket: string): Listing {
    const listing = this.listings.get(bucket);
    if (!listing) this.#ask({ about: "bucket", bucket });
    return listing ?? { failure: "it was not listed", isInaccessible: true };
  }

  wasDeleted(id: string): boolean {
    if (!this.deletions.has(id)) this.#ask({ about: "task", id });
    return this.deletions.get(id) === true;
  }

  /** In doubt, it has. A run can fail after it has stored its snapshot, so only the bucket can say that it has none. */
  hasSnapshots(task: HeldTask): boolean {
    if (!ownsSnapshots(task)) return false;
    if (task.runs.lastSuccess !== undefined) return true;
    return bucketsOf(task.properties).some(
      (bucket) => this.listing(bucket).snapshots?.some(({ taskId }) => taskId === task.id) ?? hasRun(task),
    );
  }

  takeQuestions(): Question[] {
    const questions = [...this.#questions.values()];
    this.#questions.clear();
    return questions;
  }

  #ask(question: Question): void {
    this.#questions.set(JSON.stringify(question), question);
  }
}
