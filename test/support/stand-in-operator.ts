import { setTimeout as sleep } from "node:timers/promises";
import { ensureNamespace } from "../../dev/stack/api-client.ts";
import { clusterPath } from "../../dev/stack/clusters.ts";

const PREFIX = "scylla-operator.scylladb.com/";
export const RELEASE = `${PREFIX}disable-global-scylladb-manager-integration`;
export const OWNER = `${PREFIX}owner-uid`;
const REGISTER = `${PREFIX}register-with-global-scylladb-manager`;
const API_VERSION = "scylla.scylladb.com/v1alpha1";
const [DATACENTER, REGISTRATION, TASK] = [
  "ScyllaDBDatacenter",
  "ScyllaDBManagerClusterRegistration",
  "ScyllaDBManagerTask",
];
const pluralOf = (kind) => `${kind.toLowerCase()}s`;

/** Those of Operator 1.18 and later, with no schema. */
export async function installNewCrds(kube) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1alpha1", served: true, storage: true, schema, subresources: { status: {} } }];
  for (const kind of [DATACENTER, REGISTRATION, TASK]) {
    const plural = pluralOf(kind);
    await kube.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      metadata: { name: `${plural}.scylla.scylladb.com` },
      spec: { group: "scylla.scylladb.com", scope: "Namespaced", names: { plural, kind }, versions },
    });
  }
}

/**
 * What the Operators do to the ScyllaCluster `db` that a hand-over must get right: copying annotations to pods, and
 * deleting from Manager. It works, and holds its Lease, while its Deployment has replicas. `name` says which it is.
 */
