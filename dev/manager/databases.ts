import { createHash } from "node:crypto";

/** Never changed in place, so that a run can remember the nodes that it began on. */
export interface Database {
  readonly host: string;
  /** 1, and one more with each replacement. */
  readonly generation: number;
  /** The address of each node that has been replaced, once for each time. */
  readonly replacedNodes: readonly string[];
  /** What CQL demands, if anything. */
  readonly password?: string;
}

export const nodeIdentity = ({ host, generation, replacedNodes }: Database, address: string) =>
  `${host} ${generation} ${address} ${replacedNodes.filter((replaced) => replaced === address).length}`;

/** Derived, so that a fleet's host ids take no memory. */
export function hostId(database: Database, address: string): string {
  const digits = createHash("sha256").update(nodeIdentity(database, address)).digest("hex");
  return digits.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}

/** The ScyllaDB clusters, by the host that a registration names. Only those that a control has changed are kept. */
export class Databases {
  private readonly changed = new Map<string, Database>();

  at(host: string): Database {
    return this.changed.get(host) ?? { host, generation: 1, replacedNodes: [] };
  }

  replace(host: string): void {
    const old = this.at(host);
    this.changed.set(host, { ...old, generation: old.generation + 1, replacedNodes: [] });
  }

  /** Takes the nodes in turn. */
  replaceNode(host: string, addresses: string[]): void {
    const old = this.at(host);
    const address = addresses[old.replacedNodes.length % addresses.length];
    if (address === undefined) throw new Error(`the database at ${host} has no nodes`);
    this.changed.set(host, { ...old, replacedNodes: [...old.replacedNodes, address] });
  }

  setPassword(host: string, password: string | undefined): void {
    this.changed.set(host, { ...this.at(host), password });
  }
}
