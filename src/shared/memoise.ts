/** Remembers up to `limit` results of a pure function, forgetting the oldest first. A call that throws is not kept. */
export function memoise<Key, Result extends NonNullable<unknown>>(
  limit: number,
  compute: (key: Key) => Result,
): (key: Key) => Result {
  const results = new Map<Key, Result>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) {
      result = compute(key);
      if (results.size >= limit) results.delete(results.keys().next().value as Key);
      results.set(key, result);
    }
    return result;
  };
}
