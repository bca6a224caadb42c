import type { TaskType } from "../resources/task-types.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import type { Manifest } from "./objects.ts";

export interface FileProblem {
  file: string;
  line?: number;
  message: string;
}

/** One task, or a fault of something larger: then `type` and `name` are absent, and for a file `cluster` too. */
export interface CheckedTask {
  file: string;
  cluster?: string;
  /** For a ScyllaDBManagerTask, and for an object that is no task, whose `name` is then `namespace/name`. */
  kind?: string;
  type?: TaskType;
  name?: string;
  error?: FileProblem;
  /** The error holds only for a task that Manager does not have yet. */
  isErrorOfCreation?: boolean;
  nextRuns?: string[];
  request?: Record<string, unknown>;
}

export interface Judgement {
  checked: CheckedTask[];
  warnings: FileProblem[];
  clusterCount: number;
  /** The kind of each object that is no ScyllaCluster or policy. */
  otherKinds: string[];
}

export type InFile<Object> = Object & { file: string };

export type Source = InFile<Pick<Manifest<unknown>, "lineOf">>;

export const locate = ({ file, lineOf }: Source, { path, message }: Problem): FileProblem => ({
  file,
  line: lineOf(path),
  message,
});
