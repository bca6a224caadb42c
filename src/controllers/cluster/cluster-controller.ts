import { type Claim, type Claims, ClaimTaken, type Stored } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import { LARGE_WEIGHT } from "../../resources/limits.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { SCYLLA_CLUSTER } from "../../resources/scylla-cluster.ts";
import { weightOf } from "../../tasks/desired/desired-tasks.ts";
import type { TaskReport } from "../../tasks/status/report.ts";
import type { Controller, Result, Turn } from "../controller.ts";
import type { SyncResult, SyncUses, TaskRequest } from "./sync.ts";
import { Sync } from "./sync.ts";

/** A sync that finds nothing to do is over in a few milliseconds, so an edit waits for it and not for a new turn. */
const EDIT_PATIENCE_MS = 160;
/** For each namespace, so that one tenant's slow clusters hold up no other's. */
const MOST_WEIGHT_AT_ONCE = 4;
const REQUEST_PATIENCE_MS = 15_000;

export class ClusterController implements Controller {
  readonly kind = SCYLLA_CLUSTER;
  readonly #atWork = new Set<{ namespace: string; weight: number }>();

  constructor(
    private readonly claims: Claims,
    private readonly queue: KeyQueue,
    private readonly uses: SyncUses,
  ) {}

  async reconcile(name: ObjectName, turn: Turn): Promise<Result> {
    const work = { ...name, weight: weightOf(this.uses.clusters.watcher.items.get(keyOf(name))?.spec) };
    let weight = work.weight;
    for (const other of this.#atWork) if (other.namespace === name.namespace) weight += other.weight;
    if (work.weight > LARGE_WEIGHT && weight > MOST_WEIGHT_AT_ONCE)
      throw new ClaimTaken("other large clusters are being synced");
    this.#atWork.add(work);
    try {
      return await this.#underClaim(name, turn.urgent ? EDIT_PATIENCE_MS : 0, (claim) =>
        new Sync(this.uses, name, claim, turn).run(),
      );
    } finally {
      this.#atWork.delete(work);
    }
  }

  /** Syncs the cluster at once, and acts on one task as part of that. Returns the task as it then is, if it still is. */
  async act(
    cluster: ScyllaCluster,
    request: TaskRequest,
  ): Promise<{ task?: TaskReport; runId?: string; released?: string | null }> {
    const turn = { urgent: true, outages: 0, countCall: () => {} };
    const {
      report,
      done,
      error,
      requeueAfterMs = Infinity,
    } = await this.#underClaim(cluster, REQUEST_PATIENCE_MS, (claim) =>
      new Sync(this.uses, cluster, claim, turn).runFor(cluster, request),
    );
    // The act is done, so a Redis that fails now must not make it look failed. A sweep follows its return.
    if (requeueAfterMs < Infinity) await this.queue.addRetry(keyOf(cluster), requeueAfterMs).catch(() => {});
    if (error) throw error;
    const released = request.action === "confirm" ? (done?.step.guard ?? null) : undefined;
    return { released, task: report?.tasks.find(({ id }) => id === done?.step.held?.id), runId: done?.runId };
  }

  async #underClaim<Done extends SyncResult>(
    name: ObjectName,
    patienceMs: number,
    sync: (claim: Claim) => Promise<Done>,
  ) {
    const claim = await this.claims.claim(keyOf(name), patienceMs);
    let stored: Stored | undefined;
    try {
      const result = await sync(claim);
      stored = result.stored;
      return result;
    } finally {
      await claim.release(stored);
    }
  }
}
