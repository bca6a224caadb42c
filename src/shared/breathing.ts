import { setImmediate } from "node:timers/promises";

const LONGEST_STRETCH_MS = 10;

/** Work that yields wherever it may be interrupted. */
export type Piecewise<Result> = Generator<void, Result>;

export function inOneGo<Result>(work: Piecewise<Result>): Result {
  for (;;) {
    const piece = work.next();
    if (piece.done) return piece.value;
  }
}

/** Lets the event loop turn after each long stretch, the last one too. */
export async function breathing<Result>(work: Piecewise<Result>): Promise<Result> {
  for (let since = performance.now(); ; ) {
    const piece = work.next();
    if (performance.now() - since >= LONGEST_STRETCH_MS) {
      await setImmediate();
      since = performance.now();
    }
    if (piece.done) return piece.value;
  }
}

export function* mapPiecewise<Item, Result>(items: Iterable<Item>, map: (item: Item) => Result): Piecewise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(map(item));
    yield;
  }
  return results;
}

/** Runs one step. If it was long, the event loop turns before whatever follows it. */
export const thenBreathe = async <Result>(step: () => Result): Promise<Result> =>
  (await breathing(mapPiecewise([step], (run) => run())))[0] as Result;
