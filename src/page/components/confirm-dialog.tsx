import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./widgets.tsx";

export interface Question {
  verb: string;
  subject: string;
  consequence: string;
  onConfirm(): void;
}

/** Opens for each new question. Focus starts on Cancel, so a stray Enter changes nothing. */
export function ConfirmDialog({ question }: { question: Question }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);

  const close = () => dialog.current?.close();
  const confirm = () => {
    close();
    question.onConfirm();
  };
  return (
    <dialog ref={dialog} aria-labelledby="question">
      <h2 id="question">{`${question.verb} ${question.subject}?`}</h2>
      <p>{question.consequence}</p>
      <footer>
        <Button label="Cancel" onPress={close} />
        <Button label={question.verb} onPress={confirm} />
      </footer>
    </dialog>
  );
}
