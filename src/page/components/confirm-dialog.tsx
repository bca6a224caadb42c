import { Cql, type CqlProps } from "./cql.tsx";
import { Dialog } from "./dialog.tsx";
import { Button } from "./widgets.tsx";

export interface Question {
  verb: string;
  subject: string;
  consequences: string[];
  cql?: CqlProps;
  /** Snapshots may be lost. */
  isFinal?: boolean;
  onConfirm(): void;
}

/** Opens for each new question. Focus never starts on the verb, so a stray Enter changes nothing. */
export const ConfirmDialog = ({ question, onClose }: { question: Question; onClose(): void }) => (
  <Dialog
    title={`${question.verb} ${question.subject}?`}
    isFinal={question.isFinal}
    occasion={question}
    onClose={onClose}
  >
    {(close) => (
      <>
        {question.consequences.map((consequence) => (
          <p key={consequence}>{consequence}</p>
        ))}
        {question.cql && <Cql {...question.cql} />}
        <footer>
          <Button label="Cancel" onPress={close} />
          <Button
            label={question.verb}
            onPress={() => {
              close();
              question.onConfirm();
            }}
          />
        </footer>
      </>
    )}
  </Dialog>
);
