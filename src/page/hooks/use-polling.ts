import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Answer, useRequest } from "./use-request.ts";

const TICK_MS = 1000;
const USUAL_PACE = { shortestMs: 5000, longestMs: 20_000 };
/** A costly answer is asked for less often, so that an open page takes a small share of the service's time. */
const PAUSE_PER_LOAD_TIME = 10;
const HURRIED_PAUSE_PER_LOAD_TIME = 3;
const STALE_AFTER_MS = 45_000;

export interface Feed<Data> extends Answer<Data> {
  isStale: boolean;
  reload(): Promise<void>;
  /** Asks again as soon as the cost of the last answer allows. */
  hurry(): void;
}

interface PollingOptions<Data> {
  /** Shown until the first answer comes. */
  initial?: Answer<Data>;
  /** The bounds of the pause between two requests. */
  pace?: typeof USUAL_PACE;
}

const isStale = ({ data, error, loadedAt }: Answer<unknown>): boolean =>
  error !== undefined || (data !== undefined && Date.now() - loadedAt > STALE_AFTER_MS);

/**
 * Asks at once and then every few seconds, and says whether the answer can still be believed.
 * `ask` must keep its identity between renders.
 */
export function usePolling<Data>(
  ask: () => Promise<Data>,
  { initial, pace = USUAL_PACE }: PollingOptions<Data> = {},
): Feed<Data> {
  const { answer, load } = useRequest(ask, initial);
  const next = useRef({ soonest: 0, usual: 0, isHurried: false });
  const reload = useCallback(async () => {
    const askedAt = Date.now();
    next.current = { soonest: Infinity, usual: Infinity, isHurried: false };
    if (!(await load())) return;
    const loadTime = Date.now() - askedAt;
    next.current.usual =
      Date.now() + Math.min(Math.max(loadTime * PAUSE_PER_LOAD_TIME, pace.shortestMs), pace.longestMs);
    next.current.soonest = Math.min(Date.now() + loadTime * HURRIED_PAUSE_PER_LOAD_TIME, next.current.usual);
  }, [load, pace]);
  const hurry = useCallback(() => {
    next.current.isHurried = true;
  }, []);

  useLayoutEffect(() => void reload(), [reload]);

  // A hidden tab asks for nothing, and is marked as not current until it has caught up.
  const [, setStaleAt] = useState(0);
  useTick(() => {
    if (isStale(answer)) setStaleAt(Date.now());
    const { soonest, usual, isHurried } = next.current;
    if (!document.hidden && Date.now() >= (isHurried ? soonest : usual)) reload();
  });
  return { ...answer, isStale: isStale(answer), reload, hurry };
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
