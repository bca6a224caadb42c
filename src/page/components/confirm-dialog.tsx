import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./widgets.tsx";

export interface Question {
  verb: string;
  subject: string;
  consequences: string[];
  /** Snapshots may be lost. */
  isFinal?: boolean;
  onConfirm(): void;
}

/** Opens for each new question. Focus starts on Cancel, so a stray Enter changes nothing. */
export function ConfirmDialog({ question, onClose }: { question: Question; onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);

  const close = () => dialog.current?.close();
  const confirm = () => {
    close();
    question.onConfirm();
  };
  // The event comes late, and by then the dialog may be open for the next question.
  const closed = () => dialog.current?.open || onClose();
  return (
    <dialog ref={dialog} aria-labelledby="question" data-final={question.isFinal} onClose={closed}>
      <h2 id="question">{`${question.verb} ${question.subject}?`}</h2>
      {question.consequences.map((consequence) => (
        <p key={consequence}>{consequence}</p>
      ))}
      <footer>
        <Button label="Cancel" onPress={close} />
        <Button label={question.verb} onPress={confirm} />
      </footer>
    </dialog>
  );
}
