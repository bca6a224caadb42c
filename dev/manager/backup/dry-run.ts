import { bytesOf, SCHEMA_TABLE } from "../contents.ts";
import { byKeyspace } from "../filters.ts";
import { formatLocation } from "../location.ts";
import type { Manager, Registration } from "../manager.ts";
import { checkBackup, decodeBackup } from "./target.ts";

/** The answer to `GET tasks/backup/target`. */
export function backupDryRun(manager: Manager, registration: Registration, properties: unknown) {
  const { release, buckets } = manager.conditions;
  const target = checkBackup(properties, () => manager.connect(registration), release, buckets);
  const { limits, transfers, method, skipSchema } = decodeBackup(properties, release);
  const { keyspaces } = manager.nodesOf(registration);
  const schemaFirst = target.tables.toSorted((a, b) => Number(b === SCHEMA_TABLE) - Number(a === SCHEMA_TABLE));
  const given = limits.filter(({ entries }) => entries.length > 0);
  return {
    units: byKeyspace(schemaFirst).map((unit) => ({
      ...unit,
      all_tables: unit.tables.length >= (keyspaces[unit.keyspace]?.length ?? 0),
    })),
    dc: target.datacenters,
    location: target.locations.map(formatLocation),
    retention: target.retention.count,
    retention_days: target.retention.days,
    rate_limit: ["100"],
    ...Object.fromEntries(given.map(({ key, entries }) => [key, entries.map(({ text }) => text)])),
    transfers,
    continue: target.continues || undefined,
    purge_only: target.purgeOnly || undefined,
    skip_schema: skipSchema || undefined,
    method,
    ...(release.retentionLock && { retention_lock_mode: "disabled", override_retention_lock: false }),
    Size: target.nodes.length * bytesOf(target.contents, target.tables),
  };
}
