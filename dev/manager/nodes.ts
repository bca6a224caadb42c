import type { Contents } from "./contents.ts";
import type { Database } from "./databases.ts";

export const NODE_MODES = ["up", "degraded", "cqlauth", "cqldown", "unreachable"] as const;

export type NodeMode = (typeof NODE_MODES)[number];

export interface Topology {
  /** Node addresses by datacenter. */
  datacenters: Record<string, string[]>;
  /** Tables by keyspace. */
  keyspaces: Record<string, string[]>;
}

export const DEFAULT_TOPOLOGY: Topology = {
  datacenters: { dc1: ["10.100.0.1", "10.100.0.2"], dc2: ["10.100.0.3", "10.100.0.4"] },
  keyspaces: { ks1: ["t1", "t2"], ks2: ["t1", "t2"] },
};

/** The ScyllaDB cluster behind a registration. When it is `degraded`, its last node is down. */
export interface Nodes extends Topology {
  mode: NodeMode;
  database: Database;
  contents: Contents;
  /** Whether CQL demands a password, and Manager has none stored. */
  lacksPassword: boolean;
  /** Whether Manager has a CQL password stored, and it is wrong. */
  refusesPassword: boolean;
}

export interface Node {
  dc: string;
  address: string;
}

export const allNodes = ({ datacenters }: Topology): Node[] =>
  Object.entries(datacenters).flatMap(([dc, addresses]) => addresses.map((address) => ({ dc, address })));

export function liveNodes(nodes: Nodes): Node[] {
  if (nodes.mode === "unreachable") return [];
  return nodes.mode === "degraded" ? allNodes(nodes).slice(0, -1) : allNodes(nodes);
}

export const connectionRefused = (address: string | undefined) =>
  `giving up after 4 attempts: dial tcp ${address}:10001: connect: connection refused`;

/** A value for all clusters, with exceptions by name. */
export class PerCluster<T> {
  private readonly exceptions = new Map<string, T>();

  constructor(private common: T) {}

  set(value: T, clusterName?: string): void {
    if (clusterName === undefined) {
      this.common = value;
      this.exceptions.clear();
    } else {
      this.exceptions.set(clusterName, value);
    }
  }

  get(clusterName: string): T {
    return this.exceptions.get(clusterName) ?? this.common;
  }
}

export const NO_KNOWN_HOST = "unable to connect to any of cluster's known hosts";

export const NO_CREDENTIALS =
  "cluster requires CQL authentication but username/password was not set. " +
  "Use 'sctool cluster update --username --password' for adding them";
