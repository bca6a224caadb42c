import { z } from "zod";
import { BUCKET_STATES } from "../buckets.ts";
import { faultSchema } from "../faults.ts";
import { NODE_MODES } from "../nodes.ts";
import { RESTORE_STAGES } from "../restore/work.ts";
import { type ApiRequest, json, type Reply } from "../routes/reply.ts";
import { RUN_MODES } from "../runner.ts";
import type { Simulator } from "../simulator.ts";
import { DAMAGES } from "../snapshot.ts";

const milliseconds = z.number().nonnegative().optional();
const date = z.iso.datetime({ offset: true }).transform((text) => new Date(text));
const someCluster = { cluster: z.string().optional() };
const oneCluster = { cluster: z.string() };
const oneTask = { ...oneCluster, type: z.string(), name: z.string() };
const oneTable = { ...oneCluster, table: z.string() };
const atStage = { ...oneCluster, stage: z.enum(RESTORE_STAGES).optional() };
const namedLists = z.record(z.string(), z.array(z.string())).optional();

type Control = (simulator: Simulator, request: ApiRequest) => unknown;

function withBody<Shape extends z.ZodRawShape>(
  shape: Shape,
  act: (simulator: Simulator, body: z.output<z.ZodObject<Shape>>) => unknown,
): Control {
  const schema = z.strictObject(shape);
  return async (simulator, { body }) => {
    await act(simulator, schema.parse(body.text === "" ? {} : body.json) as z.output<z.ZodObject<Shape>>);
  };
}

