import { useState } from "preact/hooks";
import { messageOf } from "../../shared/log.ts";
import { type Toast, useToast } from "../components/toasts.tsx";

/** Runs requests that change something, and tells how each went. `isActing` lasts until `refresh` has ended. */
export function useActs(refresh: () => Promise<void>) {
  const [isActing, setIsActing] = useState(false);
  const showToast = useToast();

  async function act(label: string, request: () => Promise<Toast>): Promise<void> {
    setIsActing(true);
    showToast({ kind: "busy", message: `${label}…` });
    showToast(
      await request().catch((error): Toast => ({ kind: "trouble", message: `${label} failed: ${messageOf(error)}` })),
    );
    await refresh();
    setIsActing(false);
  }
  return { isActing, act };
}
