import {
  baseOf,
  type Contents,
  isSystem,
  type Replication,
  type Table,
  type View,
  viewName,
  withKeyspace,
  withTable,
  withViews,
} from "./contents.ts";
import { derivedUuid } from "./databases.ts";
import { splitTable } from "./filters.ts";

/** A row of a schema file, with what it does to a database. */
export interface Statement {
  keyspace: string;
  name: string;
  type: "keyspace" | "table" | "view" | "index";
  /** Without the semicolon. */
  cql: string;
  apply(contents: Contents): Contents;
}

export const STRATEGY = "org.apache.cassandra.locator.NetworkTopologyStrategy";

export function viewCql(view: View, clause = ""): string {
  if (view.type === "SecondaryIndex") return `CREATE INDEX ${clause}${view.name} ON ${baseOf(view)}(v)`;
  const select = `SELECT * FROM ${baseOf(view)} WHERE v IS NOT NULL AND id IS NOT NULL`;
  return `CREATE MATERIALIZED VIEW ${clause}${viewName(view)} AS ${select} PRIMARY KEY (v, id)`;
}

function keyspaceStatement(name: string, replication: Replication): Statement {
  const options = Object.entries({ class: STRATEGY, ...replication }).map(([key, value]) => `'${key}': '${value}'`);
  const rest = "durable_writes = true AND tablets = {'enabled': false}";
  return {
    keyspace: name,
    name,
    type: "keyspace",
    cql: `CREATE KEYSPACE ${name} WITH replication = {${options.join(", ")}} AND ${rest}`,
    apply: (contents) => withKeyspace(contents, name, replication),
  };
}

function tableStatement(name: string, { tombstoneGc }: Table): Statement {
  const { keyspace, table } = splitTable(name);
  const options = `ID = ${derivedUuid(name)} AND tombstone_gc = {'mode': '${tombstoneGc}'}`;
  return {
    keyspace,
    name: table,
    type: "table",
    cql: `CREATE TABLE ${name} (id int, v int, PRIMARY KEY (id)) WITH ${options}`,
    apply: (contents) => withTable(contents, name, { bytes: contents.tables.get(name)?.bytes ?? 0, tombstoneGc }),
  };
}

const viewStatement = (view: View): Statement => ({
  keyspace: view.keyspace,
  name: view.name,
  type: view.type === "SecondaryIndex" ? "index" : "view",
  cql: viewCql(view),
  apply: (contents) => withViews(contents, [view]),
});

/** What `DESCRIBE SCHEMA` gives: each user keyspace, then each of its tables with that table's views. */
export function describeSchema({ keyspaces, tables, views }: Contents): Statement[] {
  const withItsViews = ([name, table]: [string, Table]) => [
    tableStatement(name, table),
    ...views.filter((view) => baseOf(view) === name).map(viewStatement),
  ];
  return [...keyspaces]
    .filter(([keyspace]) => !isSystem(keyspace))
    .flatMap(([keyspace, replication]) => [
      keyspaceStatement(keyspace, replication),
      ...[...tables].filter(([name]) => splitTable(name).keyspace === keyspace).flatMap(withItsViews),
    ]);
}
