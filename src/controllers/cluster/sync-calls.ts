import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { ManagerClient, NewManagerClient } from "../../manager/client.ts";
import type { Claim } from "../../queue/claims.ts";
import { LABEL } from "../../tasks/labels.ts";
import { oldManagerError } from "../../tasks/plan/registration.ts";
import type { Turn } from "../controller.ts";
import type { Directory } from "./directory.ts";
import { Blocked } from "./failure.ts";
import type { SyncRecord } from "./reporter.ts";

/** The watch's copy is out of date, so the sync begins again from a live read. */
export class StaleCache extends Error {}

/** A sync's ways to Manager. Before each write they confirm that it still has the right to write. */
export class SyncCalls {
  readonly manager: ManagerClient;
  /** For what may be written while the Operator syncs the cluster: credentials, and the tasks of our own objects. */
  readonly besideOperator: ManagerClient;
  /** The ScyllaCluster has not been read live. */
  trustsCache = false;
  /** The id of a registration that was taken from memory, and has not been read since. */
  unreadId: string | undefined;

  constructor(
    private readonly uses: { newManagerClient: NewManagerClient; directory: Directory; operator: OperatorPresence },
    private readonly record: SyncRecord,
    private readonly claim: Claim,
    turn: Turn,
  ) {
    const confirming = (confirm: () => Promise<AbortSignal>) => async (isWrite: boolean) => {
      const signal = isWrite ? await confirm() : await this.#learnToken();
      turn.countCall(1);
      return signal;
    };
    this.manager = uses.newManagerClient({
      beforeCall: confirming(() => this.#confirmSoleWriter()),
      afterCall: () => turn.countCall(-1),
      failsFast: !turn.urgent,
    });
    this.besideOperator = this.manager.withHooks({ beforeCall: confirming(() => this.#confirmClaim()) });
  }

  async requireNewManager(): Promise<void> {
    const tooOld = oldManagerError(await this.uses.directory.version());
    if (tooOld) throw new Blocked(tooOld);
  }

  /** Any reply but the list of tasks may quote the token, and the client blots out only what it has seen. */
  async #learnToken(): Promise<undefined> {
    const id = this.unreadId;
    this.unreadId = undefined;
    if (id) await this.manager.findCluster(id);
  }

  async #confirmClaim(): Promise<AbortSignal> {
    if (this.trustsCache) throw new StaleCache();
    // A registration that carries our label shows that this Manager keeps labels.
    const keepsLabels = this.record.application?.planner.registration?.labels[LABEL.instance];
    if (!keepsLabels) await this.requireNewManager();
    return this.claim.confirm();
  }

  async #confirmSoleWriter(): Promise<AbortSignal> {
    const { record } = this;
    const signal = await this.#confirmClaim();
    record.observeOnly = record.cluster && this.uses.operator.reasonToObserve(record.cluster);
    if (record.observeOnly) throw new Blocked(record.observeOnly);
    return signal;
  }
}
