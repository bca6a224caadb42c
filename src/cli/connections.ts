import { Directory } from "../controllers/cluster/directory.ts";
import { SyncRequests } from "../controllers/cluster/sync-requests.ts";
import type { KubernetesApi } from "../kubernetes/api.ts";
import { Callers } from "../kubernetes/callers.ts";
import { Clusters } from "../kubernetes/clusters.ts";
import { EventRecorder } from "../kubernetes/events.ts";
import { watchJobs } from "../kubernetes/jobs.ts";
import { OperatorPresence } from "../kubernetes/operator.ts";
import { Policies } from "../kubernetes/policies.ts";
import { Scratch } from "../kubernetes/scratch.ts";
import { Secrets } from "../kubernetes/secrets.ts";
import { Breaker } from "../manager/breaker.ts";
import type { NewManagerClient } from "../manager/client.ts";
import { ManagerClient } from "../manager/client.ts";
import { Session } from "../manager/session.ts";
import type { CallResult } from "../manager/transport.ts";
import { ManagerTransport } from "../manager/transport.ts";
import { Bulletin } from "../queue/bulletin.ts";
import { Claims } from "../queue/claims.ts";
import { KeyQueue } from "../queue/key-queue.ts";
import { connectFailingFast } from "../queue/redis.ts";
import { SharedCache } from "../queue/shared-cache.ts";
import { Slots } from "../queue/slots.ts";
import type { Throttle } from "../queue/throttle.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { fingerprint } from "../shared/fingerprint.ts";
import type { Log } from "../shared/log.ts";
import { DAY_MS } from "../shared/time.ts";
import { Catalog } from "../snapshots/catalog.ts";
import type { Settings } from "./settings.ts";

/** The clients of Kubernetes, Redis and Manager, of which a process has one each. */
export function connect(
  instance: string,
  settings: Settings,
  api: KubernetesApi,
  { throttle, log, onCall }: { throttle: Throttle; log: Log; onCall(result: CallResult): void },
) {
  const { selection, onDelete } = settings;
  const prefix = `scylla-task-sync:${instance}`;
  // Installations of one instance share queues only if they watch the same clusters.
  const statePrefix = `${prefix}:${fingerprint(selection)}`;
  const stateLastsMs = Math.max(DAY_MS, 3 * settings.resyncIntervalMs);
  const redis = connectFailingFast(settings.redis, prefix);
  const slots = new Slots(throttle);
  const transport = new ManagerTransport(settings.manager);
  const outages = new Bulletin(redis, `${statePrefix}:manager-outage`);
  const breaker = new Breaker(() => new ManagerClient(new Session(transport, { afterCall: onCall })).probe(), outages);
  const newManagerClient: NewManagerClient = (hooks = {}) => {
    const afterCall = (result: CallResult) => {
      hooks.afterCall?.(result);
      onCall(result);
    };
    return new ManagerClient(new Session(transport, { ...hooks, afterCall }, breaker));
  };
  const queue = new KeyQueue(redis, statePrefix, SCYLLA_CLUSTER.plural, log);
  const claims = new Claims(redis, { prefix, statePrefix, stateLastsMs }, log);
  return {
    instance,
    onDelete,
    log,
    clusters: new Clusters(api, selection, log),
    policies: new Policies(api, selection.namespaces, log),
    secrets: new Secrets(api, selection.namespaces, log),
    operator: new OperatorPresence(api, settings.managerNamespace, log),
    events: new EventRecorder(api, () => slots.lull(), log),
    breaker,
    newManagerClient,
    directory: new Directory(newManagerClient),
    queue,
    claims,
    syncs: new SyncRequests(claims, queue),
    catalog: new Catalog(new SharedCache(redis, `${statePrefix}:snapshots`)),
    jobs: watchJobs(api, selection, log),
    scratch: new Scratch(api, selection.labelSelector),
    drillNamespaces: settings.drillNamespaces,
    callers: new Callers(api),
    slots,
  };
}
