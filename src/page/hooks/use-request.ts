import { useCallback, useRef, useState } from "preact/hooks";
import { describeFailure, isForbidden } from "../failure.ts";

export interface Answer<Data> {
  /** From the last request that succeeded, unless one has been forbidden since. */
  data?: Data;
  error?: string;
  isForbidden?: boolean;
  /** When `data` was asked for, on the browser's clock. */
  loadedAt: number;
}

/** The latest answer to one question, which `load` asks. `ask` must keep its identity between renders. */
export function useRequest<Data>(ask: () => Promise<Data>, initial: Answer<Data> = { loadedAt: 0 }) {
  const [answer, setAnswer] = useState(initial);
  const latestLoad = useRef(0);

  /** Resolves to false if a later load has overtaken this one. */
  const load = useCallback(async (): Promise<boolean> => {
    const [thisLoad, askedAt] = [++latestLoad.current, Date.now()];
    const outcome = await ask().then(
      (data) => ({ data, error: undefined, isForbidden: false, loadedAt: askedAt }),
      (error) => ({ error: describeFailure(error), ...(isForbidden(error) && { data: undefined, isForbidden: true }) }),
    );
    // An answer from before an act must not replace the one after it.
    if (thisLoad !== latestLoad.current) return false;
    setAnswer((before) => ({ ...before, ...outcome }));
    return true;
  }, [ask]);
  return { answer, load };
}
