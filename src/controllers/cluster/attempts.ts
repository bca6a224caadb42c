import { ManagerOutage, ManagerRefusal } from "../../manager/errors.ts";
import { fingerprint } from "../../shared/fingerprint.ts";
import { nextWait, type Wait } from "./backoff.ts";

/** Makes one sync's writes to Manager, holding back those that it refused lately: each makes every node do work. */
export class Attempts {
  #earlier: Record<string, Wait>;
  #current: Record<string, Wait> = {};
  readonly #tried = new Set<string>();

  constructor(earlier: Record<string, Wait> = {}) {
    this.#earlier = earlier;
  }

  /** Returns Manager's refusal, new or remembered. `request` must hold no secret: its hash goes to Redis. */
  async attempt(subject: string, request: unknown, write: () => Promise<void>): Promise<string | undefined> {
    const wait = this.#earlier[subject];
    if (wait && Date.now() < wait.until && wait.fingerprint === fingerprint(request)) {
      this.#current[subject] = wait;
      return wait.message;
    }
    try {
      await write();
      this.#tried.add(subject);
      delete this.#current[subject];
      return undefined;
    } catch (error) {
      if (!(error instanceof ManagerRefusal)) throw error;
      this.#current[subject] = nextWait(wait, fingerprint(request), error.message, Date.now());
      return this.#current[subject].message;
    }
  }

  /** For a write that Manager checks against a database which may be down, and that must not hold up what follows. */
  attemptOrGoOn(subject: string, request: unknown, write: () => Promise<void>): Promise<string | undefined> {
    return this.attempt(subject, request, () =>
      write().catch((error) => {
        throw error instanceof ManagerOutage ? new ManagerRefusal(error.message) : error;
      }),
    );
  }

  /** In this sync. */
  refusalOf(subject: string | undefined): string | undefined {
    return subject === undefined ? undefined : this.#current[subject]?.message;
  }

  isRefused(subject: string): boolean {
    return subject in this.#current;
  }

  hasFailed(subject: string): boolean {
    return this.isRefused(subject) || (subject in this.#earlier && !this.#tried.has(subject));
  }

  /** Lets every write be tried at once. Its count of attempts stays, so a write that still fails waits as long. */
  endWaits(): void {
    const entries = Object.entries(this.#earlier).map(([subject, wait]) => [subject, { ...wait, until: 0 }]);
    this.#earlier = Object.fromEntries(entries);
  }

  /** As `endWaits`, and also for the writes that were refused in this sync. */
  forgetRefusals(): void {
    this.#earlier = { ...this.#earlier, ...this.#current };
    this.#current = {};
    this.endWaits();
  }

  /** A sync that was cut short has not shown that the writes it did not reach are no longer needed. */
  remaining(wasCutShort: boolean): Record<string, Wait> {
    const unreached = Object.entries(this.#earlier).filter(([subject]) => wasCutShort && !this.#tried.has(subject));
    return { ...Object.fromEntries(unreached), ...this.#current };
  }

  get nextDue(): number {
    return Math.min(...Object.values(this.#current).map(({ until }) => until));
  }
}
