import type { Release } from "./version.ts";

const SECOND_MS = 1000;
const TAGS_REMEMBERED = 100_000;

export const wholeSecond = (ms: number) => Math.floor(ms / SECOND_MS) * SECOND_MS;

export const tagAt = (ms: number) => `sm_${new Date(ms).toISOString().slice(0, 19).replace(/\D/g, "")}UTC`;

export const isTag = (text: string) => /^sm_\d{14}UTC$/.test(text);

/**
 * Hands out the instants that snapshot tags name. Manager waits for a free second. Runs here cannot wait, so in a burst
 * their tags get ahead of the clock.
 */
export class Tags {
  private taken = new Set<number>();
  private newest = Number.NEGATIVE_INFINITY;

  /** For a run that starts now. */
  next(now: number, release: Release): number {
    if (!release.distinctTags) return wholeSecond(now);
    this.newest = this.past(Math.max(now, this.newest + SECOND_MS), release);
    return this.newest;
  }

  /** For a run that is added to the history. */
  past(startedAt: number, release: Release): number {
    let instant = wholeSecond(startedAt);
    if (!release.distinctTags) return instant;
    while (this.taken.has(instant)) instant += SECOND_MS;
    if (this.taken.size >= TAGS_REMEMBERED) this.taken.clear();
    this.taken.add(instant);
    return instant;
  }

  age(ms: number): void {
    this.taken = new Set([...this.taken].map((instant) => wholeSecond(instant - ms)));
    this.newest = wholeSecond(this.newest - ms);
  }
}
