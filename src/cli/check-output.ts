import type { CheckedTask, FileProblem, Judgement } from "../manifests/findings.ts";
import { MANAGER_TASK } from "../resources/manager-task.ts";
import { describeTask } from "../resources/task-types.ts";
import { counted, printable } from "../shared/text.ts";

export const asLines = (lines: string[]): string => lines.map((line) => `${printable(line)}\n`).join("");

export const placeOf = ({ file, line }: Omit<FileProblem, "message">): string =>
  line === undefined ? file : `${file}:${line}`;

/** One element to a line. */
export function renderJson({ checked }: Judgement): string {
  const elements = checked.map(({ file, cluster, kind, type, name, error, nextRuns, request }, index) => {
    const element = {
      file,
      cluster: cluster ?? null,
      type: type ?? null,
      name: name ?? null,
      error: error ? `${placeOf(error)}: ${error.message}` : null,
      nextRuns: nextRuns ?? [],
      request: request ?? null,
      kind,
    };
    return `  ${JSON.stringify(element)}${index < checked.length - 1 ? "," : ""}`;
  });
  return asLines(elements.length ? ["[", ...elements, "]"] : ["[]"]);
}

export function renderText({ checked, warnings, clusterCount, otherKinds }: Judgement): string {
  const summary = [
    counted(clusterCount, "ScyllaCluster"),
    ...[...new Set(otherKinds)].map((kind) => counted(otherKinds.filter((other) => other === kind).length, kind)),
    counted(checked.filter(({ request }) => request).length, "valid task"),
    counted(checked.filter(({ error }) => error).length, "error"),
    counted(warnings.length, "warning"),
  ];
  return asLines([...checked.map(describeChecked), summary.join(", ")]);
}

export function describeChecked({
  cluster,
  kind,
  type,
  name = "",
  error,
  nextRuns = [],
  request,
}: CheckedTask): string {
  const isJob = kind !== undefined && kind !== MANAGER_TASK.kind;
  const parts = isJob ? [kind, name] : [cluster, type && describeTask({ type, name }), kind && `(${kind})`];
  const subject = parts.filter(Boolean).join(" ");
  if (error) return [placeOf(error), "error", subject, error.message].filter(Boolean).join(": ");
  if (isJob) return `${subject}: valid${nextRuns.length ? `, and next runs at ${nextRuns[0]}` : ""}`;
  if (request?.enabled === false) return `${subject}: suspended by its ScyllaTaskPolicy`;
  return `${subject}: ${nextRuns.join(", ") || "no run in the next five years"}`;
}

export const describeWarnings = (warnings: FileProblem[]): string[] =>
  warnings.map((warning) => `${placeOf(warning)}: warning: ${warning.message}`);
