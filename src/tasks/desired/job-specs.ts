import type * as z from "zod/mini";
import type { BackupSpec } from "../../resources/backup.ts";
import { BACKUP_SPEC } from "../../resources/backup.ts";
import type { RestoreSpec } from "../../resources/restore.ts";
import { RESTORE_SPEC } from "../../resources/restore.ts";
import type { Path } from "../../shared/json.ts";
import { parseGlobs, parseLimits, parseLocations } from "../../values/lists.ts";
import { parseTime } from "../../values/start-date.ts";
import { ValueError } from "../../values/value-error.ts";

/** A bad value in the spec of a ScyllaBackup, a ScyllaRestore or a drill. */
export interface SpecProblem {
  /** From the spec down. */
  path: Path;
  /** It begins with the field. */
  message: string;
}

/** Gives a field's value as Manager spells it, and notes a problem where it has none. */
export type ValueReader = <Value, Parsed>(
  field: string,
  value: Value | undefined,
  parse: (value: Value) => Parsed,
) => Parsed | undefined;

const problemAt = (path: Path, phrase: string): SpecProblem => ({
  path,
  message: `${path.join(".") || "spec"} ${phrase}`,
});

function problemsOf(issue: z.core.$ZodIssue): SpecProblem[] {
  const path = issue.path as Path;
  if (issue.code === "unrecognized_keys")
    return issue.keys.map((key) => problemAt([...path, key], "is not a known field; check its spelling"));
  return [problemAt(path, issue.code === "invalid_type" && issue.input === undefined ? "is missing" : issue.message)];
}

export type ReadSpec<Spec> = { spec: Spec; problems?: undefined } | { spec?: undefined; problems: SpecProblem[] };

export function specReader<Spec>(schema: z.ZodMiniType<Spec>, normalise: (spec: Spec, read: ValueReader) => Spec) {
  return (raw: unknown): ReadSpec<Spec> => {
    const { data, error } = schema.safeParse(raw, { reportInput: true });
    if (error) return { problems: error.issues.flatMap(problemsOf) };
    const problems: SpecProblem[] = [];
    const spec = normalise(data, (field, value, parse) => {
      try {
        return value === undefined ? undefined : parse(value);
      } catch (cause) {
        if (!(cause instanceof ValueError)) throw cause;
        problems.push(problemAt(field.split("."), cause.message));
        return undefined;
      }
    });
    return problems.length ? { problems } : { spec };
  };
}

export const readBackupSpec = specReader<BackupSpec>(BACKUP_SPEC, (spec, read) => ({
  ...spec,
  location: read("location", spec.location, parseLocations),
  keyspace: read("keyspace", spec.keyspace, parseGlobs),
  dc: read("dc", spec.dc, parseGlobs),
}));

export const readRestoreSpec = specReader<RestoreSpec>(RESTORE_SPEC, (spec, read) => ({
  ...spec,
  from: spec.from && { ...spec.from, location: read("from.location", spec.from.location, parseLocations) },
  before: read("before", spec.before, (text) => new Date(parseTime(text)).toISOString()),
  keyspace: read("keyspace", spec.keyspace, parseGlobs),
  rateLimit: read("rateLimit", spec.rateLimit, parseLimits),
}));
