import { useState } from "preact/hooks";
import { type BackupSpec, type ClusterView, keyOf } from "../../../../api/shapes.ts";
import { Dialog } from "../../../components/dialog.tsx";
import { ChoiceField, Form, itemsOf, TextField } from "../../../components/fields.tsx";
import { Button, Callout } from "../../../components/widgets.tsx";
import { useAttempt } from "../../../hooks/use-attempt.ts";
import { useSession } from "../../../hooks/use-session.ts";
import { backupsOf, isRetired } from "../../../tasks.ts";

interface BackupDialogProps {
  cluster: ClusterView;
  onStarted(): void;
  onClose(): void;
}

export function BackupDialog({ cluster, onStarted, onClose }: BackupDialogProps) {
  const { api } = useSession();
  const models = [
    ...new Set(backupsOf(cluster.tasks).flatMap((task) => (task.id && task.name && !isRetired(task) ? task.name : []))),
  ];
  const [like, setLike] = useState(models[0] ?? "");
  const [location, setLocation] = useState("");
  const [keepDays, setKeepDays] = useState("30");
  const { isBusy, error, start } = useAttempt();

  async function send(close: () => void) {
    const spec: Omit<BackupSpec, "cluster"> = {
      ...(like ? { like } : { location: itemsOf(location) }),
      keepDays: Number(keepDays),
    };
    if (isBusy || !(await start(() => api.backUp(keyOf(cluster), { spec })))) return;
    close();
    onStarted();
  }

  return (
    <Dialog title={`Back up ${keyOf(cluster)} now?`} onClose={onClose}>
      {(close) => (
        <Form class="fields" onSubmit={() => send(close)}>
          <p>It takes a fresh snapshot, which uses up no schedule's retention, and puts load on the nodes.</p>
          {models.length > 0 && (
            <ChoiceField
              label="With the bucket and options of"
              value={like}
              choices={[...models.map((name): [string, string] => [name, name]), ["", "None: give a bucket"]]}
              onChange={setLike}
            />
          )}
          {!like && (
            <TextField label="Bucket" placeholder="s3:bucket" required value={location} onChange={setLocation} />
          )}
          <TextField
            label="Days to keep it"
            hint="0 keeps it for good."
            required
            pattern="\d+"
            inputMode="numeric"
            value={keepDays}
            onChange={setKeepDays}
          />
          <div role="alert">{error && <Callout kind="trouble">{`The request failed: ${error}`}</Callout>}</div>
          <footer>
            <Button label={isBusy ? "Close" : "Cancel"} onPress={close} />
            <button type="submit" aria-disabled={isBusy}>
              Back up
            </button>
          </footer>
        </Form>
      )}
    </Dialog>
  );
}
