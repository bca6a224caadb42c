import { fileURLToPath } from "node:url";
import { Pool } from "undici";
import type {
  BucketRequests,
  Fault,
  LoggedRequest,
  PastRun,
  RunMode,
  Stats,
  StoredCluster,
  TaskListItem,
} from "../dev/manager/simulator.ts";
import { startProcess } from "../dev/stack/process.ts";

export type SimulatedManager = Awaited<ReturnType<typeof startManager>>;

/** Of every registration in the simulator. Each has a manifest in each snapshot. */
export const NODES = 4;

export const totalOf = ({ list, head, get }: BucketRequests): number => list + head + get;

/** The simulator in a process of its own, so that its work does not hold up the benchmark's clock readings. */
export async function startManager() {
  const entry = fileURLToPath(new URL("../dev/manager/main.ts", import.meta.url));
  const server = startProcess(process.execPath, ["--import", import.meta.resolve("tsx"), entry], { env: {} });
  const announcedUrl = () => /"url":"([^"]+)"/.exec(server.output())?.[1];
  await server.waitUntil(() => announcedUrl() !== undefined);
  const url = new URL(announcedUrl() ?? "");
  const pool = new Pool(url.origin);

  async function control<T>(method: string, name: string, body?: object): Promise<T> {
    const response = await pool.request({ method, path: `/_sim/${name}`, body: body && JSON.stringify(body) });
    if (response.statusCode !== 200) throw new Error(`The simulator refused ${name}: ${await response.body.text()}`);
    return (await response.body.json()) as T;
  }

  const setLogging = (on: boolean) => control("POST", "logging", { on });
  await setLogging(false);

  return {
    url,
    control,
    setLogging,
    stats: () => control<Stats>("GET", "stats"),
    /** Empties the log and zeroes the stats. */
    reset: () => control("DELETE", "requests"),
    requests: (afterSeq = 0) => control<LoggedRequest[]>("GET", `requests?after=${afterSeq}`),
    clusters: () => control<StoredCluster[]>("GET", "clusters"),
    tasks: (clusterId: string) => control<TaskListItem[]>("GET", `tasks?cluster=${clusterId}`),
    setLatency: (ms: { read?: number; write?: number }) => control("POST", "latency", ms),
    setRunMode: (mode: RunMode, cluster?: string) => control("POST", "run-mode", { mode, cluster }),
    /** Since the last reset. */
    bucketRequests: () => control<BucketRequests>("GET", "bucket-requests"),
    recordBackup: (cluster: string, name: string, run: PastRun) =>
      control("POST", "runs", { cluster, type: "backup", name, ...run }),
    runScheduled: (cluster?: string) => control("POST", "run-scheduled", { cluster }),
    emptyDatabase: (cluster: string) => control("POST", "empty-database", { cluster }),
    setRestoreDuration: (ms: number) => control("POST", "restore-duration", { ms }),
    loads: () => control<unknown[]>("GET", "loads"),
    /** How long Manager itself says that the runs of a task took. */
    async runSeconds({ cluster_id, type, id }: TaskListItem): Promise<number> {
      const { body } = await pool.request({
        method: "GET",
        path: `${url.pathname}/cluster/${cluster_id}/task/${type}/${id}/history`,
      });
      const runs = (await body.json()) as { start_time: string; end_time: string }[];
      return runs.reduce((sum, run) => sum + (Date.parse(run.end_time) - Date.parse(run.start_time)) / 1000, 0);
    },
    inject: (fault: Fault) => control("POST", "faults", fault),
    clearFaults: () => control("DELETE", "faults"),
    /** Makes a request that the log records, to mark a moment on the simulator's clock. */
    mark: async (path: string) => (await pool.request({ method: "GET", path })).body.dump(),
    async close() {
      await pool.destroy();
      await server.stop();
    },
  };
}
