import type { DrillSpec } from "../../resources/drill.ts";
import { DRILL_DEFAULTS, DRILL_SPEC } from "../../resources/drill.ts";
import { TASK_LISTS } from "../../resources/task-types.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { parseCron } from "../../values/cron.ts";
import { parseInterval } from "../../values/duration.ts";
import { parseGlobs } from "../../values/lists.ts";
import { parseTimezone } from "../../values/timezone.ts";
import { ValueError } from "../../values/value-error.ts";
import { comingRunTimes } from "../coming-runs.ts";
import { specReader } from "./job-specs.ts";

const refuse = (phrase: string) => (value: unknown) => {
  if (!Array.isArray(value) || value.length) throw new ValueError(phrase);
};

export const readDrillSpec = specReader<DrillSpec>(DRILL_SPEC, (spec, read) => {
  const hasZone = !spec.timezone || read("timezone", spec.timezone, parseTimezone);
  read("cron", spec.cron, (cron) => {
    parseCron(cron);
    if (hasZone && nextDrillAfter(spec, Date.now()) === undefined)
      throw new ValueError("never comes; expected a time that does");
  });
  read("timeout", spec.timeout, (text) => {
    if (parseInterval(text) === 0) throw new ValueError("is zero; expected a duration such as 6h");
  });
  read("keepOnFailure", spec.keepOnFailure, parseInterval);
  const template = spec.template.spec;
  for (const list of TASK_LISTS)
    read(
      `template.spec.${list}`,
      template[list] ?? undefined,
      refuse("must be left out, since a scratch cluster runs no tasks"),
    );
  const joins =
    "must be left out: with it the scratch cluster would join a live one, and the restore would write into that";
  read("template.spec.externalSeeds", template.externalSeeds ?? undefined, refuse(joins));
  return { ...spec, keyspace: read("keyspace", spec.keyspace, parseGlobs) };
});

export function nextDrillAfter({ cron, timezone = "" }: DrillSpec, after: number): number | undefined {
  const schedule = cron ? { cron, timezone, intervalSeconds: 0, start: undefined, window: [] } : undefined;
  return comingRunTimes({ schedule }, after, 1)[0];
}

/** For a spec that has been read. */
export const durationOf = (spec: DrillSpec, field: keyof typeof DRILL_DEFAULTS): number =>
  parseInterval(spec[field] ?? DRILL_DEFAULTS[field]) * SECOND_MS;
