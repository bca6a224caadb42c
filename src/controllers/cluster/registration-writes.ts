import { randomUUID } from "node:crypto";
import { SecretError } from "../../kubernetes/secrets.ts";
import type { ManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import { LABEL, readList, withLabels, writeList } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Change } from "../../tasks/plan/diff.ts";
import type { Notice } from "../../tasks/status/report.ts";
import type { Attempts } from "./attempts.ts";
import type { ClusterPlanner, Plan } from "./cluster-plan.ts";
import type { LoginWrite } from "./logins.ts";
import { describeLoginWrite, inheritedLoginRemovals, loginNotice, planLogins } from "./logins.ts";
import type { ClusterState } from "./state.ts";

/** A sync's writes to the cluster's registration. What was done stays on record here if an outage cuts it short. */
export class RegistrationWrites {
  /** Why the registration is not as it should be. */
  error: string | undefined;
  /** Of a registration that was there before. */
  changes: Change[] | undefined;
  readonly loginChanges: Change[] = [];
  readonly loginRefusals: Notice[] = [];
  /** The id that the cluster has just given up. */
  formerId: string | undefined;

  constructor(
    private readonly planner: ClusterPlanner,
    private readonly manager: ManagerClient,
    private readonly attempts: Attempts,
  ) {
    const { token } = planner.observation;
    if (token instanceof SecretError) this.error = token.message;
  }

  /** `earlierIds` are those that the last report had, for a Manager that has lost them. */
  async register(earlierIds: string[]): Promise<void> {
    const { planner } = this;
    const { desired, changes = [] } = planner.planRegistration() ?? {};
    if (!desired) return;
    if (planner.registration) {
      if (await this.#write(desired, () => this.manager.updateCluster(desired))) this.changes = changes;
    } else {
      const origin = planner.observation.inManager.isRecorded ? "recorded" : "derived";
      await this.#create(desired, {
        [LABEL.provisionalId]: origin,
        [LABEL.earlierIds]: writeList(earlierIds) || undefined,
      });
    }
    if (!this.error && changes.some(({ field }) => field === "authToken")) this.attempts.endWaits();
  }

  /** Under a new id, no run purges what is filed under the old one. The new one is random, so it has owned nothing. */
  async moveToNewId(old: Registration): Promise<void> {
    const { planner, manager } = this;
    const isRemoved = await this.#write(undefined, async () => {
      for (const task of planner.tasks.values()) await manager.disableTask(old.id, task);
      await manager.deleteCluster(old.id);
    });
    if (!isRemoved) return;
    planner.tasks.clear();
    planner.facts.listings.clear();
    const { desired } = planner.planRegistration() ?? {};
    const earlierIds = writeList([...new Set([old.id, ...readList(old.labels[LABEL.earlierIds])])]);
    if (desired) await this.#create({ ...desired, id: randomUUID() }, { [LABEL.earlierIds]: earlierIds });
    if (planner.registration) this.formerId = old.id;
  }

  /** False if Manager refused what no backup may run without: which snapshots are at risk, and whose secrets it has. */
  async record(held: Registration, { records, inheritedSecrets }: Plan): Promise<boolean> {
    const changed = Object.keys(records).filter((name) => records[name] !== held.labels[name]);
    this.planner.stopped = new Set(readList(records[LABEL.suspendedTasks]));
    if (changed.length === 0 || this.attempts.isRefused(RECORDS)) return !isVital(changed, inheritedSecrets);

    let desired = { ...held, labels: withLabels(held.labels, records) };
    const refusal = await this.attempts.attemptOrGoOn(RECORDS, [records], async () => {
      for (const removal of inheritedLoginRemovals(held, inheritedSecrets)) {
        if (await this.manager.deleteClusterSecret(held.id, removal.part)) desired = removal.apply(desired);
      }
      await this.manager.updateCluster(desired);
    });
    if (!refusal) this.planner.registration = desired;
    return !refusal || !isVital(changed, inheritedSecrets);
  }

  /** Why Manager lacks the records, if it does. */
  get recordsRefusal(): string | undefined {
    return this.attempts.refusalOf(RECORDS);
  }

  async writeLogin(held: Registration, write: LoginWrite): Promise<void> {
    const desired = write.apply(held);
    if (await this.#sendLogin(desired, write)) this.planner.registration = desired;
  }

  /** Into a registration of the Operator's, which keeps credentials that it did not send, and puts TLS back. */
  async lendLogins(held: Registration, state: ClusterState): Promise<void> {
    const lent = state.lent?.id === held.id ? state.lent : { id: held.id, labels: {} };
    state.lent = lent;
    const { observation, lostLogins } = this.planner;
    const secrets = { ...observation.logins, ssl_user_cert: undefined };
    for (const write of planLogins(secrets, { ...held, labels: lent.labels }, lostLogins)) {
      if (await this.#sendLogin(held, write)) lent.labels = write.apply({ ...held, labels: lent.labels }).labels;
    }
  }

  async #sendLogin(registration: Registration, write: LoginWrite): Promise<boolean> {
    const { part, field, version, values } = write;
    if (this.attempts.isRefused(part)) return false;
    const refusal = await this.attempts.attempt(part, [version], async () => {
      // Before the label goes, which is all that says whose they are.
      if (!values && !(await this.manager.deleteClusterSecret(registration.id, part)))
        throw new ManagerRefusal("it still has the keys, and deletes them only from version 3.7; upgrade it");
      await this.manager.updateCluster(registration, values);
    });
    if (refusal) {
      this.loginRefusals.push(loginNotice(part, `Manager refused ${field}: ${refusal}`));
      return false;
    }
    this.planner.lostLogins.delete(part);
    this.loginChanges.push(describeLoginWrite(write));
    // A backup is checked over CQL, so new credentials may be what it was waiting for.
    this.attempts.endWaits();
    return true;
  }

  #create(desired: Registration, labels: Record<string, string | undefined>): Promise<boolean> {
    const registration = { ...desired, labels: withLabels(desired.labels, labels) };
    return this.#write(registration, () => this.manager.createCluster(registration));
  }

  async #write(result: Registration | undefined, write: () => Promise<void>): Promise<boolean> {
    const { token, cluster } = this.planner.observation;
    const version = token instanceof SecretError ? undefined : token.version;
    const refusal = await this.attempts.attempt("registration", [version, cluster.uid], write);
    const hint = refusal?.includes("unable to connect") ? "; a wrong auth token looks the same" : "";
    if (refusal) this.error = `Manager refused the cluster: ${refusal}${hint}`;
    else this.planner.registration = result;
    return !refusal;
  }
}

const RECORDS = "records";

const isVital = (changed: string[], inheritedSecrets: Plan["inheritedSecrets"]): boolean =>
  inheritedSecrets === "all" || changed.includes(LABEL.orphans) || changed.includes(LABEL.earlierBackups);
