const MAX_CALLERS = 10_000;

/** A token bucket for each caller. */
export class RateLimit {
  readonly #buckets = new Map<string, { tokens: number; at: number }>();

  constructor(
    readonly perSecond: number,
    readonly burst: number,
  ) {}

  /** False once the caller has used up their burst. */
  take(caller: string, now = performance.now()): boolean {
    const { tokens, at } = this.#buckets.get(caller) ?? { tokens: this.burst, at: now };
    const available = Math.min(this.burst, tokens + ((now - at) / 1000) * this.perSecond);
    // Set anew, so that the first key is always the caller who was seen longest ago.
    this.#buckets.delete(caller);
    this.#buckets.set(caller, { tokens: available >= 1 ? available - 1 : available, at: now });
    if (this.#buckets.size > MAX_CALLERS) this.#buckets.delete(this.#buckets.keys().next().value as string);
    return available >= 1;
  }
}
