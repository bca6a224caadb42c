import { splitTable } from "./filters.ts";
import type { Topology } from "./nodes.ts";

/** What every node holds of a table that nothing has emptied or loaded. */
export const TABLE_BYTES = 10_240;
export const SCHEMA_TABLE = "system_schema.tables";

export interface Table {
  /** On each node. */
  readonly bytes: number;
  readonly tombstoneGc: string;
}

export interface View {
  readonly keyspace: string;
  readonly name: string;
  readonly type: "MaterializedView" | "SecondaryIndex";
  readonly baseTable: string;
}

/** The number of replicas by datacenter. */
export type Replication = Readonly<Record<string, number>>;

/** A database's schema and data. Never changed in place, so that snapshots and whole fleets share one. */
export interface Contents {
  readonly keyspaces: ReadonlyMap<string, Replication>;
  /** By `keyspace.table`. */
  readonly tables: ReadonlyMap<string, Table>;
  readonly views: readonly View[];
}

export const EMPTY_TABLE: Table = { bytes: 0, tombstoneGc: "timeout" };

/** The replicated system table is why a backup of an empty database succeeds. */
export const NO_CONTENTS: Contents = {
  keyspaces: new Map([["system_traces", {}]]),
  tables: new Map([["system_traces.events", EMPTY_TABLE]]),
  views: [],
};

const FIRST_VIEWS: View[] = [
  { keyspace: "ks1", name: "t2_v_idx", type: "SecondaryIndex", baseTable: "t2" },
  { keyspace: "ks1", name: "t1_by_v", type: "MaterializedView", baseTable: "t1" },
];

/** For a keyspace, or a `keyspace.table`. */
export const isSystem = (name: string) => /^system(_|\.|$)/.test(name);

export const baseOf = ({ keyspace, baseTable }: View) => `${keyspace}.${baseTable}`;

export const viewName = ({ keyspace, name }: View) => `${keyspace}.${name}`;

export const replicationIn = ({ datacenters }: Topology): Replication =>
  Object.fromEntries(Object.entries(datacenters).map(([dc, addresses]) => [dc, Math.min(3, addresses.length)]));

function memoized<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

const firstTable = (keyspace: string): Table =>
  isSystem(keyspace) ? EMPTY_TABLE : { bytes: TABLE_BYTES, tombstoneGc: keyspace === "ks2" ? "repair" : "timeout" };

/** What a database holds until a control or a restore changes it. */
export const firstContents = memoized((topology: Topology): Contents => {
  const keyspaces = Object.entries(topology.keyspaces);
  const tables = new Map(
    keyspaces.flatMap(([keyspace, names]) => names.map((name) => [`${keyspace}.${name}`, firstTable(keyspace)])),
  );
  return {
    keyspaces: new Map(keyspaces.map(([keyspace]) => [keyspace, replicationIn(topology)])),
    tables,
    views: FIRST_VIEWS.filter((view) => tables.has(baseOf(view))),
  };
});

export const tablesByKeyspace = memoized(({ keyspaces, tables }: Contents): Record<string, string[]> => {
  const parts = [...tables.keys()].map(splitTable);
  const tablesOf = (name: string) => parts.filter(({ keyspace }) => keyspace === name).map(({ table }) => table);
  return Object.fromEntries([...keyspaces.keys()].map((name) => [name, tablesOf(name)]));
});

/** Every database has the system tables, also one whose topology does not name them. */
export function tableOf({ tables }: Contents, name: string): Table | undefined {
  if (name === SCHEMA_TABLE) return { ...EMPTY_TABLE, bytes: TABLE_BYTES };
  return tables.get(name) ?? (isSystem(name) ? EMPTY_TABLE : undefined);
}

/** On one node. */
export const bytesOf = (contents: Contents, names: string[]) =>
  names.reduce((sum, name) => sum + (tableOf(contents, name)?.bytes ?? 0), 0);

export const withKeyspace = (contents: Contents, name: string, replication: Replication): Contents => ({
  ...contents,
  keyspaces: new Map(contents.keyspaces).set(name, replication),
});

export const withTable = (contents: Contents, name: string, table: Table): Contents => ({
  ...contents,
  tables: new Map(contents.tables).set(name, table),
});

export function withTableChanged(contents: Contents, name: string, changes: Partial<Table>): Contents {
  const table = contents.tables.get(name);
  return table ? withTable(contents, name, { ...table, ...changes }) : contents;
}

export const withoutViews = (contents: Contents, views: readonly View[]): Contents => ({
  ...contents,
  views: contents.views.filter((view) => !views.some((other) => viewName(other) === viewName(view))),
});

export const withViews = (contents: Contents, views: readonly View[]): Contents => ({
  ...contents,
  views: [...withoutViews(contents, views).views, ...views],
});

/** Their views go with them. */
export const withoutTables = (contents: Contents, isDropped: (name: string) => boolean): Contents => ({
  ...contents,
  tables: new Map([...contents.tables].filter(([name]) => !isDropped(name))),
  views: contents.views.filter((view) => !isDropped(baseOf(view))),
});

export const withoutKeyspaces = (contents: Contents, names: string[]): Contents => ({
  ...withoutTables(contents, (table) => names.includes(splitTable(table).keyspace)),
  keyspaces: new Map([...contents.keyspaces].filter(([name]) => !names.includes(name))),
});
