import type {
  AnyTask,
  AnyType,
  DatabaseStatus,
  HeldTask,
  Listing,
  Registration,
  Run,
  RunProgress,
  Task,
} from "../tasks/model.ts";
import { isSpecType } from "../tasks/model.ts";
import { isAtLeast } from "../values/version.ts";
import { ManagerReadFailure, ManagerRefusal, ManagerTimeout } from "./errors.ts";
import { RecoveryCalls } from "./recovery-calls.ts";
import type { ClientHooks } from "./session.ts";
import { clusterPath, json, noBody, type Session } from "./session.ts";
import { readProgress } from "./snapshot-wire.ts";
import { taskBody, wireType } from "./task-body.ts";
import * as wire from "./wire.ts";

export type NewManagerClient = (hooks?: ClientHooks) => ManagerClient;

type TaskRef = Pick<AnyTask, "type" | "id">;

/** An unknown route is a 404 too, and so is a proxy's; neither says that a cluster is gone. */
const isNotFound = (status: number, message: string) => status === 404 && message.includes("get resource");
const isGone = (status: number, message: string) => isNotFound(status, message) || message.endsWith("is deleted");

const ID_OF_NO_CLUSTER = "ffffffff-ffff-4fff-bfff-ffffffffffff";

const taskPath = (clusterId: string, { type, id }: TaskRef) =>
  `${clusterPath(clusterId)}/task/${wireType(type)}/${encodeURIComponent(id)}`;

/** Manager's API, for one piece of work. */
export class ManagerClient {
  readonly recovery: RecoveryCalls;
  readonly #call: Session["call"];

  constructor(private readonly session: Session) {
    this.recovery = new RecoveryCalls(session);
    this.#call = session.call.bind(session);
  }

  withHooks(hooks: ClientHooks): ManagerClient {
    return new ManagerClient(this.session.withHooks(hooks));
  }

  version(): Promise<string | undefined> {
    return this.#call({ method: "GET", path: "/version" }, json(wire.readVersion));
  }

  /** Reads from Manager's own database, and involves no cluster. */
  async probe(): Promise<void> {
    const call = { method: "GET", path: clusterPath(ID_OF_NO_CLUSTER), isProbe: true } as const;
    await this.#call(call, { ...json(wire.readRegistration), tolerate: isNotFound });
  }

  async listClusters(): Promise<wire.ListedCluster[]> {
    return (await this.#call({ method: "GET", path: "/clusters", fleetWide: true }, json(wire.readClusterList))) ?? [];
  }

  /** By name, Manager scans the whole fleet. */
  async findCluster(idOrName: string): Promise<Registration | undefined> {
    const expectation = { ...json(wire.readRegistration), tolerate: isNotFound };
    const registration = await this.#call({ method: "GET", path: clusterPath(idOrName) }, expectation);
    this.session.hide(registration?.token);
    return registration;
  }

  /** Overwrites any cluster that has the id. */
  async createCluster(registration: Registration): Promise<void> {
    this.session.hide(registration.token);
    const body = { ...wire.registrationBody(registration), without_repair: true };
    await this.#call(
      { method: "POST", path: "/clusters", body },
      { read: ({ location }) => wire.readCreatedId(location) },
    );
  }

