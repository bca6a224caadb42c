import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Answer, useRequest } from "./use-request.ts";

const TICK_MS = 1000;
const SHORTEST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 20_000;
/** A costly answer is asked for less often, so that an open page takes a small share of the service's time. */
const PAUSE_PER_LOAD_TIME = 10;
const STALE_AFTER_MS = 45_000;

export interface Feed<Data> extends Answer<Data> {
  isStale: boolean;
  reload(): Promise<void>;
}

const isStale = ({ data, error, loadedAt }: Answer<unknown>): boolean =>
  error !== undefined || (data !== undefined && Date.now() - loadedAt > STALE_AFTER_MS);

/**
 * Asks at once and then every few seconds, and says whether the answer can still be believed.
 * `ask` must keep its identity between renders. `initial` is shown until the first answer comes.
 */
export function usePolling<Data>(ask: () => Promise<Data>, initial?: Answer<Data>): Feed<Data> {
  const { answer, load } = useRequest(ask, initial);
  const dueAt = useRef(0);
  const reload = useCallback(async () => {
    const askedAt = Date.now();
    dueAt.current = Infinity;
    if (!(await load())) return;
    const pause = (Date.now() - askedAt) * PAUSE_PER_LOAD_TIME;
    dueAt.current = Date.now() + Math.min(Math.max(pause, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
  }, [load]);

  useLayoutEffect(() => void reload(), [reload]);

  // A hidden tab asks for nothing, and is marked as not current until it has caught up.
  const [, setStaleAt] = useState(0);
  useTick(() => {
    if (isStale(answer)) setStaleAt(Date.now());
    if (!document.hidden && Date.now() >= dueAt.current) reload();
  });
  return { ...answer, isStale: isStale(answer), reload };
}

/** Every second, and when the tab is hidden or shown. */
function useTick(onTick: () => void): void {
  const latest = useRef(onTick);
  latest.current = onTick;
  useLayoutEffect(() => {
    const tick = () => latest.current();
    const timer = setInterval(tick, TICK_MS);
    document.addEventListener("visibilitychange", tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", tick);
    };
  }, []);
}
