import type { LoggedRequest, Simulator } from "../manager/simulator.ts";
import {
  FOREIGN_LABEL,
  isOnDemand,
  isRetired,
  lineageOf,
  PARKED_LABEL,
  type SoakCluster,
  type SoakTask,
} from "./cluster.ts";

interface Body {
  id?: string;
  name?: string;
  type?: string;
  enabled?: boolean;
  properties?: unknown;
  auth_token?: string;
  labels?: Record<string, string>;
  schedule?: { cron?: string; num_retries?: number };
}

export const isFromService = ({ userAgent }: LoggedRequest): boolean => userAgent === "scylla-task-sync";
export const isServiceWrite = (request: LoggedRequest): boolean => isFromService(request) && request.method !== "GET";

/** Some faults answer 200 in Manager's place. */
export const wasTaken = ({ status, fault }: LoggedRequest): boolean =>
  status === 200 && fault !== "garbage" && fault !== "huge";

export const bodyOf = ({ body }: LoggedRequest): Body => body ?? {};
export const taskIdOf = ({ path }: LoggedRequest) => /\/task\/\w+\/([^/?]+)/.exec(path)?.[1];

const describe = (request: LoggedRequest): string =>
  `#${request.seq} ${request.method} ${request.path} ${bodyOf(request).name ?? ""} → ${request.status} ` +
  `at ${Math.round(request.startedAt)}–${Math.round(request.endedAt ?? Number.NaN)} ms`;

/** Takes the service's writes to one cluster, in the order of their arrival. */
export function overlaps(writes: LoggedRequest[]): string[] {
  return writes.flatMap((write, index) => {
    const before = writes[index - 1];
    const isOverlap = before && write.startedAt < (before.endedAt ?? Number.POSITIVE_INFINITY);
    return isOverlap ? [`two writes at once: ${describe(before)} and ${describe(write)}`] : [];
  });
}

const mayHaveLanded = ({ status = 0 }: LoggedRequest): boolean => status < 400;

function* olderTokens({ tokens }: SoakCluster, writes: LoggedRequest[]) {
  let oldest = 0;
  for (const write of writes.filter(mayHaveLanded)) {
    const { auth_token } = bodyOf(write);
    if (!auth_token) continue;
    if (tokens.indexOf(auth_token) < oldest) yield `an older token after a newer: ${describe(write)}`;
    else oldest = tokens.indexOf(auth_token);
  }
}

function isStop(write: LoggedRequest): boolean {
  const { schedule, enabled, labels } = bodyOf(write);
  return schedule ? !enabled || isRetired({ labels }) || PARKED_LABEL in (labels ?? {}) : write.path.includes("/stop");
}

/**
 * Each write must fit a spec that is no older than those which the writes before it came from. A task that has left
 * the spec, or has a bad value, is stopped and resumed as Manager has it.
 */
function* olderSpecs({ specs }: SoakCluster, writes: LoggedRequest[]) {
  let oldest = 0;
  const stopped = new Set<string | undefined>();
  for (const write of writes) {
    const { name, schedule } = bodyOf(write);
    const id = taskIdOf(write);
    // One that is made stopped has no id yet.
    if (isStop(write)) stopped.add(id ?? name);
    if (!schedule || isStop(write)) continue;
    const fits = (task: SoakTask) => task.name === name && task.stamp === schedule.num_retries;
    const index = specs.slice(oldest).findIndex((spec) => spec.some(fits));
    if (index >= 0) oldest += index;
    else if (![id, name].some((key) => stopped.has(key))) yield `an older spec after a newer: ${describe(write)}`;
    if (wasTaken(write)) [id, name].forEach((key) => void stopped.delete(key));
  }
}

/** A ScyllaCluster that is made again before its hosts were recorded counts as a new database. Its label has a uid alone. */
function unrecordedDatabases(writes: LoggedRequest[]): number {
  const labels = writes.flatMap((write) => bodyOf(write).labels?.["scylla-task-sync.dev/database"] ?? []);
  return new Set(labels.filter((label) => !label.includes(" "))).size;
}

/**
 * A second create of a task is a duplicate or a new id, unless Manager lost its data in between. A backup may be made
 * once more for each new database, and for each time that it was put back.
 */
