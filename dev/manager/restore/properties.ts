import { parseLimit } from "../backup/target.ts";
import { failure, unmarked } from "../errors.ts";
import { Struct } from "../go/json.ts";
import { bucketKey, distinctBy, formatLocation, parseLocation } from "../location.ts";
import { isTag } from "../tags.ts";
import type { Release } from "../version.ts";

export type RestoreProperties = ReturnType<typeof decodeRestore>;

const DEFAULT_METHOD = "rclone";

/** A release ignores the keys that it does not know. */
export function decodeRestore(properties: unknown, release: Release) {
  if (properties === undefined) throw failure("unexpected end of JSON input");
  const fields = new Struct(properties, "restore.Target");
  const fieldsIf = (known: boolean) => (known ? fields : new Struct(null, "restore.Target"));
  const tuning = fieldsIf(release.restoreTuning);
  return {
    locations: fields.strings("location", "backupspec.Location")?.map((text) => parseLocation(text, release)) ?? [],
    keyspaces: fields.strings("keyspace"),
    tag: fields.string("snapshot_tag") ?? "",
    batchSize: fields.integer("batch_size") ?? 2,
    parallel: fields.integer("parallel") ?? 0,
    transfers: tuning.integer("transfers") ?? 0,
    rateLimits: tuning.strings("rate_limit", "backup.DCLimit")?.map((text) => parseLimit(text).text) ?? [],
    allowsCompaction: tuning.bool("allow_compaction"),
    unpinsAgent: tuning.bool("unpin_agent_cpu"),
    schema: fields.bool("restore_schema"),
    tables: fields.bool("restore_tables"),
    continues: fields.bool("continue", true),
    dcMapping: fieldsIf(release.dcMapping).stringMap("dc_mapping"),
    method: fieldsIf(release.restoreMethod).string("method", "restore.Method") ?? DEFAULT_METHOD,
  };
}

/** Every fault here answers 500. */
export function parseRestore(properties: unknown, release: Release): RestoreProperties {
  const sent = unmarked(() => decodeRestore(properties, release));
  const distinct = distinctBy(sent.locations, bucketKey);
  const repeated = sent.locations.find((location) => !distinct.includes(location));
  const faults: [boolean, string][] = [
    [sent.locations.length === 0, "missing location"],
    [!isTag(sent.tag), "not a Scylla Manager snapshot tag, expected format is sm_20060102150405UTC"],
    [sent.batchSize < 0, "batch size param has to be greater or equal to zero"],
    [sent.parallel < 0, "parallel param has to be greater or equal to zero"],
    [
      sent.transfers < -1,
      "transfers param has to be equal to -1 (set transfers to the value from scylla-manager-agent.yaml config) " +
        "or 0 (set transfers for fastest download) or greater than zero",
    ],
    [sent.schema === sent.tables, "choose EXACTLY ONE restore type ('--restore-schema' or '--restore-tables' flag)"],
    [
      sent.schema && sent.keyspaces !== undefined,
      "restore schema always restores 'system_schema.*' tables only, no need to specify '--keyspace' flag",
    ],
    [sent.schema && sent.method !== DEFAULT_METHOD, "restore schema does not support '--method' flag"],
    [repeated !== undefined, `location ${repeated && formatLocation(repeated)} is specified multiple times`],
    [!["auto", DEFAULT_METHOD, "native"].includes(sent.method), `unknown method: ${sent.method}`],
  ];
  const fault = faults.find(([applies]) => applies);
  if (fault) throw failure(fault[1]);
  return sent;
}
