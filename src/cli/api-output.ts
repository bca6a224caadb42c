import type { ClusterView, TaskView } from "../api/shapes.ts";
import { keyOf } from "../resources/names.ts";
import { taskKey } from "../resources/task-types.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import { isTrouble } from "../tasks/status/verdicts.ts";
import { formatInterval } from "../values/duration.ts";
import type { ApiOptions } from "./api-options.ts";
import { asLines } from "./check-output.ts";

// A reader that left, such as `head`, changes no exit code.
process.stdout.on("error", (error) => {
  if (error.code !== "EPIPE") throw error;
});

export const printLines = (lines: string[]): void => void process.stdout.write(asLines(lines));

export const printToStderr = (lines: string[]): void => void process.stderr.write(asLines(lines));

export const printJson = (value: unknown): void => printLines(JSON.stringify(value, null, 2).split("\n"));

/** Byte for byte, unless a terminal would act on its control characters. */
export function printCql(cql: string): void {
  if (process.stdout.isTTY) printLines(cql.trimEnd().replaceAll("\t", "    ").split("\n"));
  else process.stdout.write(cql);
}

export const NONE = "<none>";
const GUTTER = 3;

export function printTable(rows: string[][]): void {
  // Escapes take room, so they come before the measuring.
  const cells = rows.map((row) => asLines(row).split("\n"));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell) + GUTTER);
  printLines(cells.map((row) => row.map(pad).join("").trimEnd()));
}

export type Column<Row> = [title: string, isShown: unknown, cell: (row: Row) => string];

/** Prints nothing if there is no row. */
export function printColumns<Row>(columns: Column<Row>[], rows: Row[]): void {
  const shown = columns.filter(([, isShown]) => isShown);
  if (rows.length)
    printTable([shown.map(([title]) => title), ...rows.map((row) => shown.map(([, , cell]) => cell(row)))]);
}

const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;

const widthOf = (cell: string): number => cell.replace(DOUBLE_WIDTH, "__").replace(/\p{Mn}/gu, "").length;

const nameOf = ({ type, name, id, source }: TaskView) =>
  taskKey({ type, name: source === "spec" ? name : name || String(id) });

const DRILL_TROUBLE: Record<string, string> = {
  failed: "failed",
  overdue: "is overdue",
  noCluster: "got no cluster",
};

/** What is wrong with the cluster that the row of no task tells. */
function ownTroubles({ protection, restore, proof: { drill } }: ClusterView): string[] {
  const trouble = drill && DRILL_TROUBLE[drill.state];
  return [
    ...protection.reasons.filter(({ reason }) => reason === "NotListed").map(({ message }) => message),
    ...(restore?.halfRestored ? [`half restored by the ScyllaRestore ${restore.name}`] : []),
    ...(trouble ? [`the drill ${keyOf(drill)} ${trouble}: ${drill.message}`] : []),
  ];
}

const needsOwnRow = (cluster: ClusterView) =>
  cluster.tasks.length === 0 ||
  cluster.verdict === "unprotected" ||
  (isTrouble(cluster.verdict) &&
    (ownTroubles(cluster).length > 0 || !cluster.tasks.some(({ verdict }) => isTrouble(verdict))));

function describeClusterState(cluster: ClusterView): string {
  const causes = cluster.error ? [cluster.error] : cluster.protection.reasons.map(({ message }) => message);
  const troubles = [...new Set([...ownTroubles(cluster), ...causes])];
  return (troubles.length ? troubles : cluster.notices).join("; ");
}

const MAKERS = { spec: undefined, sctool: "made with sctool", operator: "made by Scylla Operator", policy: undefined };

const describeTaskState = ({ error, notice, source, lostId }: TaskView): string =>
  [MAKERS[source], error ?? notice, lostId && `Manager lost its earlier id, ${lostId}`].filter(Boolean).join("; ");

/** A row for each task, and one for a cluster that has none or has trouble of its own. */
export function printClusters(clusters: ClusterView[], { allNamespaces, output }: ApiOptions): void {
  const isWide = output === "wide";
  const time = (at: string | null | undefined) => (at ? (isWide ? at : relativeTime(at)) : NONE);
  const took = (seconds: number | null) => (seconds ? formatInterval(seconds) : NONE);
  const columns: Column<{ cluster: ClusterView; task?: TaskView }>[] = [
    ["NAMESPACE", allNamespaces, ({ cluster }) => cluster.namespace],
    ["CLUSTER", true, ({ cluster }) => cluster.name],
    ["TASK", true, ({ task }) => (task ? nameOf(task) : NONE)],
    ["VERDICT", true, ({ cluster, task }) => (task ?? cluster).verdict],
    ["LAST SUCCESS", true, ({ task }) => (task?.historyKnown === false ? "<unknown>" : time(task?.lastSuccess))],
    ["NEXT RUN", true, ({ task }) => time(task?.nextRuns[0])],
    ["DEADLINE", isWide, ({ task }) => time(task?.deadline)],
    ["MAX AGE", isWide, ({ task }) => task?.maxAge ?? NONE],
    ["SYNCED", isWide, ({ cluster }) => time(cluster.syncedAt)],
    ["LISTED", isWide, ({ cluster }) => time(cluster.proof.listedAt)],
    ["VALIDATED", isWide, ({ cluster }) => time(cluster.proof.validatedAt)],
    ["RESTORED", isWide, ({ cluster }) => time(cluster.proof.restoredAt)],
    ["RESTORE TOOK", isWide, ({ cluster }) => took(cluster.proof.restoreSeconds)],
    ["ID", isWide, ({ task }) => task?.id ?? NONE],
    ["MESSAGE", true, ({ cluster, task }) => (task ? describeTaskState(task) : describeClusterState(cluster))],
  ];
  const rows = clusters.flatMap((cluster) =>
    (needsOwnRow(cluster) ? [undefined, ...cluster.tasks] : cluster.tasks).map((task) => ({ cluster, task })),
  );
  printColumns(columns, rows);
  printToStderr(clusters.flatMap((cluster) => cluster.notices.map((notice) => `${keyOf(cluster)}: ${notice}`)));
}

export const sayNoneFound = (namespace: string | undefined): void =>
  printToStderr([
    `No ScyllaClusters found in ${namespace ? `the namespace ${namespace}` : "any namespace that you may list"}.`,
  ]);

export const sayUnlisted = (namespace: string): void =>
  printToStderr([`The service cannot list the namespace ${namespace}, so its clusters are missing; see its log.`]);

const UNITS = [
  ["d", DAY_MS],
  ["h", HOUR_MS],
  ["m", MINUTE_MS],
] as const;

export function relativeTime(at: string): string {
  const offsetMs = Date.parse(at) - Date.now();
  const [unit, size] = UNITS.find(([, size]) => Math.abs(offsetMs) >= 2 * size) ?? ["s", SECOND_MS];
  const span = `${Math.floor(Math.abs(offsetMs) / size)}${unit}`;
  return offsetMs > 0 ? `in ${span}` : `${span} ago`;
}
