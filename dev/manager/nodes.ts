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
}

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
