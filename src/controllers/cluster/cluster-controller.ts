import type { Claims, Stored } from "../../queue/claims.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { SCYLLA_CLUSTER } from "../../resources/scylla-cluster.ts";
import type { Controller, Result, Turn } from "../controller.ts";
import type { SyncUses } from "./sync.ts";
import { Sync } from "./sync.ts";

/** A sync that finds nothing to do is over in a few milliseconds, so an edit waits for it and not for a new turn. */
const EDIT_PATIENCE_MS = 160;

export class ClusterController implements Controller {
  readonly kind = SCYLLA_CLUSTER;

  constructor(
    private readonly claims: Claims,
    private readonly uses: SyncUses,
  ) {}

  async reconcile(name: ObjectName, turn: Turn): Promise<Result> {
    const claim = await this.claims.claim(keyOf(name), turn.urgent ? EDIT_PATIENCE_MS : 0);
    let stored: Stored | undefined;
    try {
      const result = await new Sync(this.uses, name, claim, turn).run();
      stored = result.stored;
      return result;
    } finally {
      await claim.release(stored);
    }
  }
}