function* secondCreates({ putBack, newDatabases }: SoakCluster, writes: LoggedRequest[], wipes: number[]) {
  const creates = writes.filter((write) => write.method === "POST" && write.status === 201 && bodyOf(write).schedule);
  const lineageIn = (write: LoggedRequest) => lineageOf(bodyOf(write).schedule?.cron);
  for (const [index, write] of creates.entries()) {
    const lostAt = wipes.findLast((at) => at < (write.endedAt ?? 0)) ?? 0;
    const isSame = (other: LoggedRequest) =>
      other.clusterId === write.clusterId && other.startedAt > lostAt && lineageIn(other) === lineageIn(write);
    const earlier = creates.slice(0, index).filter(isSame);
    const reasons =
      newDatabases + unrecordedDatabases(writes) + putBack.filter((lineage) => lineage === lineageIn(write)).length;
    if (earlier.length > (bodyOf(write).type === "backup" ? reasons : 0)) {
      yield `a task was created once too often: ${[...earlier, write].map(describe).join(" and ")}`;
    }
  }
}

/** Only a cluster that Manager has lost may move, and only from a bucket that has snapshots or cannot be listed. */
function* changedClusterIds(
  { adoptedId }: SoakCluster,
  requests: LoggedRequest[],
  manager: Simulator,
  wipes: number[],
) {
  const writes = requests.filter(isServiceWrite).filter(mayHaveLanded);
  let id = adoptedId ?? writes[0]?.clusterId;
  const hasCause = (from: string | undefined) =>
    manager.snapshots(from).length > 0 ||
    requests.some(({ clusterId, path, status }) => clusterId === from && path.includes("/backups") && status !== 200);
  const known = new Set([id]);
  for (const write of writes) {
    const isLost = wipes.some((at) => at < write.startedAt);
    if (write.clusterId !== id && !(isLost && (known.has(write.clusterId) || hasCause(id)))) {
      yield `the cluster gave up its id ${id}: ${describe(write)}`;
    }
    id = write.clusterId;
    known.add(id);
  }
}

/** A ScyllaBackup or a restore may list the tasks in the middle of a sync. Only a sync reads the registration alongside. */
const isListingOfSync = (requests: LoggedRequest[], index: number): boolean => {
  const [before, listing] = [requests[index - 1], requests[index]];
  return (
    listing?.path.endsWith("/tasks?all=true") === true &&
    /\/cluster\/[^/]+$/.test(before?.path ?? "") &&
    (before?.endedAt ?? 0) > listing.startedAt
  );
};

function* foreignWrites({ foreignTasks, foreignOptions }: SoakCluster, requests: LoggedRequest[]) {
  const options = new Map(foreignOptions);
  const listingsOfSyncs = new Set(requests.filter((_, index) => isListingOfSync(requests, index)));
  let listedAt = 0;
  for (const request of requests) {
    if (listingsOfSyncs.has(request)) listedAt = request.startedAt;
    const id = taskIdOf(request);
    if (!id || request.method === "GET") continue;
    if (foreignTasks.has(id)) yield `a foreign task was written: ${describe(request)}`;
    const { labels } = bodyOf(request);
    const setAt = options.get(id);
    if (setAt === undefined || !labels || labels[FOREIGN_LABEL] || (request.endedAt ?? 0) < setAt) continue;
    // Manager has no conditional update, so an option that is set between a read and its write is lost.
    if (listedAt > setAt) yield `an option set with sctool was dropped: ${describe(request)}`;
    options.delete(id);
  }
}

/** The service's calls about a cluster, under any id that it has had. */
export function requestsFor({ key }: SoakCluster, log: LoggedRequest[]): LoggedRequest[] {
  // Manager knows no name for an id that it has lost.
  const ids = new Set(log.filter(({ clusterName }) => clusterName === key).map(({ clusterId }) => clusterId));
  return log.filter((request) => isFromService(request) && request.clusterId && ids.has(request.clusterId));
}

/** The rules that Manager's log shows to be broken for a cluster. */
export function checkLog(cluster: SoakCluster, manager: Simulator, wipes: number[]): string[] {
  const requests = requestsFor(cluster, manager.requests);
  const writes = requests.filter(isServiceWrite);
  const ofSpec = writes.filter((write) => !isOnDemand(bodyOf(write)));
  return [
    ...overlaps(writes),
    ...olderSpecs(cluster, ofSpec),
    ...olderTokens(cluster, writes),
    ...secondCreates(cluster, ofSpec, wipes),
    ...changedClusterIds(cluster, requests, manager, wipes),
    ...foreignWrites(cluster, requests),
  ].map((violation) => `${cluster.key}: ${violation}`);
}
