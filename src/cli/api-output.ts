import type { ClusterView, TaskView } from "../api/shapes.ts";
import { keyOf } from "../resources/names.ts";
import { taskKey } from "../resources/task-types.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import type { ApiOptions } from "./api-options.ts";
import { asLines } from "./check-output.ts";

// A reader that left, such as `head`, changes no exit code.
process.stdout.on("error", (error) => {
  if (error.code !== "EPIPE") throw error;
});

export const printLines = (lines: string[]): void => void process.stdout.write(asLines(lines));

export const printToStderr = (lines: string[]): void => void process.stderr.write(asLines(lines));

export const printJson = (value: unknown): void => printLines(JSON.stringify(value, null, 2).split("\n"));

const NONE = "<none>";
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

const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;

const widthOf = (cell: string): number => cell.replace(DOUBLE_WIDTH, "__").replace(/\p{Mn}/gu, "").length;

const nameOf = ({ type, name, id, source }: TaskView) =>
  taskKey({ type, name: source === "spec" ? name : name || String(id) });

const needsOwnRow = ({ tasks, verdict }: ClusterView) => tasks.length === 0 || verdict === "unprotected";

const describeClusterState = ({ error, protection }: ClusterView): string =>
  error ?? protection.reasons.map(({ message }) => message).join("; ");

const MAKERS = { spec: undefined, sctool: "made with sctool", operator: "made by Scylla Operator", policy: undefined };

const describeTaskState = ({ error, notice, source, lostId }: TaskView): string =>
  [MAKERS[source], error ?? notice, lostId && `Manager lost its earlier id, ${lostId}`].filter(Boolean).join("; ");

/** A row for each task, and one for a cluster that has none or is unprotected. */
export function printClusters(clusters: ClusterView[], { allNamespaces, output }: ApiOptions): void {
  const now = Date.now();
  const isWide = output === "wide";
  const time = (at: string | null | undefined) => (at ? (isWide ? at : relativeTime(Date.parse(at) - now)) : NONE);
  const columns: [title: string, isShown: unknown, cell: (cluster: ClusterView, task?: TaskView) => string][] = [
    ["NAMESPACE", allNamespaces, ({ namespace }) => namespace],
    ["CLUSTER", true, ({ name }) => name],
    ["TASK", true, (_, task) => (task ? nameOf(task) : NONE)],
    ["VERDICT", true, (cluster, task) => (task ?? cluster).verdict],
    ["LAST SUCCESS", true, (_, task) => (task?.historyKnown === false ? "<unknown>" : time(task?.lastSuccess))],
    ["NEXT RUN", true, (_, task) => time(task?.nextRuns[0])],
    ["DEADLINE", isWide, (_, task) => time(task?.deadline)],
    ["MAX AGE", isWide, (_, task) => task?.maxAge ?? NONE],
    ["SYNCED", isWide, ({ syncedAt }) => time(syncedAt)],
    ["ID", isWide, (_, task) => task?.id ?? NONE],
    ["MESSAGE", true, (cluster, task) => (task ? describeTaskState(task) : describeClusterState(cluster))],
  ];
  const shown = columns.filter(([, isShown]) => isShown);
  const rows = clusters.flatMap((cluster) =>
    (needsOwnRow(cluster) ? [undefined, ...cluster.tasks] : cluster.tasks).map((task) =>
      shown.map(([, , cell]) => cell(cluster, task)),
    ),
  );
  if (rows.length) printTable([shown.map(([title]) => title), ...rows]);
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

function relativeTime(offsetMs: number): string {
  const [unit, size] = UNITS.find(([, size]) => Math.abs(offsetMs) >= 2 * size) ?? ["s", SECOND_MS];
  const span = `${Math.floor(Math.abs(offsetMs) / size)}${unit}`;
  return offsetMs > 0 ? `in ${span}` : `${span} ago`;
}
