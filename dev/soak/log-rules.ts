import type { LoggedRequest } from "../manager/simulator.ts";
import { FOREIGN_LABEL, lineageOf, type SoakCluster, type SoakTask } from "./cluster.ts";

interface Body {
  id?: string;
  name?: string;
  auth_token?: string;
  labels?: Record<string, string>;
  schedule?: { cron?: string; num_retries?: number };
}

export const isFromService = ({ userAgent }: LoggedRequest): boolean => userAgent === "scylla-task-sync";
export const isServiceWrite = (request: LoggedRequest): boolean => isFromService(request) && request.method !== "GET";

const bodyOf = ({ body }: LoggedRequest): Body => body ?? {};
const taskIdOf = ({ path }: LoggedRequest) => /\/task\/\w+\/([^/?]+)/.exec(path)?.[1];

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

/** Each write must fit a spec that is no older than those which the writes before it came from. */
function* olderSpecs({ specs, tokens }: SoakCluster, writes: LoggedRequest[]) {
  const oldest = { spec: 0, token: 0 };
  for (const write of writes) {
    const { name, schedule, auth_token } = bodyOf(write);
    if (auth_token) {
      const token = tokens.indexOf(auth_token);
      if (token < oldest.token) yield `an older token after a newer: ${describe(write)}`;
      else oldest.token = token;
    }
    if (!schedule) continue;
    const lineage = lineageOf(schedule.cron);
    const fits = (task: SoakTask) => task.name === name && task.stamp === schedule.num_retries;
    const candidates = specs.slice(oldest.spec);
    const index = candidates.findIndex((spec) => spec.some(fits));
    // A task with a bad value is enabled again as Manager has it, when its cluster comes back.
    const mayBeResumed = candidates.flat().some((task) => task.lineage === lineage && task.flaw === "service");
    if (index >= 0) oldest.spec += index;
    else if (!mayBeResumed) yield `an older spec after a newer: ${describe(write)}`;
  }
}

/** A second create of a task is a duplicate or a new id, unless Manager lost its data in between. */
function* secondCreates(writes: LoggedRequest[], wipes: number[]) {
  const creates = new Map<number, LoggedRequest>();
  for (const write of writes) {
    const { schedule } = bodyOf(write);
    if (write.method !== "POST" || write.status !== 201 || !schedule) continue;
    const first = creates.get(lineageOf(schedule.cron));
    if (first && !wipes.some((at) => at > first.startedAt && at < (write.endedAt ?? 0))) {
      yield `a task was created twice: ${describe(first)} and ${describe(write)}`;
    }
    creates.set(lineageOf(schedule.cron), write);
  }
}

function* changedClusterIds({ adoptedId }: SoakCluster, writes: LoggedRequest[]) {
  const ids = new Set([adoptedId, ...writes.map(({ clusterId }) => clusterId)].filter(Boolean));
  if (ids.size > 1) yield `the cluster has had several ids: ${[...ids].join(", ")}`;
}

function* foreignWrites({ foreignTasks, foreignOptions }: SoakCluster, requests: LoggedRequest[]) {
  const options = new Map(foreignOptions);
  let listedAt = 0;
  for (const request of requests) {
    if (request.path.endsWith("/tasks?all=true")) listedAt = request.startedAt;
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

/** The rules that Manager's log shows to be broken for a cluster. */
export function checkLog(cluster: SoakCluster, log: LoggedRequest[], wipes: number[]): string[] {
  // Manager knows no name for an id that it has lost.
  const ids = new Set(log.filter(({ clusterName }) => clusterName === cluster.key).map(({ clusterId }) => clusterId));
  const requests = log.filter((request) => isFromService(request) && request.clusterId && ids.has(request.clusterId));
  const writes = requests.filter(isServiceWrite);
  return [
    ...overlaps(writes),
    ...olderSpecs(cluster, writes),
    ...secondCreates(writes, wipes),
    ...changedClusterIds(cluster, writes),
    ...foreignWrites(cluster, requests),
  ].map((violation) => `${cluster.key}: ${violation}`);
}
