import { KubernetesError } from "../../kubernetes/api.ts";
import type { Clusters } from "../../kubernetes/clusters.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import { SecretError, type Secrets } from "../../kubernetes/secrets.ts";
import type { ManagerClient } from "../../manager/client.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { sameJson } from "../../shared/json.ts";
import { specError } from "../../tasks/desired/desired-tasks.ts";
import { showsPolicy } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Directory } from "./directory.ts";
import { Blocked } from "./failure.ts";
import { type LoginSecrets, readLoginSecrets } from "./logins.ts";
import type { HeldCluster } from "./lookup.ts";
import { Lookup } from "./lookup.ts";
import type { Remembered } from "./remembered.ts";
import { withoutToken } from "./remembered.ts";
import type { Token } from "./tokens.ts";
import { Tokens } from "./tokens.ts";

/** Everything that a plan is made from. */
export interface Observation {
  cluster: ScyllaCluster;
  policy: Policy | undefined;
  inManager: HeldCluster;
  token: Token | SecretError;
  logins: LoginSecrets;
}

/** Reads what a plan is made from. */
export class Observer {
  readonly #tokens: Tokens;

  constructor(
    private readonly uses: {
      instance: string;
      clusters: Clusters;
      policies: Policies;
      secrets: Secrets;
      directory: Directory;
    },
  ) {
    this.#tokens = new Tokens(uses.secrets);
  }

  lookUp(cluster: ObjectName, manager: ManagerClient, pinners: string[] = []): Lookup {
    return new Lookup(this.uses, manager, keyOf(cluster), pinners);
  }

  forget(cluster: ObjectName): void {
    this.#tokens.forget(keyOf(cluster));
  }

  /** Whether what Manager lists is still what was remembered, with the token of the Secret. */
  confirms(cluster: ObjectName, remembered: Remembered, listed: Registration | undefined): boolean {
    if (!listed || !sameJson(withoutToken(listed), remembered.registration)) return false;
    return this.#tokens.recognise(cluster, listed.token)?.version === remembered.tokenVersion;
  }

  cachedPolicy(cluster: ObjectName): Policy | undefined {
    return this.uses.policies.watcher.items.get(keyOf(cluster));
  }

  /** `live` asks for more than the watch has seen; a policy that the watch may have missed is read live regardless. */
  async readPolicy(cluster: ObjectName, live: boolean): Promise<Policy | undefined> {
    const cached = this.cachedPolicy(cluster);
    return this.uses.policies.watcher.outageIn(cluster.namespace) || (live && cached)
      ? this.#readLivePolicy(cluster)
      : cached;
  }

  /** A sync's reads, outside any sync. */
  observeNow(cluster: ScyllaCluster, manager: ManagerClient): Promise<Observation> {
    const findHeld = () =>
      this.lookUp(cluster, manager).find({ uid: cluster.uid, recordedId: cluster.status.managerId });
    return this.observe(cluster, { policy: this.#readLivePolicy(cluster), findHeld });
  }

  async observe(
    cluster: ScyllaCluster,
    sources: { policy: Promise<Policy | undefined>; findHeld(): Promise<HeldCluster>; token?: Token },
  ): Promise<Observation> {
    const tooLarge = specError(cluster.spec);
    if (tooLarge) throw new Blocked(tooLarge);

    const readToken = (heldByManager?: string) =>
      this.#tokens.read(cluster, heldByManager).catch((error) => {
        if (error instanceof SecretError) return error;
        throw error;
      });
    const [inManager, knownPolicy, firstToken] = await Promise.all([
      sources.findHeld(),
      sources.policy,
      sources.token ?? (this.#tokens.hasRead(cluster) ? undefined : readToken()),
    ]);
    const { registration, tasks } = inManager;
    // Undoing a policy's work takes more than the watch's word that it is gone.
    const hadPolicy = !knownPolicy && ((registration && showsPolicy(registration)) || tasks.some(showsPolicy));
    const policy = hadPolicy ? await this.#readLivePolicy(cluster) : knownPolicy;
    const [token, logins] = await Promise.all([
      firstToken ?? readToken(registration?.token),
      readLoginSecrets(this.uses.secrets, policy),
    ]);
    return { cluster, policy, inManager, token, logins };
  }

  async #readLivePolicy(cluster: ObjectName): Promise<Policy | undefined> {
    try {
      return await this.uses.policies.readLive(cluster);
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      throw new KubernetesError(`nothing is changed while the ScyllaTaskPolicy cannot be read: ${error.message}`);
    }
  }
}
