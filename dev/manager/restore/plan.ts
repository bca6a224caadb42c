import { readManifests } from "../bucket-reader.ts";
import { baseOf, bytesOf, tableOf, type View } from "../contents.ts";
import { failure, within } from "../errors.ts";
import { tableFilter } from "../filters.ts";
import type { Conditions } from "../manager.ts";
import type { RestoreTarget } from "./target.ts";

export interface Unit {
  /** `keyspace.table` */
  name: string;
  /** In all the manifests together. */
  size: number;
  tombstoneGc: string;
}

/** What a restore will load, and what it must put back afterwards. That is the database as it is now, harmed or not. */
export interface Plan {
  units: Unit[];
  views: View[];
}

function sizesByTable({ buckets }: Conditions, { sources, patterns, tag }: RestoreTarget): Map<string, number> {
  const select = within("create filter", () => tableFilter(patterns));
  const found = sources.filter(({ manifests }) => manifests.length > 0);
  if (found.length === 0) throw failure(`no snapshot with tag ${tag}`);
  const sizes = new Map<string, number>();
  for (const { snapshot, manifests } of found) {
    readManifests(buckets, snapshot, manifests);
    for (const name of select(snapshot.tables)) {
      sizes.set(name, (sizes.get(name) ?? 0) + manifests.length * bytesOf(snapshot.contents, [name]));
    }
  }
  if (sizes.size === 0) throw failure("no data in backup locations match given keyspace pattern");
  return sizes;
}

export function planRestore(conditions: Conditions, target: RestoreTarget): Plan {
  const { contents } = target.nodes;
  const unitOf = ([name, size]: [string, number]): Unit => {
    const table = tableOf(contents, name);
    if (table) return { name, size, tombstoneGc: table.tombstoneGc };
    throw failure(
      `table ${name}, which is a part of restored backup, is missing in the restored cluster. Please either exclude ` +
        `it from the restore (--keyspace '*,!${name}'), or first restore its schema (--restore-schema)`,
    );
  };
  const units = within("init units", () => [...sizesByTable(conditions, target)].map(unitOf));
  const views = contents.views.filter((view) => units.some(({ name }) => name === baseOf(view)));
  return { units, views: conditions.release.restoreHandlesViews ? views : [] };
}
