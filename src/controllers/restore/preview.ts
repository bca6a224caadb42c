import type { ManagerClient } from "../../manager/client.ts";
import type { RestoreSpec, RestoreStatus } from "../../resources/restore.ts";
import type { Target } from "../../snapshots/holdings.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { readAbandoned, restoreRecords } from "../../tasks/restores.ts";
import type { JobUses } from "../job-controller.ts";
import { checkRestore } from "./checks.ts";
import { requireReady } from "./readiness.ts";
import { SnapshotFinder } from "./source.ts";

/** A dry run with no object. Throws what would make the restore wait or fail. */
export async function previewRestore(
  uses: JobUses,
  manager: ManagerClient,
  target: Target,
  spec: RestoreSpec,
  key: string,
): Promise<RestoreStatus> {
  const earlier = [...restoreRecords(target.tasks), ...readAbandoned(target.registration.labels)];
  if (earlier.some((record) => record.key === key && record.target.uid === target.cluster.uid))
    throw new Impossible(
      "NameUsed",
      `a ScyllaRestore ${key} has been run in this cluster; one name restores once, so use another`,
    );
  const database = await requireReady(uses, manager, target);
  const chosen = await new SnapshotFinder(uses, manager, target).choose(spec);
  return checkRestore({ uses, manager, target, database, spec }, chosen);
}
