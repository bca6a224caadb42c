import { useLayoutEffect } from "preact/hooks";
import type { SchemaView } from "../../../../api/shapes.ts";
import { Cql } from "../../../components/cql.tsx";
import { Dialog } from "../../../components/dialog.tsx";
import { Button, Callout } from "../../../components/widgets.tsx";
import { useAttempt } from "../../../hooks/use-attempt.ts";
import { useSession } from "../../../hooks/use-session.ts";

interface SchemaDialogProps {
  clusterKey: string;
  tag: string;
  table: string | undefined;
  onClose(): void;
}

export function SchemaDialog({ clusterKey, tag, table, onClose }: SchemaDialogProps) {
  const { api } = useSession();
  const { result, error, start } = useAttempt<SchemaView>();
  useLayoutEffect(() => void start(() => api.schema(clusterKey, tag, table)), [api, clusterKey, tag, table]);
  return (
    <Dialog title={`Schema of ${table ? `${table} in ` : ""}${tag}`} onClose={onClose}>
      {(close) => (
        <>
          {error && <Callout kind="trouble">{`The schema cannot be read: ${error}`}</Callout>}
          {result ? <Cql name={tag} text={result.cql} /> : !error && <p class="dim wide">Reading…</p>}
          <footer>
            <Button label="Close" onPress={close} />
          </footer>
        </>
      )}
    </Dialog>
  );
}