  async updateCluster(registration: Registration, credentials: wire.DatabaseCredentials = {}): Promise<void> {
    const { password, ssl_user_key_file, alternator_secret_access_key } = credentials;
    this.session.hide(registration.token, password, ssl_user_key_file, alternator_secret_access_key);
    if (alternator_secret_access_key !== undefined && !(await this.#knowsAlternator()))
      throw new ManagerRefusal("it takes credentials for Alternator from version 3.7");
    const call = { path: clusterPath(registration.id), body: wire.registrationBody(registration, credentials) };
    const echo = await this.#call({ method: "PUT", ...call }, json(wire.readRegistration));
    if (Object.keys(echo?.labels ?? {}).length < Object.keys(registration.labels).length) {
      throw new ManagerRefusal("it dropped the labels that mark our tasks; upgrade it to version 3.3.2 or later");
    }
  }

  async deleteCluster(id: string): Promise<void> {
    await this.#call({ method: "DELETE", path: clusterPath(id) }, { ...noBody, tolerate: isNotFound });
  }

  /** False where this Manager cannot be asked. One that was downgraded may hold the secret all the same. */
  async deleteClusterSecret(id: string, secret: wire.ClusterSecret): Promise<boolean> {
    // A Manager that does not know the parameter deletes the whole cluster.
    if (secret === "alternator_creds" && !(await this.#knowsAlternator())) return false;
    await this.#call({ method: "DELETE", path: `${clusterPath(id)}?${secret}=true` }, noBody);
    return true;
  }

  /** Backups and repairs, disabled ones too. Undefined if there is no such cluster. */
  async listTasks(clusterId: string): Promise<HeldTask[] | undefined> {
    return (await this.listAllTasks(clusterId))?.filter(isSpecType);
  }

  /** With restores and validations. */
  listAllTasks(clusterId: string): Promise<AnyTask[] | undefined> {
    const expectation = { ...json(wire.readTaskList), tolerate: isNotFound };
    return this.#call({ method: "GET", path: `${clusterPath(clusterId)}/tasks?all=true` }, expectation);
  }

  /** Returns the id that Manager chose. */
  async createTask(clusterId: string, task: Task<AnyType>): Promise<string> {
    const call = { path: `${clusterPath(clusterId)}/tasks`, body: taskBody(task, "create") };
    return (
      (await this.#call({ method: "POST", ...call }, { read: ({ location }) => wire.readCreatedId(location) })) ?? ""
    );
  }

  async updateTask(clusterId: string, held: TaskRef, task: Task<AnyType>): Promise<void> {
    const call = { path: taskPath(clusterId, held), body: taskBody(task, "update") };
    await this.#call({ method: "PUT", ...call }, json(wire.readTask));
  }

  async stopRun(clusterId: string, task: TaskRef): Promise<void> {
    await this.#call({ method: "PUT", path: `${taskPath(clusterId, task)}/stop?disable=false` }, noBody);
  }

  /** Stops a run too. Manager does not check the database for this, as it does for an update. */
  async disableTask(clusterId: string, task: TaskRef): Promise<void> {
    const path = `${taskPath(clusterId, task)}/stop?disable=true`;
    await this.#call({ method: "PUT", path }, { ...noBody, tolerate: isGone }).catch((error) => {
      // Disabling repeats the check for a unique name, which the twin left by a race cannot pass.
      if (!(error instanceof ManagerRefusal && error.message.endsWith("is already used"))) throw error;
      return this.stopRun(clusterId, task);
    });
  }

  async deleteTask(clusterId: string, task: TaskRef): Promise<void> {
    await this.#call({ method: "DELETE", path: taskPath(clusterId, task) }, { ...noBody, tolerate: isGone });
  }

  /** False for a backup that Manager has never heard of. Before 3.5.1 it shows a deleted one like any other. */
  async knowsBackup(clusterId: string, id: string): Promise<boolean> {
    let isKnown = true;
    const tolerate = (status: number, message: string) => {
      isKnown = !isNotFound(status, message);
      return isGone(status, message);
    };
    await this.#call(
      { method: "GET", path: taskPath(clusterId, { type: "backup", id }) },
      { ...json(wire.readTask), tolerate },
    );
    return isKnown;
  }

  async readDatabase(clusterId: string): Promise<DatabaseStatus> {
    const call = { method: "GET", path: `${clusterPath(clusterId)}/status` } as const;
    return (
      (await this.#call(call, json(wire.readDatabaseStatus)).catch(onNodeFailure(() => undefined))) ?? {
        hostIds: [],
        nodes: [],
      }
    );
  }

  /** The cluster's own snapshots. Manager reads each manifest of each node for this. A missing bucket lists as empty. */
  listSnapshots(clusterId: string, bucket: string): Promise<Listing> {
    return this.recovery.list(clusterId, { buckets: [bucket], clusterId }).then(
      (snapshots) => ({ snapshots }),
      onNodeFailure((failure) => ({ failure, isInaccessible: failure.includes("no matching hosts found") })),
    );
  }

  /** With `continues`, a backup finishes an interrupted snapshot of up to a day ago, and a repair goes on where it was. */
  async startTask(clusterId: string, task: TaskRef, { continues }: { continues: boolean }): Promise<void> {
    await this.#call({ method: "PUT", path: `${taskPath(clusterId, task)}/start?continue=${continues}` }, noBody);
  }

  /** `run` is an id, or `latest`. Undefined if Manager has no such run. */
  async readRun(clusterId: string, task: TaskRef, run: string): Promise<RunProgress | undefined> {
    const call = { method: "GET", path: `${taskPath(clusterId, task)}/${encodeURIComponent(run)}` } as const;
    const found = await this.#call(call, {
      ...json(readProgress),
      tolerate: (status, message) => status === 404 || isGone(status, message),
    });
    return found && { ...found, cause: found.cause && this.session.redact(found.cause) };
  }

  /** Newest first. */
  async listRuns(clusterId: string, task: TaskRef, limit: number): Promise<Run[]> {
    const path = `${taskPath(clusterId, task)}/history?limit=${limit}`;
    const runs = await this.#call({ method: "GET", path }, { ...json(wire.readRuns), tolerate: isGone });
    return (runs ?? []).map((run) => ({ ...run, cause: run.cause && this.session.redact(run.cause) }));
  }

  async #knowsAlternator(): Promise<boolean> {
    return isAtLeast((await this.version()) ?? "", 3, 7, 0) === true;
  }
}

/** For reads that go on to the database's nodes, where a failure is news of the database and not of Manager. */
const onNodeFailure =
  <Result>(onFailure: (message: string) => Result) =>
  (error: unknown): Result => {
    if (error instanceof ManagerReadFailure || error instanceof ManagerRefusal || error instanceof ManagerTimeout)
      return onFailure(error.message);
    throw error;
  };
