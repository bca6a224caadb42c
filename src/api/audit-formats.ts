import { csvFormatRows } from "d3-dsv";
import { keyOf } from "../resources/names.ts";
import { counted, printable } from "../shared/text.ts";
import { formatInterval } from "../values/duration.ts";
import { AUDIT_RESULTS, type Audit, type ClusterAudit } from "./audit-shapes.ts";

// The command line and the page both render with these, so nothing here may need Node.

/** What holds for every row. */
export const AUDIT_CAVEATS = [
  "Due goes by today's schedule of each recurring backup, paused or not; Manager keeps no earlier schedule.",
  "A due run has succeeded if a run that began before the next was due ended well. Retries and manual runs count once.",
  "A run ended well if Manager says so, unless its snapshot is known to be unsound. Past snapshots are not checked again.",
  "The longest gap is between snapshots of any backup of the cluster, whatever tables it holds, or from the last until now.",
  "Manager forgets a run after 180 days. A task, drill or cluster that was deleted has taken its history with it.",
];

const UNKNOWN = "unknown";

const showSeconds = (seconds: number) => formatInterval(seconds) || "0s";

function showCounts(counts: Record<string, number>): string {
  const parts = Object.entries(counts).flatMap(([what, count]) => (count ? `${count} ${what}` : []));
  return parts.join(", ") || "none";
}

function showRestore({ drills }: ClusterAudit): string {
  if (!drills?.lastPassedAt) return drills ? "none" : UNKNOWN;
  return drills.lastPassedAt + (drills.restoreSeconds === null ? "" : ` in ${showSeconds(drills.restoreSeconds)}`);
}

/** For people. The text is not escaped. */
export const AUDIT_COLUMNS: { title: string; cell(cluster: ClusterAudit): string }[] = [
  { title: "Cluster", cell: keyOf },
  { title: "Result", cell: ({ result }) => result },
  { title: "Due", cell: ({ runs }) => String(runs?.due ?? UNKNOWN) },
  { title: "Succeeded", cell: ({ runs }) => String(runs?.succeeded ?? UNKNOWN) },
  { title: "Longest gap", cell: ({ longestGap: gap }) => (gap ? showSeconds(gap.seconds) : UNKNOWN) },
  { title: "Oldest snapshot", cell: ({ oldestSnapshot: oldest }) => (oldest ? (oldest.takenAt ?? "none") : UNKNOWN) },
  {
    title: "Validations",
    cell: ({ validations: runs }) =>
      runs ? showCounts({ passed: runs.passed, failed: runs.failed, unchecked: runs.unchecked }) : UNKNOWN,
  },
  {
    title: "Drills",
    cell: ({ drills: runs }) =>
      runs ? showCounts({ passed: runs.passed, failed: runs.failed, "without a cluster": runs.noCluster }) : UNKNOWN,
  },
  { title: "Last drill passed", cell: showRestore },
];

/** The titles, then a row for each cluster. */
export const auditRows = ({ items }: Audit): string[][] => [
  AUDIT_COLUMNS.map(({ title }) => title),
  ...items.map((cluster) => AUDIT_COLUMNS.map(({ cell }) => cell(cluster))),
];

export function auditSummary({ since, until, items }: Audit): string {
  const counts = AUDIT_RESULTS.map((result) => [result, items.filter((item) => item.result === result).length]);
  return `Backups of ${counted(items.length, "cluster")} from ${since} to ${until}: ${showCounts(Object.fromEntries(counts))}.`;
}

const UNLISTED = "the service cannot list this namespace, so its clusters are missing";

/** A line for each note of each cluster. */
export const auditNotes = ({ items, unlistedNamespaces }: Audit): string[] => [
  ...unlistedNamespaces.map((namespace) => `${namespace}: ${UNLISTED}`),
  ...items.flatMap((cluster) => cluster.notes.map(({ message }) => `${keyOf(cluster)}: ${message}`)),
];

