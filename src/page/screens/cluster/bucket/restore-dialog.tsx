import { useState } from "preact/hooks";
import { type ClusterView, keyOf, type RestorePreview, type SnapshotView } from "../../../../api/shapes.ts";
import { Dialog } from "../../../components/dialog.tsx";
import { Form } from "../../../components/fields.tsx";
import { Button, Callout, Moment } from "../../../components/widgets.tsx";
import { formatSize } from "../../../count.ts";
import { useAttempt } from "../../../hooks/use-attempt.ts";
import { useSession } from "../../../hooks/use-session.ts";
import { linkTo } from "../../../route.ts";
import { RestoreChecks } from "../jobs/restore-checks.tsx";
import { MarkBadge, marksOf } from "./marks.tsx";
import { RestoreFields, type RestoreInput, specOf } from "./restore-fields.tsx";

interface RestoreDialogProps {
  source: ClusterView;
  snapshot: SnapshotView;
  /** What the listing was filtered by. */
  table: string | undefined;
  onStarted(targetKey: string): void;
  onClose(): void;
}

/** Enter only ever checks. The restore has a button of its own, which sends what was checked and nothing else. */
export function RestoreDialog({ source, snapshot, table = "", onStarted, onClose }: RestoreDialogProps) {
  const { api } = useSession();
  const into = table || !snapshot.hasSchema ? "ExistingTables" : "EmptyCluster";
  const [input, setInput] = useState<RestoreInput>({
    target: source.name,
    into,
    tables: table,
    merge: false,
    allowIncomplete: false,
  });
  const [checking, sending] = [useAttempt<RestorePreview>(), useAttempt()];
  const targetKey = keyOf({ namespace: source.namespace, name: input.target });
  const preview = checking.result;

  function change(changed: Partial<RestoreInput>) {
    setInput((before) => ({ ...before, ...changed }));
    checking.discard();
    sending.discard();
  }

  function check() {
    if (checking.isBusy || sending.isBusy) return;
    sending.discard();
    checking.start(() => api.checkRestore(targetKey, { spec: specOf(source, snapshot, input) }));
  }

  async function send(close: () => void) {
    if (!preview || !(await sending.start(() => api.restore(preview)))) return;
    close();
    onStarted(targetKey);
  }

  const whyNotSend = preview ? undefined : "Check it first.";
  return (
    <Dialog title={`Restore a snapshot of ${keyOf(source)}`} isFinal onClose={onClose}>
      {(close) => (
        <Form class="fields wide" onSubmit={check}>
          <Summary snapshot={snapshot} />
          <fieldset class="fields" disabled={sending.isBusy}>
            <RestoreFields source={source} snapshot={snapshot} input={input} onChange={change} />
          </fieldset>
          <div class="outcome" role="status">
            {checking.isBusy && <p class="dim">Checking. This changes nothing…</p>}
            {checking.error && (
              <Callout kind="trouble">{`The checks did not pass, and nothing was changed: ${checking.error}`}</Callout>
            )}
            {preview && <Preview preview={preview} />}
            {sending.error && (
              <Callout kind="trouble">
                {`The request failed: ${sending.error}. Pressing Restore again cannot restore twice. `}
                <a href={linkTo({ cluster: targetKey })}>{`See the restores of ${targetKey}`}</a>
              </Callout>
            )}
          </div>
          <footer>
            <Button label={sending.isBusy ? "Close" : "Cancel"} onPress={close} />
            <button type="submit" aria-disabled={checking.isBusy || sending.isBusy}>
              Check
            </button>
            <Button
              label="Restore"
              whyOff={sending.isBusy ? "It is being sent." : whyNotSend}
              onPress={() => send(close)}
            />
          </footer>
        </Form>
      )}
    </Dialog>
  );
}

const Summary = ({ snapshot }: { snapshot: SnapshotView }) => (
  <div>
    <p>
      Taken <Moment time={snapshot.takenAt} /> · {formatSize(snapshot.size)} · <code>{snapshot.tag}</code>
    </p>
    {marksOf(snapshot).map((mark) => (
      <p key={mark.label} class="note">
        <MarkBadge mark={mark} /> {mark.meaning}
      </p>
    ))}
  </div>
);

const Preview = ({ preview: { namespace, name, spec, status } }: { preview: RestorePreview }) => (
  <div class="callout" data-verdict="running">
    <h3>{`Checked. Restore into ${keyOf({ namespace, name: spec.cluster })}?`}</h3>
    <RestoreChecks status={status} />
    <p class="note plain">
      {`The target's other tasks wait, and the views on these tables are dropped and made again. This creates the ScyllaRestore "${name}"; deleting that stops it.`}
    </p>
  </div>
);
