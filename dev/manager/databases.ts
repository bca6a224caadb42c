import { createHash } from "node:crypto";
import type { Contents } from "./contents.ts";

/** Never changed in place, so that a run can remember the nodes that it began on. */
export interface Database {
  readonly host: string;
  /** 1, and one more with each replacement. */
  readonly generation: number;
  /** The address of each node that has been replaced, once for each time. */
  readonly replacedNodes: readonly string[];
  /** What CQL demands, if anything. */
  readonly password?: string;
  readonly scyllaVersion: string;
  /** Unset while it holds what its topology says. */
  readonly contents?: Contents;
}

export const nodeIdentity = ({ host, generation, replacedNodes }: Database, address: string) =>
  `${host} ${generation} ${address} ${replacedNodes.filter((replaced) => replaced === address).length}`;

export function derivedUuid(text: string): string {
  const digits = createHash("sha256").update(text).digest("hex");
  return digits.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}

/** Derived, so that a fleet's host ids take no memory. */
export const hostId = (database: Database, address: string) => derivedUuid(nodeIdentity(database, address));

/** The ScyllaDB clusters, by the host that a registration names. Only those that have changed are kept. */
export class Databases {
  private readonly changed = new Map<string, Database>();

  at(host: string): Database {
    return this.changed.get(host) ?? { host, generation: 1, replacedNodes: [], scyllaVersion: "2025.4.0" };
  }

  change(host: string, changes: Partial<Database>): void {
    this.changed.set(host, { ...this.at(host), ...changes });
  }

  replace(host: string, contents: Contents | undefined): void {
    this.change(host, { generation: this.at(host).generation + 1, replacedNodes: [], contents });
  }

  /** Takes the nodes in turn. */
  replaceNode(host: string, addresses: string[]): void {
    const old = this.at(host);
    const address = addresses[old.replacedNodes.length % addresses.length];
    if (address === undefined) throw new Error(`the database at ${host} has no nodes`);
    this.change(host, { replacedNodes: [...old.replacedNodes, address] });
  }
}