const CONTROLS: Record<string, Control> = {
  "GET stats": (simulator) => simulator.stats(),
  "GET requests": (simulator, { query }) => simulator.requests.filter(({ seq }) => seq > Number(query.get("after"))),
  "DELETE requests": (simulator) => simulator.clearRequests(),
  "GET clusters": (simulator) => simulator.clusters(),
  "GET tasks": (simulator, { query }) => simulator.tasks(query.get("cluster") ?? ""),
  "GET snapshots": (simulator, { query }) => simulator.snapshots(query.get("cluster") ?? undefined),
  "GET purges": (simulator) => simulator.purges,
  "GET bucket-requests": (simulator) => simulator.bucketRequests(),
  "GET database": (simulator, { query }) => simulator.database(query.get("cluster") ?? ""),
  "GET loads": (simulator, { query }) => simulator.loads(query.get("cluster") ?? undefined),
  "GET schema-loads": (simulator, { query }) => simulator.schemaLoads(query.get("cluster") ?? undefined),
  "POST restart": (simulator) => simulator.restart(),
  "POST wipe": (simulator) => simulator.wipe(),
  "DELETE faults": (simulator) => simulator.clearFaults(),
  "POST faults": withBody(faultSchema.shape, (simulator, fault) => simulator.inject(fault)),
  "POST logging": withBody({ on: z.boolean() }, (simulator, { on }) => simulator.setLogging(on)),
  "POST version": withBody({ version: z.string() }, (simulator, { version }) => simulator.setVersion(version)),
  "POST latency": withBody({ read: milliseconds, write: milliseconds }, (simulator, ms) => simulator.setLatency(ms)),
  "POST nodes": withBody({ mode: z.enum(NODE_MODES), ...someCluster }, (simulator, { mode, cluster }) =>
    simulator.setNodes(mode, cluster),
  ),
  "POST topology": withBody(
    { datacenters: namedLists, keyspaces: namedLists, ...someCluster },
    (simulator, { cluster, ...topology }) => simulator.setTopology(topology, cluster),
  ),
  "POST runs": withBody(
    {
      ...oneTask,
      status: z.enum(["DONE", "ERROR", "RUNNING", "STOPPED"]),
      startedAt: date.optional(),
      endedAt: date.optional(),
      cause: z.string().optional(),
    },
    (simulator, { cluster, type, name, ...run }) => simulator.recordRun(cluster, type, name, run),
  ),
  "POST run-mode": withBody({ mode: z.enum(RUN_MODES), ...someCluster }, (simulator, { mode, cluster }) =>
    simulator.setRunMode(mode, cluster),
  ),
  "POST run-scheduled": withBody(someCluster, (simulator, { cluster }) => simulator.runScheduled(cluster)),
  "POST age-snapshots": withBody({ ms: z.number() }, (simulator, { ms }) => simulator.ageSnapshots(ms)),
  "POST bucket": withBody({ name: z.string(), state: z.enum(BUCKET_STATES) }, (simulator, { name, state }) =>
    simulator.setBucket(name, state),
  ),
  "POST damage-snapshot": withBody({ tag: z.string(), kind: z.enum(DAMAGES).optional() }, (simulator, { tag, kind }) =>
    simulator.damageSnapshot(tag, kind),
  ),
  "POST remove-snapshots": withBody({ ...someCluster, tag: z.string().optional() }, (simulator, filter) =>
    simulator.removeSnapshots(filter),
  ),
  "POST copy-snapshot": withBody({ tag: z.string(), clusterId: z.string() }, (simulator, { tag, clusterId }) =>
    simulator.copySnapshot(tag, clusterId),
  ),
  "POST hold-restore": withBody(atStage, (simulator, { cluster, stage }) => simulator.holdRestore(cluster, stage)),
  "POST fail-restore": withBody(atStage, (simulator, { cluster, stage }) => simulator.failRestore(cluster, stage)),
  "POST restore-duration": withBody({ ms: z.number(), ...someCluster }, (simulator, { ms, cluster }) =>
    simulator.setRestoreDuration(ms, cluster),
  ),
  "POST empty-database": withBody(oneCluster, (simulator, { cluster }) => simulator.emptyDatabase(cluster)),
  "POST create-table": withBody(oneTable, (simulator, { cluster, table }) => simulator.createTable(cluster, table)),
  "POST drop-table": withBody(oneTable, (simulator, { cluster, table }) => simulator.dropTable(cluster, table)),
  "POST drop-keyspace": withBody({ ...oneCluster, keyspace: z.string() }, (simulator, { cluster, keyspace }) =>
    simulator.dropKeyspace(cluster, keyspace),
  ),
  "POST truncate-table": withBody(oneTable, (simulator, { cluster, table }) => simulator.truncateTable(cluster, table)),
  "POST scylla-version": withBody({ ...oneCluster, version: z.string() }, (simulator, { cluster, version }) =>
    simulator.setScyllaVersion(cluster, version),
  ),
  "POST replace-database": withBody({ ...oneCluster, empty: z.boolean().optional() }, (simulator, { cluster, empty }) =>
    simulator.replaceDatabase(cluster, { empty }),
  ),
  "POST replace-node": withBody(oneCluster, (simulator, { cluster }) => simulator.replaceNode(cluster)),
  "POST password": withBody({ ...oneCluster, password: z.string().optional() }, (simulator, { cluster, password }) =>
    simulator.setPassword(cluster, password),
  ),
  "POST backdate": withBody({ ...oneTask, createdAt: date }, (simulator, { cluster, type, name, createdAt }) =>
    simulator.backdate(cluster, type, name, createdAt),
  ),
};

/** The simulator's methods over HTTP, for callers in another process. PUT is taken as POST. */
export async function control(simulator: Simulator, request: ApiRequest): Promise<Reply> {
  const method = request.method === "PUT" ? "POST" : request.method;
  const act = CONTROLS[`${method} ${request.pathname.slice("/_sim/".length)}`];
  if (!act) return json({ message: `no such control; there are: ${Object.keys(CONTROLS).join(", ")}` }, 404);
  try {
    return json((await act(simulator, request)) ?? {});
  } catch (error) {
    return json({ message: error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message }, 400);
  }
}
