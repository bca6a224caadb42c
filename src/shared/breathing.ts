import { setImmediate } from "node:timers/promises";

const LONGEST_STRETCH_MS = 10;

/** As `map`, but lets the event loop turn while it works. */
export async function mapBreathing<Item, Result>(
  items: Iterable<Item>,
  map: (item: Item) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  let since = performance.now();
  for (const item of items) {
    results.push(map(item));
    if (performance.now() - since < LONGEST_STRETCH_MS) continue;
    await setImmediate();
    since = performance.now();
  }
  return results;
}

/** Runs one step. If it was long, the event loop turns before whatever follows it. */
export const thenBreathe = async <Result>(step: () => Result): Promise<Result> =>
  (await mapBreathing([step], (run) => run()))[0] as Result;
