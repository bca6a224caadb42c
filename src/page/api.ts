import type {
  AbandonView,
  AuditPage,
  BackupSpec,
  BackupView,
  ClusterView,
  DeletionView,
  JobList,
  JobRequest,
  PlanView,
  RestorePreview,
  RestoreSpec,
  RestoreView,
  RunProgressView,
  RunView,
  SchemaView,
  SnapshotList,
  TaskAction,
  TaskView,
} from "../api/shapes.ts";
import { RequestFailure } from "./failure.ts";
import { delay, setServiceTime } from "./time.ts";

const READ_PATIENCE_MS = 20_000;
/** An act waits for Manager, which first checks every node, and a plan for it to list buckets. */
const LONG_PATIENCE_MS = 300_000;
const RATE_LIMIT_RETRIES = 2;
const MAX_COMING_RUNS = 500;

interface Call {
  patienceMs?: number;
  /** Whether the request may change something. */
  isAct?: boolean;
  body?: unknown;
}

const SLOW: Call = { patienceMs: LONG_PATIENCE_MS };
const ACT: Call = { ...SLOW, isAct: true };

/** The REST API, as one token sees it. Paths are relative, so the page also works below a prefix. */
export class Api {
  constructor(
    readonly token: string,
    private readonly onRejected: (reason: string) => void,
  ) {}

  async fleet(namespace = ""): Promise<ClusterView[]> {
    const clusters: ClusterView[] = [];
    for (let next: string | null = ""; next !== null; ) {
      const page: { items: ClusterView[]; continue: string | null } = await this.#call(
        "GET",
        `clusters?limit=1000&nextRuns=1&${new URLSearchParams({ namespace, continue: next })}`,
      );
      clusters.push(...page.items);
      next = page.continue;
    }
    return clusters;
  }

  cluster(key: string): Promise<ClusterView> {
    return this.#call("GET", `clusters/${key}?nextRuns=${MAX_COMING_RUNS}`);
  }

  plan(key: string): Promise<PlanView> {
    return this.#call("GET", `clusters/${key}/plan`, SLOW);
  }

  resync(key: string): Promise<ClusterView> {
    return this.#call("POST", `clusters/${key}/resync?wait=true`, ACT);
  }

  async runs(key: string, task: TaskView, limit: number): Promise<RunView[]> {
    return (await this.#call<{ items: RunView[] }>("GET", `${taskPath(key, task)}/runs?limit=${limit}`)).items;
  }

  run(key: string, task: TaskView, { id }: RunView): Promise<RunProgressView> {
    return this.#call("GET", `${taskPath(key, task)}/runs/${encodeURIComponent(id)}`);
  }

  steer(key: string, task: TaskView, action: TaskAction): Promise<TaskView> {
    return this.#call("POST", `${taskPath(key, task)}/${action}`, ACT);
  }

  delete(key: string, task: TaskView, { dryRun }: { dryRun: boolean }): Promise<DeletionView> {
    return this.#call("DELETE", `${taskPath(key, task)}?dryRun=${dryRun}`, dryRun ? SLOW : ACT);
  }

  snapshots(key: string, { table = "", refresh = false }): Promise<SnapshotList> {
    return this.#call(
      "GET",
      `clusters/${key}/snapshots?${new URLSearchParams({ table, refresh: `${refresh}` })}`,
      SLOW,
    );
  }

  schema(key: string, tag: string, table = ""): Promise<SchemaView> {
    return this.#call(
      "GET",
      `clusters/${key}/snapshots/${encodeURIComponent(tag)}/schema?${new URLSearchParams({ table })}`,
      SLOW,
    );
  }

  backups(key: string): Promise<JobList<BackupView>> {
    return this.#call("GET", `clusters/${key}/backups`);
  }

  backUp(key: string, body: JobRequest<BackupSpec>): Promise<BackupView> {
    return this.#call("POST", `clusters/${key}/backups`, { ...ACT, body });
  }

  restores(key: string): Promise<JobList<RestoreView>> {
    return this.#call("GET", `clusters/${key}/restores`);
  }

  checkRestore(key: string, body: JobRequest<RestoreSpec>): Promise<RestorePreview> {
    return this.#call("POST", `clusters/${key}/restores?dryRun=true`, { ...SLOW, body });
  }

  /** Under the preview's name, so that sending it again after a lost reply cannot restore twice. */
  restore({ namespace, name, spec }: RestorePreview): Promise<RestoreView> {
    return this.#call("POST", `clusters/${namespace}/${spec.cluster}/restores`, { ...ACT, body: { name, spec } });
  }

  continueRestore(key: string, name: string): Promise<RestoreView> {
    return this.#call("POST", `clusters/${key}/restores/${encodeURIComponent(name)}/continue`, ACT);
  }

  abandonRestore(key: string, name: string, { dryRun }: { dryRun: boolean }): Promise<AbandonView> {
    return this.#call(
      "POST",
      `clusters/${key}/restores/${encodeURIComponent(name)}/abandon?dryRun=${dryRun}`,
      dryRun ? SLOW : ACT,
    );
  }

  report(query: Record<string, string>): Promise<AuditPage> {
    return this.#call("GET", `report?${new URLSearchParams(query)}`, SLOW);
  }

  async #call<Body>(method: string, path: string, call: Call = {}, retries = RATE_LIMIT_RETRIES): Promise<Body> {
    const response = await this.#send(method, path, call);
    if (response.status === 429 && retries > 0) {
      await delay(1000);
      return this.#call(method, path, call, retries - 1);
    }
    const body = await response.json().catch(() => undefined);
    if (response.ok && body) {
      setServiceTime(response.headers.get("date"));
      return body;
    }
    const reason = body?.detail ?? `the answer (HTTP ${response.status}) is not from the service's API`;
    if (response.status === 401) this.onRejected(reason);
    throw new RequestFailure(reason, response.status);
  }

  async #send(method: string, path: string, { patienceMs = READ_PATIENCE_MS, isAct, body }: Call): Promise<Response> {
    if (!/^[!-~]+$/.test(this.token)) {
      const reason = "that is not a token: a token is one line of ASCII, without spaces";
      this.onRejected(reason);
      throw new RequestFailure(reason);
    }
    const signal = AbortSignal.timeout(patienceMs);
    try {
      const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
      return await fetch(`v1/${path}`, { method, signal, headers, body: JSON.stringify(body) });
    } catch {
      const reason = signal.aborted ? "the service did not answer in time" : "the service cannot be reached";
      throw new RequestFailure(isAct ? `${reason}, so the request may or may not have taken effect` : reason);
    }
  }
}

/** By id, since a browser would resolve a name such as `..` before it sent the path, and not every name is unique. */
const taskPath = (key: string, { type, id, name }: TaskView) =>
  `clusters/${key}/tasks/${type}/${encodeURIComponent(id ?? name)}`;
