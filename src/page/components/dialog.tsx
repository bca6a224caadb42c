import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface DialogProps {
  title: string;
  /** Data may be lost. */
  isFinal?: boolean;
  /** It opens again for each new value. */
  occasion?: unknown;
  onClose(): void;
  /** Closing it through `close` gives the focus back to the button that opened it. */
  children(close: () => void): ComponentChildren;
}

export function Dialog({ title, isFinal, occasion, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [occasion]);

  // The event comes late, and by then the dialog may be open for the next occasion.
  const closed = () => dialog.current?.open || onClose();
  return (
    <dialog ref={dialog} aria-label={title} data-final={isFinal} onClose={closed}>
      <h2>{title}</h2>
      {children(() => dialog.current?.close())}
    </dialog>
  );
}
