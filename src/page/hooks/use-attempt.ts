import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { describeFailure } from "../failure.ts";

interface Outcome<Result> {
  isBusy?: boolean;
  result?: Result;
  error?: string;
}

/** A request that a dialog makes. `discard` forgets its outcome, even one that has yet to come. */
export function useAttempt<Result>() {
  const [outcome, setOutcome] = useState<Outcome<Result>>({});
  const latest = useRef(0);
  useLayoutEffect(() => () => void latest.current++, []);

  /** Resolves to the result, unless it failed, was discarded, or the dialog has gone. */
  async function start(request: () => Promise<Result>): Promise<Result | undefined> {
    const attempt = ++latest.current;
    setOutcome({ isBusy: true });
    const ended: Outcome<Result> = await request().then(
      (result) => ({ result }),
      (error) => ({ error: describeFailure(error) }),
    );
    if (attempt !== latest.current) return undefined;
    setOutcome(ended);
    return ended.result;
  }

  function discard(): void {
    latest.current++;
    setOutcome({});
  }
  return { ...outcome, start, discard };
}
