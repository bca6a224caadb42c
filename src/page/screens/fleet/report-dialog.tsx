import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { AUDIT_FORMATS, type Audit, type AuditFormat, auditSummary, collectAudit } from "../../../api/shapes.ts";
import { Dialog } from "../../components/dialog.tsx";
import { ChoiceField, Form, TextField } from "../../components/fields.tsx";
import { Button, Callout, Progress } from "../../components/widgets.tsx";
import { count, someOf } from "../../count.ts";
import { download } from "../../download.ts";
import { useAttempt } from "../../hooks/use-attempt.ts";
import { useSession } from "../../hooks/use-session.ts";

const FORMAT_NAMES: Record<AuditFormat, string> = { csv: "CSV", markdown: "Markdown", json: "JSON" };
const LISTED_NAMESPACES = 10;

function save(audit: Audit, format: AuditFormat): void {
  const { extension, render } = AUDIT_FORMATS[format];
  download(`backup-report-${audit.since.slice(0, 10)}-to-${audit.until.slice(0, 10)}.${extension}`, render(audit));
}

export function ReportDialog({ namespaces, onClose }: { namespaces: string[]; onClose(): void }) {
  const { api } = useSession();
  const [scope, setScope] = useState({ since: "90d", namespace: "" });
  const [format, setFormat] = useState<AuditFormat>("csv");
  const [progress, setProgress] = useState<{ done: number; total: number }>();
  const { isBusy, result, error, start, discard } = useAttempt<Audit>();
  // Each page costs calls to Manager, so none is asked for once the dialog has closed.
  const closing = useMemo(() => new AbortController(), []);
  useLayoutEffect(() => () => closing.abort(), [closing]);

  function change(changed: Partial<typeof scope>) {
    setScope({ ...scope, ...changed });
    discard();
  }

  const read = () => {
    setProgress(undefined);
    return collectAudit(
      (query) => {
        closing.signal.throwIfAborted();
        return api.report({ ...query, namespace: scope.namespace });
      },
      scope.since.trim(),
      (done, total) => setProgress({ done, total }),
    );
  };

  /** Another format of the same report needs no second reading. */
  async function make() {
    const audit = isBusy ? undefined : (result ?? (await start(read)));
    if (audit) save(audit, format);
  }

  return (
    <Dialog title="Report for an auditor" onClose={onClose}>
      {(close) => (
        <Form class="fields" onSubmit={make}>
          <p>
            For each cluster: the backups that were due and that succeeded, the longest time without a snapshot, the
            oldest one kept, and its validations and drills.
          </p>
          <fieldset class="fields" disabled={isBusy}>
            <TextField
              label="Period"
              hint="A length such as 90d, or a first day as YYYY-MM-DD."
              required
              value={scope.since}
              onChange={(since) => change({ since })}
            />
            <ChoiceField
              label="Namespace"
              value={scope.namespace}
              choices={[["", "All that you may list"], ...namespaces.map((name): [string, string] => [name, name])]}
              onChange={(namespace) => change({ namespace })}
            />
            <ChoiceField<AuditFormat>
              label="Format"
              value={format}
              choices={Object.entries(FORMAT_NAMES) as [AuditFormat, string][]}
              onChange={setFormat}
            />
          </fieldset>
          {isBusy && (
            <div>
              <Progress
                label="Progress of the report"
                percent={progress && (100 * progress.done) / (progress.total || 1)}
              />
              <p class="dim">
                {progress
                  ? `${progress.done.toLocaleString("en")} of ${count(progress.total, "cluster")}`
                  : "Reading Manager's history…"}
              </p>
            </div>
          )}
          <div class="outcome" role="status">
            {error && <Callout kind="trouble">{`The report cannot be made: ${error}`}</Callout>}
            {result && <p>{auditSummary(result)}</p>}
            {result?.unlistedNamespaces.length ? (
              <Callout kind="trouble">{`It lacks the clusters of ${someOf(result.unlistedNamespaces, LISTED_NAMESPACES)}, which the service cannot list.`}</Callout>
            ) : null}
          </div>
          <footer>
            <Button label={result ? "Close" : "Cancel"} onPress={close} />
            <button type="submit" aria-disabled={isBusy}>
              Download
            </button>
          </footer>
        </Form>
      )}
    </Dialog>
  );
}
