import { hasStatus, type KubernetesApi } from "../../kubernetes/api.ts";
import { isCrdServed } from "../../kubernetes/clusters.ts";
import { freeFrom, LEASES, type RawLease } from "../../kubernetes/operator.ts";
import { type Resource, resourcePath } from "../../kubernetes/watcher.ts";
import { crdNameOf } from "../../resources/kind.ts";
import { MANAGER_TASK } from "../../resources/manager-task.ts";
import { keyOf, parseKey } from "../../resources/names.ts";
import { nameOf } from "./cluster-objects.ts";
import { JOURNAL_ANNOTATION, type Journal, readJournal } from "./journal.ts";
import { type KubernetesObject, list, pathOf, Writer } from "./kubernetes.ts";

const DEPLOYMENTS: Resource = { root: "/apis/apps/v1", plural: "deployments" };
const PODS: Resource = { root: "/api/v1", plural: "pods" };

/** The Deployment that syncs tasks: from Operator 1.18, and up to 1.17. Its Lease is named after it. */
const NAMES = { operator: "scylla-operator", controller: "scylla-manager-controller" } as const;
const WRITE_ATTEMPTS = 5;

interface Deployment extends KubernetesObject {
  spec: { replicas: number; selector: { matchLabels?: Record<string, string> } };
  status?: { replicas?: number };
}

const findByName = (api: KubernetesApi, name: string) =>
  list<Deployment>(api, DEPLOYMENTS, undefined, { fieldSelector: `metadata.name=${name}` });

async function findDeployment(api: KubernetesApi, name: string, given: string | undefined): Promise<Deployment> {
  if (given !== undefined) {
    const key = parseKey(given);
    const found = key && (await api.find<Deployment>(resourcePath(DEPLOYMENTS, key.namespace, key.name)));
    if (!found)
      throw new Error(`--deployment: there is no Deployment ${JSON.stringify(given)}; expected NAMESPACE/NAME`);
    return found;
  }
  const [only, ...others] = await findByName(api, name);
  if (only && others.length === 0) return only;
  throw new Error(`${only ? "more than one" : "no"} Deployment is named ${name}; pass --deployment NAMESPACE/NAME`);
}

export class OperatorDeployment {
  readonly key: string;

  private constructor(
    private readonly api: KubernetesApi,
    readonly kind: keyof typeof NAMES,
    /** As this command last read or wrote it. */
    private known: Deployment,
  ) {
    this.key = keyOf(nameOf(known));
  }

  static async find(api: KubernetesApi, given: string | undefined): Promise<OperatorDeployment> {
    const kind = (await isCrdServed(api, crdNameOf(MANAGER_TASK))) ? "operator" : "controller";
    if (kind === "operator" && (await findByName(api, NAMES.controller)).some(({ spec }) => spec.replicas > 0)) {
      throw new Error(`${NAMES.controller} runs beside the CRDs of Operator 1.18 or later; finish that upgrade first`);
    }
    return new OperatorDeployment(api, kind, await findDeployment(api, NAMES[kind], given));
  }

  get replicas(): number {
    return this.known.spec.replicas;
  }

  get journal(): Journal | undefined {
    return readJournal(this.known);
  }

  /** For after a failure, when someone else may have changed it. */
  async describeLive(): Promise<string> {
    const live = await this.#read().catch(() => undefined);
    if (!live) return `The hand-over is unfinished, and ${this.key} may be scaled to zero`;
    const isUnfinished = (readJournal(live)?.step ?? "done") !== "done";
    const state = isUnfinished ? "The hand-over is unfinished" : "No hand-over is under way";
    return `${state}, and ${this.key} is scaled to ${live.spec.replicas || "zero"}`;
  }

  /** Sets both in one write, so that the count is never lost. Undefined removes the journal. */
  async record(journal: Journal | undefined, replicas = this.replicas): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const { metadata } = await this.#readUnchanged();
      try {
        this.known = await this.#patch(new Writer(this.api), journal, replicas, metadata.resourceVersion);
        return;
      } catch (error) {
        // Its status changes while pods come and go.
        if (!hasStatus(error, 409) || attempt === WRITE_ATTEMPTS) throw error;
      }
    }
  }

  /** Tries what a hand-over would do to it, and changes nothing. */
  async rehearse(journal: Journal): Promise<void> {
    await Promise.all([this.#patch(new Writer(this.api, { isDryRun: true }), journal, 0), this.#hasPods()]);
  }

  async holdsLease(): Promise<boolean> {
    const path = resourcePath(LEASES, this.known.metadata.namespace, `${NAMES[this.kind]}-lock`);
    const lease = await this.api.find<RawLease>(path);
    // One that was let go is free at once, even if this machine's clock is behind.
    return lease?.spec?.holderIdentity ? freeFrom(lease) > Date.now() : false;
  }

  /** Throws if someone else has scaled it. */
  async isStopped(): Promise<boolean> {
    const [{ spec, status }, hasPods, holdsLease] = await Promise.all([
      this.#readUnchanged(),
      this.#hasPods(),
      this.holdsLease(),
    ]);
    return spec.replicas === 0 && !status?.replicas && !hasPods && !holdsLease;
  }

  async requireStopped(): Promise<void> {
    if (!(await this.isStopped())) throw new Error(`${this.key} is running again; pause whatever started it`);
  }

  #read(): Promise<Deployment> {
    return this.api.request({ path: pathOf(DEPLOYMENTS, this.known) });
  }

  /** The generation also gives away a start and a stop between two looks, and a second run of this command. */
  async #readUnchanged(): Promise<Deployment> {
    const live = await this.#read();
    const { uid, generation } = this.known.metadata;
    if (live.metadata.uid === uid && live.metadata.generation === generation) return live;
    throw new Error(
      `something else has changed or started ${this.key}; pause Argo CD and the like, or let another run of this command end`,
    );
  }

  async #hasPods(): Promise<boolean> {
    const { metadata, spec } = this.known;
    const labelSelector = Object.entries(spec.selector.matchLabels ?? {}).map((pair) => pair.join("="));
    const fieldSelector = "status.phase!=Failed,status.phase!=Succeeded";
    const pods = await list(this.api, PODS, metadata.namespace, { labelSelector: labelSelector.join(), fieldSelector });
    return pods.length > 0;
  }

  #patch(writer: Writer, journal: Journal | undefined, replicas: number, resourceVersion?: string) {
    return writer.patch<Deployment>(pathOf(DEPLOYMENTS, this.known), {
      metadata: { resourceVersion, annotations: { [JOURNAL_ANNOTATION]: journal ? JSON.stringify(journal) : null } },
      spec: { replicas },
    });
  }
}
