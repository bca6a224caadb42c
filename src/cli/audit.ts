import {
  AUDIT_CAVEATS,
  AUDIT_FORMATS,
  type AuditFormat,
  auditNotes,
  auditRows,
  auditSummary,
} from "../api/audit-formats.ts";
import { type Audit, type AuditPage, collectAudit } from "../api/audit-shapes.ts";
import { counted } from "../shared/text.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster, chooseScope, EXIT } from "./api-options.ts";
import { printLines, printTable, printToStderr, sayNoneFound, sayUnlisted } from "./api-output.ts";
import { bar } from "./follow.ts";

type AuditOptions = Omit<ApiOptions, "output"> & { since: string; output: AuditFormat | "table" };

/** Returns the exit code. */
export async function audit(name: string | undefined, { since, output, ...options }: AuditOptions): Promise<number> {
  const client = await ApiClient.open(options);
  const namespace = name === undefined ? await chooseScope(options) : undefined;
  const path = `${name === undefined ? "/v1" : clusterPath(await chooseCluster(name, options))}/report`;
  const showProgress = (text: string) => process.stderr.isTTY && process.stderr.write(`\r\u001b[K${text}`);
  showProgress(bar(0));
  const result = await collectAudit(
    (query) => client.call<AuditPage>("GET", path, { query: { ...query, namespace } }),
    since,
    (done, total) => showProgress(`${bar(Math.floor((100 * done) / (total || 1)))} ${done} of ${total} clusters`),
  ).finally(() => showProgress(""));

  if (output === "table") printAudit(result);
  else process.stdout.write(AUDIT_FORMATS[output].render(result));

  const { items, unlistedNamespaces } = result;
  const unreadable = items.filter((item) => item.result === "unreadable").length;
  unlistedNamespaces.forEach(sayUnlisted);
  if (items.length === 0) sayNoneFound(namespace);
  if (unreadable) printToStderr([`${counted(unreadable, "cluster")} could not be read in full; the notes say why.`]);
  if (unreadable || unlistedNamespaces.length) return 1;
  return items.length && items.every((item) => item.result !== "failed") ? EXIT.fine : EXIT.trouble;
}

function printAudit(result: Audit): void {
  const [titles = [], ...rows] = auditRows(result);
  printLines([auditSummary(result), ""]);
  printTable([titles.map((title) => title.toUpperCase()), ...rows]);
  for (const lines of [auditNotes(result), AUDIT_CAVEATS]) if (lines.length) printLines(["", ...lines]);
}