export async function startStandIn(site, { onTestFinished }, name) {
  const { kube, send, namespace } = site;
  const isOld = name === "scylla-manager-controller";
  const deployment = `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
  const lease = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/${name}-lock`;
  const statefulSet = `/apis/apps/v1/namespaces/${namespace}/statefulsets/db-a`;
  const pathOf = (kind, object = "") => `/apis/${API_VERSION}/namespaces/${namespace}/${pluralOf(kind)}/${object}`;
  const apply = (path, apiVersion, kind, object) =>
    send(
      "PATCH",
      `${path}?fieldManager=stand-in&force=true`,
      { apiVersion, kind, ...object, metadata: { name: path.split("/").at(-1), ...object.metadata } },
      { contentType: "application/apply-patch+yaml" },
    );
  const markSeen = (path, { metadata, status }) =>
    status?.observedGeneration === metadata.generation ||
    send("PATCH", `${path}/status`, { status: { observedGeneration: metadata.generation } });
  const workload = (annotations) => ({
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name }, annotations },
      spec: { containers: [{ name: "main", image: "none" }] },
    },
  });
  const tasksInManager = () => (site.manager.cluster(site.key()) ? site.tasks() : []);
  const deleteTask = ({ cluster_id, type, id }) => site.sctool("DELETE", `/cluster/${cluster_id}/task/${type}/${id}`);

  async function syncPods({ metadata, spec }) {
    const annotations = { ...(spec.podMetadata?.annotations ?? metadata.annotations), "prometheus.io/scrape": "true" };
    const set = { metadata: { labels: { "scylla/cluster": "db" } }, spec: workload(annotations) };
    await markSeen(statefulSet, await apply(statefulSet, "apps/v1", "StatefulSet", set));
  }

  function ensure(kind, objectName, ownerReferences) {
    const metadata = { finalizers: [`${PREFIX}deletion`], ownerReferences };
    const spec = { scyllaDBClusterRef: { kind: DATACENTER, name: "db" } };
    return apply(pathOf(kind, objectName), API_VERSION, kind, { metadata, spec });
  }

  async function finalize(kind, isUnwanted, deleteFromManager) {
    for (const { metadata } of (await send("GET", pathOf(kind))).items) {
      if (!isUnwanted && !metadata.deletionTimestamp) continue;
      if (metadata.finalizers?.length) await deleteFromManager(metadata.name);
      await send("PATCH", pathOf(kind, metadata.name), { metadata: { finalizers: null } });
      await kube.request("DELETE", pathOf(kind, metadata.name));
    }
  }

  async function syncObjects({ apiVersion, kind, metadata, spec }) {
    const isReleased = metadata.annotations?.[RELEASE] === "true";
    // The real one's controllers race, and this is the worse order: a stale label registers the cluster first.
    const { body: stale } = await kube.request("GET", pathOf(DATACENTER, "db"));
    if (stale.metadata?.labels?.[REGISTER] === "true") await ensure(REGISTRATION, "db");
    const copy = {
      labels: { [REGISTER]: String(!isReleased) },
      annotations: { [`${PREFIX}managed-hash`]: String(isReleased) },
    };
    await markSeen(
      pathOf(DATACENTER, "db"),
      await apply(pathOf(DATACENTER, "db"), API_VERSION, DATACENTER, { metadata: copy }),
    );
    await finalize(TASK, isReleased, (task) => deleteTask(site.task(task)));
    await finalize(REGISTRATION, isReleased, () =>
      site.sctool("DELETE", `/cluster/${site.manager.cluster(site.key()).id}`),
    );
    for (const { name: task } of isReleased ? [] : spec.backups) {
      const object = await ensure(TASK, task, [{ apiVersion, kind, name: "db", uid: metadata.uid }]);
      if (site.task(task).labels?.[OWNER]) continue;
      await site.sctoolUpdate(task, (held) => Object.assign(held, { labels: { [OWNER]: object.metadata.uid } }));
    }
  }

  async function deleteUnlisted({ spec }) {
    for (const task of tasksInManager())
      if (task.type === "backup" && !spec.backups.some(({ name }) => name === task.name)) await deleteTask(task);
  }

  async function syncAsController(cluster) {
    await deleteUnlisted(cluster);
    const labels = { [`${PREFIX}managed-hash`]: "hash" };
    await site.patchStatus({ backups: cluster.spec.backups.map(({ name }) => ({ name, labels })) });
  }

  async function reconcile({ syncsTasks }) {
    const cluster = await site.read();
    await syncPods(cluster);
    if (syncsTasks) await (isOld ? syncAsController(cluster) : syncObjects(cluster));
    await markSeen(clusterPath(namespace, "db"), cluster);
  }

  let heldLease;
  const faults = { isStalled: false, lacksLease: false };
  async function turn() {
    const isOn = (await send("GET", deployment)).spec.replicas > 0 && !faults.lacksLease;
    if (isOn !== heldLease) {
      // It is let go a minute ago, to spare the test the service's wait for a successor.
      const renewTime = new Date(Date.now() - (isOn ? 0 : 60_000)).toISOString().replace("Z", "000Z");
      const spec = { holderIdentity: isOn ? "pod" : "", leaseDurationSeconds: 600, renewTime };
      await apply(lease, "coordination.k8s.io/v1", "Lease", { spec });
      heldLease = isOn;
    }
    // Up to 1.17 the pods are another Deployment's work, and that one goes on.
    if (isOn || isOld) await reconcile({ syncsTasks: isOn && !faults.isStalled });
  }

  await ensureNamespace(kube.request, namespace);
  await apply(deployment, "apps/v1", "Deployment", { spec: { replicas: 3, ...workload() } });
  await turn();
  let isOver = false;
  let queue = Promise.resolve();
  const inTurn = (work) => {
    queue = queue.then(work);
    return queue;
  };
  const loop = (async () => {
    while (!isOver) await inTurn(turn).then(() => sleep(60));
  })();
  onTestFinished(async () => {
    isOver = true;
    await loop;
    await Promise.all([send("DELETE", deployment), site.remove()]);
  });

  return {
    replicas: async () => (await send("GET", deployment)).spec.replicas,
    scale: (replicas) => send("PATCH", deployment, { spec: { replicas } }),
    podTemplate: async () => (await send("GET", statefulSet)).spec.template,
    /** With `isStalled` it holds its Lease and syncs no task; with `lacksLease` it does neither. */
    setFaults: (changes) =>
      inTurn(() => {
        Object.assign(faults, changes);
        return turn();
      }),
    createOwnTask: (task, type) =>
      apply(pathOf(TASK, task), API_VERSION, TASK, {
        spec: { type, scyllaDBClusterRef: { kind: DATACENTER, name: "db" } },
      }),
    /** As if something had started it for a moment. */
    runOnce: () => inTurn(() => reconcile({ syncsTasks: true })),
  };
}
