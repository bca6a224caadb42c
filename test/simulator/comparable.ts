import { isObject } from "./recordings.ts";

// Takes out of a reply about snapshots what depends on speed, chance, or the files of the recording's ScyllaDB.

const MEASURED =
  /^(uploaded|skipped|duration_ms|\w+_rtt_ms|start_time|end_time|last_success|last_error|next_activation)$/;
const SIZES = /^(size|Size|restored|downloaded)$/;
const RANGES = /^(token_ranges|success)$/;
const UNDER_WAY = /^(started_at|completed_at|restored|downloaded)$/;

/** What is replaced holds paths, retries and made-up ids, or names whichever node, table or file came first. */
const VARYING_TEXT = [
  [/^(get \w+ target: location is not accessible): .*AccessDenied.*/s, "$1"],
  [/^(create backup validation target: location is not accessible): .*?(40\d [\w ]+).*/s, "$1 $2"],
  [/^(stub runner failure|upload: .*403 Forbidden|see more errors in logs).*/s, "provoked"],
  [/^create .*(imitated refusal)/s, "$1"],
  [/(failed to restore 1 sstables of) \S+/, "$1"],
  [/file me-\S+-Data.db/, "file"],
  [/^(get restore target.*: table )\S+(, which .*!)[\w.]+/, "$1$2"],
  [/\/dc\/dc\d\/node\/[\w-]+/, ""],
  [/WITH ID = \S+/, ""],
  [/\s+WITH CLUSTERING ORDER.*/s, ""],
  [/\s+/g, " "],
  [/ \(v\)$/, "(v)"],
] as const;

const typesOf = (item) => Object.fromEntries(Object.entries(item).map(([key, value]) => [key, typeof value]));

/** Which node was harmed, and how many files it has, are the imitation's own. */
const validationSummary = (scans) => ({
  shape: typesOf(scans[0]),
  nodes: scans.map(({ dc, host, location }) => `${dc} ${host} ${location}`).sort(),
  manifests: scans.reduce((sum, { manifests }) => sum + manifests, 0),
  broken: [...new Set(scans.flatMap((scan) => scan.broken_snapshots ?? []))].sort(),
  found: ["missing_files", "orphaned_files", "deleted_files"].filter((key) => scans.some((scan) => scan[key] > 0)),
});

const orderOf = (item) => (typeof item === "string" ? "" : `${item.keyspace} ${item.view ?? item.table ?? ""}`);

function comparableList(items, key, options) {
  if (key === "progress") return validationSummary(items);
  if (key === "keyspace" && items[0]?.startsWith) return items.toSorted();
  if (key === "scylla_manifests" || (key === "files" && items[0]?.startsWith)) return items.length;
  return items.map((item) => comparable(item, options)).sort((a, b) => orderOf(a).localeCompare(orderOf(b)));
}

/** Which node loads which file is chance, and those that have only downloaded are not imitated. */
function withHostsAsShape({ hosts, ...progress }, done) {
  return done && hosts ? { ...progress, hosts: typesOf(hosts[0]) } : progress;
}

interface Options {
  /** Until a run is done, its parts end one by one. */
  done: boolean;
  sameSizes: boolean;
  sameRanges: boolean;
}

export function comparable(value, options: Options, key = "") {
  if (UNDER_WAY.test(key) && !options.done) return "any";
  if (MEASURED.test(key) || key.endsWith("ted_at") || (SIZES.test(key) && !options.sameSizes)) return typeof value;
  if (RANGES.test(key) && !options.sameRanges) return typeof value;
  if (key === "version" || key === "path") return typeof value;
  if (typeof value === "string") return VARYING_TEXT.reduce((text, [from, to]) => text.replace(from, to), value);
  if (Array.isArray(value)) return comparableList(value, key, options);
  if (!isObject(value)) return value;
  // The recording never reset the one system table's mode with the rest of a schema.
  if (value.table === "events" && value.tombstone_gc) return comparable({ ...value, tombstone_gc: undefined }, options);
  const parts = Object.entries("repair_progress" in value ? withHostsAsShape(value, options.done) : value);
  return Object.fromEntries(parts.map(([key, part]) => [key, comparable(part, options, key)]));
}
