import type * as z from "zod/mini";
import { BACKUP_SPEC, type BackupSpec, SCYLLA_BACKUP } from "../resources/backup.ts";
import { DRILL_SPEC, RESTORE_DRILL } from "../resources/drill.ts";
import { keyOf, type ObjectName } from "../resources/names.ts";
import { RESTORE_SPEC, type RestoreSpec, SCYLLA_RESTORE } from "../resources/restore.ts";
import type { Mapping, Path } from "../shared/json.ts";
import { formatTime } from "../shared/time.ts";
import { nextDrillAfter, readDrillSpec } from "../tasks/desired/drill-spec.ts";
import { type ReadSpec, readBackupSpec, readRestoreSpec, type SpecProblem } from "../tasks/desired/job-specs.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { quote } from "../values/value-error.ts";
import { spellingTraps } from "./cron-traps.ts";
import { type CheckedTask, type FileProblem, type InFile, locate } from "./findings.ts";
import type { JobManifest, PolicyManifest } from "./objects.ts";
import { spellingHint } from "./unknown-fields.ts";

/** What the files say of the ScyllaClusters that an object names. Undefined for one that is not in them. */
export interface Neighbours {
  backupsOf(cluster: ObjectName): string[] | undefined;
  policyOf(cluster: ObjectName): Pick<PolicyManifest, "spec"> | undefined;
}

interface Findings {
  errors?: Problem[];
  warnings?: Problem[];
  nextRuns?: string[];
}

type Judge = (job: JobManifest, neighbours: Neighbours, now: number) => Findings;

const judgeBy =
  <Spec>(
    schema: z.core.$ZodType,
    read: (spec: unknown) => ReadSpec<Spec>,
    judgeValid: (spec: Spec, ...rest: Parameters<Judge>) => Findings,
  ): Judge =>
  (job, neighbours, now) => {
    const { spec, problems } = read(job.spec);
    return problems
      ? { errors: problems.map((problem) => explain(schema, problem)) }
      : judgeValid(spec, job, neighbours, now);
  };

const JUDGES: Record<JobManifest["kind"], Judge> = {
  [SCYLLA_BACKUP.kind]: judgeBy(BACKUP_SPEC, readBackupSpec, (spec, { namespace }, { backupsOf }) => ({
    errors: likeProblems(spec, backupsOf({ namespace, name: spec.cluster })),
  })),
  [SCYLLA_RESTORE.kind]: judgeBy(RESTORE_SPEC, readRestoreSpec, (spec, job, neighbours) => ({
    warnings: missingLeave({ cluster: spec.cluster, ...spec.from }, job, neighbours),
  })),
  [RESTORE_DRILL.kind]: judgeBy(DRILL_SPEC, readDrillSpec, (spec, job, neighbours, now) => {
    const next = spec.suspend ? undefined : nextDrillAfter(spec, now);
    return {
      warnings: [...missingLeave(spec.from, job, neighbours), ...spellingTraps(spec.cron, ["spec", "cron"])],
      nextRuns: next === undefined ? [] : [formatTime(next)],
    };
  }),
};

/** A ScyllaBackup, a ScyllaRestore or a drill: one element for each error, or one that says it is valid. */
export function judgeJob(job: InFile<JobManifest>, neighbours: Neighbours, now: number) {
  const { errors = [], warnings = [], nextRuns } = JUDGES[job.kind](job, neighbours, now);
  const subject = { file: job.file, kind: job.kind, name: keyOf(job) };
  const refusals = [...job.unknownFields, ...errors].map((problem) => ({ ...subject, error: locate(job, problem) }));
  const checked: CheckedTask[] = refusals.length ? refusals : [{ ...subject, nextRuns }];
  return {
    checked,
    warnings: warnings.map(({ path, message }): FileProblem => {
      return locate(job, { path, message: `${job.kind} ${keyOf(job)}: ${message}` });
    }),
  };
}

function explain(schema: z.core.$ZodType, { path, message }: SpecProblem): Problem {
  const [field, known] = [String(path.at(-1)), Object.keys(shapeAt(schema, path.slice(0, -1)))];
  const isUnknown = path.length > 0 && known.length > 0 && !known.includes(field);
  return {
    path: ["spec", ...path],
    message: isUnknown ? `unknown field ${quote(path.join("."))}; ${spellingHint(field, known)}` : message,
  };
}

/** Empty where the schema has no fixed fields. */
function shapeAt(schema: z.core.$ZodType | undefined, [field, ...rest]: Path): Mapping {
  const { innerType, shape = {} } = (schema?._zod.def ?? {}) as {
    innerType?: z.core.$ZodType;
    shape?: z.core.$ZodShape;
  };
  if (innerType) return shapeAt(innerType, field === undefined ? [] : [field, ...rest]);
  return field === undefined ? shape : shapeAt(shape[field], rest);
}

function likeProblems({ cluster, like, location }: BackupSpec, backups: string[] | undefined): Problem[] {
  if (location || !backups || (like === undefined ? backups.length === 1 : backups.includes(like))) return [];
  const lack =
    like === undefined
      ? `${backups.length ? "several backups" : "no backup"} to take the location from`
      : `no backup ${quote(like)}`;
  const choice = backups.length ? `set like to one of ${backups.slice(0, 20).map(quote).join(", ")}, or ` : "";
  const message = `the ScyllaCluster ${cluster} in these files has ${lack}; ${choice}give a location`;
  return [{ path: ["spec", "like"], message }];
}

/** Only a warning, since kubectl's -n may put an object in the source's own namespace. */
function missingLeave(from: RestoreSpec["from"], job: ObjectName, neighbours: Neighbours): Problem[] {
  if (!from?.namespace || !from.cluster || from.namespace === job.namespace) return [];
  const source = { namespace: from.namespace, name: from.cluster };
  const policy = neighbours.policyOf(source);
  if ((!policy && !neighbours.backupsOf(source)) || [policy?.spec.allowRestoreTo].flat().includes(job.namespace))
    return [];
  const message = `it would be refused, since no ScyllaTaskPolicy ${keyOf(source)} in these files lists ${job.namespace} in allowRestoreTo`;
  return [{ path: ["spec", "from", "namespace"], message }];
}
