import type { SchemaStatement } from "../../manager/snapshot-wire.ts";
import type { RestoreSpec } from "../../resources/restore.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { keyspacesOf, userTables } from "../../snapshots/tables.ts";
import { compareVersions } from "../../values/version.ts";
import { makesSchema } from "./choice.ts";

// What Manager's dry run passes, and its run then fails on or silently gets wrong. Each returns what it has to say.

const unquoted = (name: string) => name.replace(/^"|"$/g, "");

/** By keyspace. One with SimpleStrategy names none. */
function datacentersOf(schema: SchemaStatement[]): Map<string, string[]> {
  const keyspaces = schema.filter(
    ({ type, keyspace }) => type === "keyspace" && userTables([`${unquoted(keyspace)}.audit_log`]).length,
  );
  return new Map(
    keyspaces.map(({ keyspace, cql }) => {
      const options = /replication\s*=\s*\{([^}]*)\}/.exec(cql)?.[1] ?? "";
      const names = [...options.matchAll(/'([^']+)'\s*:\s*(?!\s|'0')/g)].map(([, name = ""]) => name);
      return [unquoted(keyspace), names.filter((name) => name !== "class" && name !== "replication_factor")];
    }),
  );
}

export function checkDatacenters(
  schema: SchemaStatement[],
  tables: string[],
  spec: RestoreSpec,
  targetDcs: string[],
): string[] {
  const byKeyspace = datacentersOf(schema);
  if (makesSchema(spec)) {
    for (const [keyspace, dcs] of byKeyspace) {
      const lacking = dcs.find((dc) => !targetDcs.includes(dc));
      if (!lacking) continue;
      const remedy = "give the target that name, or make the schema by hand and restore into ExistingTables";
      throw new Impossible(
        "UnknownDatacenter",
        `the keyspace ${keyspace} is replicated to ${lacking}, and the target has only ${targetDcs.join(", ")}; ${remedy}`,
      );
    }
    return ["the target has every datacenter that the schema names"];
  }
  const { dcMapping } = spec;
  if (!dcMapping) return [];
  return keyspacesOf(tables).flatMap((keyspace) => {
    const dcs = byKeyspace.get(keyspace) ?? [];
    const unmapped = dcs.filter((dc) => !Object.hasOwn(dcMapping, dc));
    if (unmapped.length && unmapped.length === dcs.length)
      throw new Impossible(
        "UnmappedDatacenter",
        `dcMapping leaves out ${dcs.join(", ")}, which is where all of the keyspace ${keyspace} is`,
      );
    return unmapped.length
      ? `the replicas of ${keyspace} in ${unmapped.join(", ")} are not loaded, since dcMapping leaves them out`
      : [];
  });
}

/** A schema is made whole, though the snapshot or the spec may have only some of its tables. */
export const tablesLeftEmpty = (schema: SchemaStatement[], tables: string[]): string[] => {
  const loaded = new Set(tables);
  const all = schema.flatMap(({ type, keyspace, name }) =>
    type === "table" ? `${unquoted(keyspace)}.${unquoted(name)}` : [],
  );
  return userTables(all).filter((table) => !loaded.has(table));
};

/** Until 2025.1, the open-source releases and the enterprise ones were numbered apart. */
const isComparable = (a: string, b: string) => {
  const [low = 0, high = 0] = [a, b].map((version) => Number.parseInt(version, 10)).sort((x, y) => x - y);
  return low > 2000 || high < 2000 || high >= 2025;
};

export function checkVersions(source: string | undefined, target: string | undefined): string {
  if (!source || !target || !isComparable(source, target))
    return "not checked: that the target's ScyllaDB is as new as the one that wrote the snapshot";
  if (compareVersions(target, source) < 0)
    throw new Impossible(
      "OldDatabase",
      `the snapshot was written by ScyllaDB ${source}, and the target has ${target}; it must be as new`,
    );
  return `the target's ScyllaDB ${target} is as new as the snapshot's ${source}`;
}
