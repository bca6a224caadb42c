import {
  type Contents,
  EMPTY_TABLE,
  firstContents,
  isSystem,
  NO_CONTENTS,
  replicationIn,
  viewName,
  withKeyspace,
  withoutKeyspaces,
  withoutTables,
  withTable,
  withTableChanged,
} from "../contents.ts";
import { splitTable } from "../filters.ts";
import { allNodes, DEFAULT_TOPOLOGY, NODE_MODES, type NodeMode, type Topology } from "../nodes.ts";
import { checkOneOf, Server } from "./server.ts";

/** Without the system's keyspaces and tables. */
export interface DatabaseState {
  keyspaces: string[];
  /** By `keyspace.table`. The size is that of all nodes together. */
  tables: Record<string, { size: number; tombstone_gc: string }>;
  /** Views and indexes, as `keyspace.name`. */
  views: string[];
}

/** The ScyllaDB clusters behind the registrations. */
export abstract class DatabaseControls extends Server {
  setNodes(mode: NodeMode, clusterName?: string): void {
    checkOneOf("node mode", mode, NODE_MODES);
    this.conditions.nodeModes.set(mode, clusterName);
  }

  /** Replaces the datacenters and keyspaces that tasks are checked against. An omitted one becomes the default. */
  setTopology(topology: Partial<Topology>, clusterName?: string): void {
    const { datacenters = DEFAULT_TOPOLOGY.datacenters, keyspaces = DEFAULT_TOPOLOGY.keyspaces } = topology;
    this.conditions.topologies.set({ datacenters, keyspaces }, clusterName);
  }

  /** Puts a new database, with new host ids, behind the cluster's host. It holds what the topology says, or nothing. */
  replaceDatabase(nameOrId: string, { empty = false }: { empty?: boolean } = {}): void {
    this.conditions.databases.replace(this.addressOf(nameOrId).host, empty ? NO_CONTENTS : undefined);
  }

  /** Gives one node a new host id, and the next node the next time. */
  replaceNode(nameOrId: string): void {
    const { name, host } = this.addressOf(nameOrId);
    const addresses = allNodes(this.conditions.topologies.get(name)).map(({ address }) => address);
    this.conditions.databases.replaceNode(host, addresses);
  }

  /** Sets the CQL password that the cluster's database demands. With none, it takes any. */
  setPassword(nameOrId: string, password?: string): void {
    this.conditions.databases.change(this.addressOf(nameOrId).host, { password });
  }

  setScyllaVersion(nameOrId: string, scyllaVersion: string): void {
    if (!/^\d+\.\d+/.test(scyllaVersion)) throw new Error(`${scyllaVersion} is not a version such as 2025.4.0`);
    this.conditions.databases.change(this.addressOf(nameOrId).host, { scyllaVersion });
  }

  /** Drops every user keyspace. The host ids stay. */
  emptyDatabase(nameOrId: string): void {
    this.setContents(nameOrId, NO_CONTENTS);
  }

  /** Afterwards the table and its keyspace exist, and the table is empty. */
  createTable(nameOrId: string, table: string): void {
    if (!/^[^.]+\.[^.]+$/.test(table)) throw new Error(`${table} is not of the form keyspace.table`);
    const contents = this.contentsOf(nameOrId);
    const { keyspace } = splitTable(table);
    const replication = contents.keyspaces.get(keyspace) ?? replicationIn(this.topologyOf(nameOrId));
    const empty = { ...(contents.tables.get(table) ?? EMPTY_TABLE), bytes: 0 };
    this.setContents(nameOrId, withTable(withKeyspace(contents, keyspace, replication), table, empty));
  }

  /** Its views go with it, and its keyspace stays. */
  dropTable(nameOrId: string, table: string): void {
    this.setContents(
      nameOrId,
      withoutTables(this.contentsWith(nameOrId, table), (name) => name === table),
    );
  }

  dropKeyspace(nameOrId: string, keyspace: string): void {
    this.setContents(nameOrId, withoutKeyspaces(this.contentsOf(nameOrId), [keyspace]));
  }

  truncateTable(nameOrId: string, table: string): void {
    this.setContents(nameOrId, withTableChanged(this.contentsWith(nameOrId, table), table, { bytes: 0 }));
  }

  database(nameOrId: string): DatabaseState {
    const { keyspaces, tables, views } = this.contentsOf(nameOrId);
    const nodes = allNodes(this.topologyOf(nameOrId)).length;
    const userTables = [...tables].filter(([name]) => !isSystem(name));
    return {
      keyspaces: [...keyspaces.keys()].filter((name) => !isSystem(name)).sort(),
      tables: Object.fromEntries(
        userTables.map(([name, table]) => [name, { size: nodes * table.bytes, tombstone_gc: table.tombstoneGc }]),
      ),
      views: views.map(viewName).sort(),
    };
  }

  /** A cluster that is not registered is taken to be at the service that Scylla Operator makes for it. */
  private addressOf(nameOrId: string): { name: string; host: string } {
    const cluster = this.backend.manager.find(nameOrId)?.cluster;
    if (cluster) return cluster;
    const [, namespace, name] = /^([^/]+)\/([^/]+)$/.exec(nameOrId) ?? [];
    if (!name) throw new Error(`cluster ${nameOrId} is not registered, and its name is not of the form namespace/name`);
    return { name: nameOrId, host: `${name}-client.${namespace}.svc` };
  }

  private topologyOf(nameOrId: string): Topology {
    return this.conditions.topologies.get(this.addressOf(nameOrId).name);
  }

  private contentsOf(nameOrId: string): Contents {
    return (
      this.conditions.databases.at(this.addressOf(nameOrId).host).contents ?? firstContents(this.topologyOf(nameOrId))
    );
  }

  private contentsWith(nameOrId: string, table: string): Contents {
    const contents = this.contentsOf(nameOrId);
    if (!contents.tables.has(table)) throw new Error(`the database of ${nameOrId} has no table ${table}`);
    return contents;
  }

  private setContents(nameOrId: string, contents: Contents): void {
    this.conditions.databases.change(this.addressOf(nameOrId).host, { contents });
  }
}
