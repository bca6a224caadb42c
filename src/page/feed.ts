import { messageOf } from "../shared/log.ts";

const SHORTEST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 20_000;
/** A costly answer is asked for less often, so that an open page takes a small share of the service's time. */
const PAUSE_PER_LOAD_TIME = 10;
const STALE_AFTER_MS = 45_000;

/** The latest answer to one question, and whether it can still be believed. */
export class Feed<Data> {
  data?: Data;
  error?: string;
  /** When `data` was asked for, on the browser's clock. */
  loadedAt = 0;
  #dueAt = 0;
  #latestLoad = 0;

  constructor(
    private readonly ask: () => Promise<Data>,
    private readonly onChange: () => void,
  ) {}

  get isStale(): boolean {
    return this.error !== undefined || (this.data !== undefined && Date.now() - this.loadedAt > STALE_AFTER_MS);
  }

  loadIfDue(): void {
    if (Date.now() >= this.#dueAt) this.load();
  }

  async load(): Promise<void> {
    const [load, askedAt] = [++this.#latestLoad, Date.now()];
    this.#dueAt = Infinity;
    const outcome = await this.ask().then(
      (data) => ({ data, error: undefined, loadedAt: askedAt }),
      (error) => ({ error: messageOf(error) }),
    );
    // An answer from before an act must not replace the one after it.
    if (load !== this.#latestLoad) return;
    Object.assign(this, outcome);
    const pause = (Date.now() - askedAt) * PAUSE_PER_LOAD_TIME;
    this.#dueAt = Date.now() + Math.min(Math.max(pause, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    this.onChange();
  }
}
