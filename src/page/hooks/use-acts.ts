import { useState } from "preact/hooks";
import { type Toast, useToast } from "../components/toasts.tsx";
import { describeFailure } from "../failure.ts";

/** Runs the requests of buttons, and tells how each went. `isActing` lasts until `refresh` has ended. */
export function useActs(refresh: () => Promise<void>) {
  const [isActing, setIsActing] = useState(false);
  const showToast = useToast();

  /** A request that only prepares a question has no outcome to tell, and changes nothing. */
  async function act(label: string, request: () => Promise<Toast | undefined>): Promise<void> {
    setIsActing(true);
    showToast({ kind: "busy", message: `${label}…` });
    const outcome = await request().catch(
      (error): Toast => ({ kind: "trouble", message: `${label} failed: ${describeFailure(error)}` }),
    );
    showToast(outcome);
    if (outcome) await refresh();
    setIsActing(false);
  }
  return { isActing, act };
}
