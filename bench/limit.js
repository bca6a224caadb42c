// The least that any controller must do for the benchmark's fleet: no queue, no checks, no retries.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";

const { KUBE_URL, KUBE_CA_FILE, KUBE_TOKEN, MANAGER_URL } = process.env;
const CLUSTERS_AT_ONCE = 128;
const SCYLLA = "/apis/scylla.scylladb.com/v1";
const kubeAgent = new https.Agent({ keepAlive: true, maxSockets: 16, ca: readFileSync(KUBE_CA_FILE) });
const kubeHeaders = { authorization: `Bearer ${KUBE_TOKEN}`, "content-type": "application/merge-patch+json" };

const open = (client, url, options, body) =>
  new Promise((resolve) => client.request(url, options, resolve).end(body && JSON.stringify(body)));
const openKube = (method, path, body) =>
  open(https, KUBE_URL + path, { method, agent: kubeAgent, headers: kubeHeaders }, body);
const read = (response) =>
  new Promise((resolve) => {
    const chunks = [];
    response.on("data", (chunk) => chunks.push(chunk)).on("end", () => resolve(Buffer.concat(chunks)));
  });
const kubeGet = async (path) => JSON.parse(await read(await openKube("GET", path)));
const managerGet = async (path) => JSON.parse(await read(await open(http, MANAGER_URL + path, {})));

/** Returns the id of what a POST created. */
async function write(method, path, body) {
  const response = await open(http, MANAGER_URL + path, { method }, body);
  await read(response);
  return response.headers.location?.split("/").at(-1);
}

async function register({ namespace, name, uid }) {
  const { data } = await kubeGet(`/api/v1/namespaces/${namespace}/secrets/${name}-auth-token`);
  const auth_token = atob(data["auth-token.yaml"]).slice("auth_token:".length).trim();
  const host = `${name}-client.${namespace}.svc`;
  const registration = { name: `${namespace}/${name}`, host, auth_token, without_repair: true };
  const id = await write("POST", "/clusters", registration);
  // Only a registered cluster can be asked for its hosts, so to record them takes a second write.
  const hosts = (await managerGet(`/cluster/${id}/status`)).map(({ host_id }) => host_id.slice(0, 8));
  const labels = { "scylla-task-sync.dev/database": [uid, ...hosts].join(" ") };
  await write("PUT", `/cluster/${id}`, { ...registration, id, labels });
  return id;
}

/** A first backup to a bucket would purge whatever is already there under the cluster's id. */
async function listBuckets(id, backups) {
  for (const locations of new Set(backups.flatMap(({ location }) => location))) {
    await managerGet(`/cluster/${id}/backups?${new URLSearchParams({ locations, query_cluster_id: id })}`);
  }
}

function taskBody(type, { name, cron, timezone, interval, startDate, numRetries, keyspace, dc, ...task }) {
  const options =
    type === "backup"
      ? { location: task.location, retention: task.retention, rate_limit: task.rateLimit }
      : { intensity: Number(task.intensity), parallel: task.parallel, small_table_threshold: 2 ** 30 };
  const schedule = { cron, timezone, interval, start_date: startDate, num_retries: numRetries };
  return { type, name, enabled: true, schedule, properties: { keyspace, dc, ...options } };
}

async function sync({ metadata, spec: { backups = [], repairs = [] }, status }) {
  const next = { managerId: status?.managerId ?? (await register(metadata)), backups: [], repairs: [] };
  const cluster = `/cluster/${next.managerId}`;
  if (!status?.backups.length) await listBuckets(next.managerId, backups);
  let hasWritten = !status;
  for (const [type, tasks] of Object.entries({ backup: backups, repair: repairs })) {
    for (const [index, task] of tasks.entries()) {
      let { id, ...shown } = status?.[`${type}s`][index] ?? {};
      if (!isDeepStrictEqual(shown, task)) {
        if (id) await write("PUT", `${cluster}/task/${type}/${id}`, taskBody(type, task));
        else id = await write("POST", `${cluster}/tasks`, taskBody(type, task));
        hasWritten = true;
      }
      next[`${type}s`].push({ ...task, id });
    }
  }
  const path = `${SCYLLA}/namespaces/${metadata.namespace}/scyllaclusters/${metadata.name}/status`;
  if (hasWritten) await read(await openKube("PATCH", path, { status: next }));
}

const { items, metadata } = await kubeGet(`${SCYLLA}/scyllaclusters`);
const watch = openKube("GET", `${SCYLLA}/scyllaclusters?watch=1&resourceVersion=${metadata.resourceVersion}`);
watch.then((input) => createInterface({ input }).on("line", (line) => sync(JSON.parse(line).object)));
for (let worker = 0; worker < CLUSTERS_AT_ONCE; worker++) {
  (async () => {
    while (items.length > 0) await sync(items.pop());
  })();
}
