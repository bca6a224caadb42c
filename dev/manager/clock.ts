export interface Clock {
  now(): number;
  /** Calls `action` in `ms`, unless the returned function is called first. */
  after(ms: number, action: () => void): () => void;
}

const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, action) {
    const due = Date.now() + ms;
    // A timeout can fire a millisecond early, and cannot span more than 24 days.
    const arm = (wait: number) => setTimeout(wake, Math.min(wait, LONGEST_TIMEOUT)).unref();
    const wake = () => {
      const left = due - Date.now();
      if (left > 0) timer = arm(left);
      else action();
    };
    let timer = arm(ms);
    return () => clearTimeout(timer);
  },
};

export const sleep = (clock: Clock, ms: number) => new Promise<void>((resolve) => clock.after(ms, resolve));

/** Stands still until told to move, so that a test can cross hours without waiting. */
export class ManualClock implements Clock {
  private readonly timers = new Set<{ due: number; action: () => void }>();

  constructor(private time: number) {}

  now(): number {
    return this.time;
  }

  after(ms: number, action: () => void): () => void {
    const timer = { due: this.time + ms, action };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  advance(ms: number): void {
    const end = this.time + ms;
    for (;;) {
      const [next] = [...this.timers].filter(({ due }) => due <= end).sort((a, b) => a.due - b.due);
      if (!next) break;
      this.timers.delete(next);
      this.time = Math.max(this.time, next.due);
      next.action();
    }
    this.time = end;
  }
}