/** Also the marks that make a link of a bare address. */
const markdownText = (text: string) =>
  printable(text).replace(/[\\`*_[\]<>|&~#$@!]|:(?![\d ])|(?<=www)\.|^[-+]|(?<=^\d+)[.)]/gi, "\\$&");

function asMarkdown(audit: Audit): string {
  const [titles = [], ...rows] = auditRows(audit).map((row) => row.map(markdownText));
  const table = [titles, titles.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`);
  const section = (title: string, lines: string[]) =>
    lines.length ? ["", `## ${title}`, "", ...lines.map((line) => `- ${markdownText(line)}`)] : [];
  return [
    ...["# Backup report", "", markdownText(auditSummary(audit)), "", ...table],
    ...section("Notes", auditNotes(audit)),
    ...section("How to read this", AUDIT_CAVEATS),
    "",
  ].join("\n");
}

type Cell = string | number | null | undefined;

const CSV_COLUMNS: Record<string, (cluster: ClusterAudit, audit: Audit) => Cell> = {
  namespace: ({ namespace }) => namespace,
  cluster: ({ name }) => name,
  result: ({ result }) => result,
  since: (_, { since }) => since,
  until: (_, { until }) => until,
  runs_counted_from: ({ runs }) => runs?.from,
  runs_due_by_todays_schedule: ({ runs }) => runs?.due,
  runs_succeeded: ({ runs }) => runs?.succeeded,
  longest_gap_seconds: ({ longestGap }) => longestGap?.seconds,
  longest_gap_from: ({ longestGap }) => longestGap?.from,
  longest_gap_to: ({ longestGap }) => longestGap?.to,
  oldest_snapshot: ({ oldestSnapshot }) => oldestSnapshot && (oldestSnapshot.takenAt ?? "none"),
  validations_passed: ({ validations }) => validations?.passed,
  validations_failed: ({ validations }) => validations?.failed,
  validations_unchecked: ({ validations }) => validations?.unchecked,
  last_validation_passed: ({ validations }) => validations?.lastPassedAt,
  drills_passed: ({ drills }) => drills?.passed,
  drills_failed: ({ drills }) => drills?.failed,
  drills_without_cluster: ({ drills }) => drills?.noCluster,
  last_drill_passed: ({ drills }) => drills?.lastPassedAt,
  last_restore_seconds: ({ drills }) => drills?.restoreSeconds,
  notes: ({ notes }) => notes.map(({ message }) => message).join(" | "),
};

/** Tabs and line breaks are spelled out. Where the separator is a semicolon, a spreadsheet begins a cell after one too. */
const spreadsheetText = (cell: Cell) => printable(String(cell ?? "")).replace(/(^|;)(?=[\s"]*[=+\-@])/g, "$1'");

export const unreadAudit = (namespace: string, name: string, message: string): ClusterAudit => ({
  ...{ namespace, name, result: "unreadable" },
  ...{ runs: null, longestGap: null, oldestSnapshot: null, validations: null, drills: null },
  notes: [{ result: "unreadable", message }],
});

function asCsv(audit: Audit): string {
  const clusters = [...audit.unlistedNamespaces.map((name) => unreadAudit(name, "", UNLISTED)), ...audit.items];
  const rows = clusters.map((cluster) =>
    Object.values(CSV_COLUMNS).map((cell) => spreadsheetText(cell(cluster, audit))),
  );
  return `${csvFormatRows([Object.keys(CSV_COLUMNS), ...rows])}\n`;
}

const asJson = (audit: Audit): string =>
  `${JSON.stringify({ ...audit, caveats: AUDIT_CAVEATS }, null, 2)
    .split("\n")
    .map(printable)
    .join("\n")}\n`;

export const AUDIT_FORMATS = {
  markdown: { extension: "md", mediaType: "text/markdown", render: asMarkdown },
  csv: { extension: "csv", mediaType: "text/csv", render: asCsv },
  json: { extension: "json", mediaType: "application/json", render: asJson },
};
export type AuditFormat = keyof typeof AUDIT_FORMATS;
