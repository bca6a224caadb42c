import { tableFilter, unmatchedGlob } from "../values/globs.ts";

/** ScyllaDB's own tables, and those that it keeps beside a user's. Manager restores none of their schema. */
const NOT_A_USERS = /^system(_\w*)?\.|^audit\.audit_log$|_scylla_cdc_log$|\$paxos$/;

/** Tables are named `keyspace.table`. */
export const userTables = (tables: string[]): string[] => tables.filter((table) => !NOT_A_USERS.test(table));

export const keyspacesOf = (tables: string[]): string[] => [
  ...new Set(tables.map((table) => table.split(".")[0] ?? "")),
];

export const hasSchema = (tables: string[]): boolean => tables.some((table) => table.startsWith("system_schema."));

/** `unmatched` is a pattern that selects none of them, as a misspelt one does. */
export function selectTables(tables: string[], globs: string[] = ["*"]): { selected: string[]; unmatched?: string } {
  const selected = userTables(tables).filter(tableFilter(globs));
  return { selected, unmatched: unmatchedGlob(globs, selected, tableFilter) };
}

/** One that matches no table, as a misspelt one does, would let through what it was to spare. */
export const idleExclusion = (tables: string[], globs: string[] = []): string | undefined =>
  globs.find((glob) => glob.startsWith("!") && !tables.some(tableFilter([glob.replace(/^!+/, "")])));
