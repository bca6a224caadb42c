/** How slow a kind of call must be, against its best of late, to count as a sign of load. */
const SLOW_FACTOR = 2;
const SLOW_MARGIN_MS = 25;
/** A lasting change becomes the new normal over about this long. */
const BASELINE_MEMORY_MS = 5 * 60_000;
const SHORTEST_STEP_MS = 50;
/** A hung cluster keeps its sync running and lowers the limit too. Eight of them must leave room for the others. */
const LOWEST_LIMIT = 10;

interface Latency {
  recent: number;
  baseline: number;
  at: number;
}

/** How many syncs may run at once: it falls by a share when Manager slows down or fails, and climbs back by steps. */
export class Throttle {
  #limit: number;
  #holdUntil = 0;
  readonly #floor: number;
  readonly #latencies = new Map<string, Latency>();

  constructor(readonly max: number) {
    this.#limit = max;
    this.#floor = Math.max(Math.ceil(max / 8), Math.min(max, LOWEST_LIMIT));
  }

  get limit(): number {
    return Math.floor(this.#limit);
  }

  noteFailure(now: number): void {
    this.#lower(now, SHORTEST_STEP_MS);
  }

  noteSuccess(kind: string, milliseconds: number, now: number): void {
    const latency = this.#latencies.get(kind) ?? { recent: milliseconds, baseline: milliseconds, at: now };
    this.#latencies.set(kind, latency);
    latency.recent += (milliseconds - latency.recent) / 8;
    const drift = (latency.recent - latency.baseline) * Math.min(1, (now - latency.at) / BASELINE_MEMORY_MS);
    latency.baseline = Math.min(latency.recent, latency.baseline + drift);
    latency.at = now;

    // Calls that were under way at a fall are as slow as before, so the next fall waits for them.
    if (latency.recent > latency.baseline * SLOW_FACTOR + SLOW_MARGIN_MS) this.#lower(now, latency.recent);
    else if (now >= this.#holdUntil) this.#limit = Math.min(this.max, this.#limit + 0.25);
  }

  #lower(now: number, holdMs: number): void {
    if (now < this.#holdUntil) return;
    this.#limit = Math.max(this.#floor, this.#limit / 2);
    this.#holdUntil = now + Math.max(holdMs, SHORTEST_STEP_MS);
  }
}
