import { invalid, notFound, within } from "../errors.ts";
import type { Manager, Registration } from "../manager.ts";
import { tagAt } from "../tags.ts";
import { checkReadable, commaSeparated, parseQuery } from "./query.ts";

/** `DELETE /cluster/{c}/backups`, which takes only the snapshots of the path's cluster, whatever the filters say. */
export function deleteBackups(manager: Manager, registration: Registration, query: URLSearchParams): void {
  const { release, buckets } = manager.conditions;
  const { locations } = parseQuery(query, registration, release);
  const tags = commaSeparated(query.get("snapshot_tags"));
  if (tags.length === 0) throw invalid("malformed request: missing snapshot tags");
  within("delete snapshots", () => checkReadable(manager, registration, locations));
  const doomed = locations
    .flatMap((location) => buckets.list(location, registration.cluster.id))
    .filter(({ takenAt }) => tags.includes(tagAt(takenAt)));
  if (doomed.length === 0) throw notFound("delete snapshots");
  buckets.remove(doomed);
}
