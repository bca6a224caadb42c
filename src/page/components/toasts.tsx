import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { Button } from "./widgets.tsx";

export interface Toast {
  kind: "done" | "busy" | "trouble";
  message: string;
}

const GOOD_NEWS_MS = 6000;

const ShowToast = createContext<(toast: Toast | undefined) => void>(() => {});

export const useToast = () => useContext(ShowToast);

/** Shows one toast at a time. A failure stays until it is dismissed. */
export function ToastProvider({ children }: { children: ComponentChildren }) {
  const [toast, setToast] = useState<Toast>();
  useEffect(() => {
    if (toast?.kind !== "done") return;
    const fading = setTimeout(() => setToast((shown) => (shown === toast ? undefined : shown)), GOOD_NEWS_MS);
    return () => clearTimeout(fading);
  }, [toast]);
  return (
    <ShowToast.Provider value={setToast}>
      {children}
      <div id="toast" role="status">
        {toast && (
          <p class={`toast ${toast.kind}`}>
            <span>{toast.message}</span>
            {toast.kind === "trouble" && <Button label="Dismiss" onPress={() => setToast(undefined)} />}
          </p>
        )}
      </div>
    </ShowToast.Provider>
  );
}
