import { useState } from "preact/hooks";
import type { Question } from "../components/confirm-dialog.tsx";
import { type Toast, useToast } from "../components/toasts.tsx";
import { describeFailure } from "../failure.ts";

export type Acts = ReturnType<typeof useActs>;

/**
 * Runs the requests of buttons, and tells how each went. `isActing` lasts until `refresh` has ended.
 * `question` is what the user is being asked to confirm.
 */
export function useActs(refresh: () => Promise<void>) {
  const [isActing, setIsActing] = useState(false);
  const [question, setQuestion] = useState<Question>();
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
  return { isActing, act, question, setQuestion };
}
