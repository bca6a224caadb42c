import type { Clusters } from "../../kubernetes/clusters.ts";
import type { ManagerClient } from "../../manager/client.ts";
import { ManagerOutage } from "../../manager/errors.ts";
import { isOwnedBy } from "../../tasks/labels.ts";
import type { AnyTask, HeldTask, Registration } from "../../tasks/model.ts";
import { isSpecType } from "../../tasks/model.ts";
import type { Pin } from "../../tasks/plan/pins.ts";
import { pinnersOf } from "../../tasks/plan/pins.ts";
import { derivedId, isAnothersId, isUuid } from "../../tasks/plan/registration.ts";
import { asPlanned } from "../../tasks/plan/wire-form.ts";
import { isOpen, restoreRecords } from "../../tasks/restores.ts";
import type { Directory } from "./directory.ts";
import type { Remembered } from "./remembered.ts";
import { UNREAD_TOKEN } from "./remembered.ts";

/** What Manager holds for a cluster or, without a registration, the id to give it. */
export interface HeldCluster {
  id: string;
  registration?: Registration;
  tasks: HeldTask[];
  /** Restores and validations. */
  sideTasks: AnyTask[];
  pins: Pin[];
  /** The id to give it is one that it is known to have had. */
  isRecorded?: boolean;
}

interface Clues {
  /** Of the ScyllaCluster. A registration that we labelled with it is its own, whatever it has been renamed to. */
  uid?: string;
  /** From status: the id to come back under if Manager has lost its data. */
  recordedId?: string;
  /** Where the name was last found. */
  lastSeenId?: string;
  /** This service has never begun to register the cluster, so the last listing of the fleet still holds for its id. */
  isUntouched?: boolean;
  /** That listing was made for the sweep that queued this sync, so it holds for the name too. */
  isFromSweep?: boolean;
}

/** Finds a cluster in Manager by the cheapest calls that can tell. Each id is read once. */
export class Lookup {
  readonly #registrations = new Map<string, Promise<Registration | undefined>>();
  readonly #tasks = new Map<string, Promise<AnyTask[] | undefined>>();

  constructor(
    private readonly uses: { instance: string; directory: Directory; clusters: Clusters },
    private readonly manager: ManagerClient,
    private readonly key: string,
    /** The ids of clusters that are said to be restoring from this one. */
    private readonly pinners: string[],
  ) {}

  /** Begins to read an id that is likely to be the cluster's. A failure shows when `find` comes to it. */
  prefetch(id: string | undefined): void {
    if (!id || !isUuid(id)) return;
    this.#registration(id).catch(() => {});
    this.#tasksOf(id).catch(() => {});
  }

  /** With one call. Undefined if Manager no longer has the id. */
  async recall({ registration }: Remembered): Promise<HeldCluster | undefined> {
    return (await this.#tasksOf(registration.id)) && this.#withTasks({ ...registration, token: UNREAD_TOKEN });
  }

  async find({ uid, recordedId, lastSeenId, isUntouched, isFromSweep }: Clues): Promise<HeldCluster> {
    const { instance, directory } = this.uses;
    const known = [lastSeenId, recordedId, directory.idOf(this.key)].filter((id): id is string => isUuid(id ?? ""));
    this.prefetch(known[0]);
    for (const id of known) {
      const registration = await this.#registration(id);
      const isOwn = registration && uid !== undefined && isOwnedBy(registration.labels, { instance, uid });
      if (registration && (isOwn || registration.name === this.key)) return this.#withTasks(registration);
    }

    const derived = derivedId(instance, this.key);
    const isNew = isUntouched && known.length === 0 && directory.lacked(derived);
    const named = isNew && isFromSweep ? undefined : await this.manager.findCluster(this.key);
    if (named) return this.#withTasks(named);
    return isNew ? unregistered(derived) : this.#findFreeId(lastSeenId ?? this.#ifOwn(recordedId));
  }

  /** As Manager stores them, and not as the planner sees them. It costs no call for an id that `find` gave. */
  async storedTasks(id: string): Promise<HeldTask[]> {
    return (await this.#tasksOf(id))?.filter(isSpecType) ?? [];
  }

  /** Status can be copied from another ScyllaCluster, whose snapshots are filed under that id. */
  #ifOwn(id: string | undefined): string | undefined {
    const { instance, clusters } = this.uses;
    if (!id || isAnothersId(id, instance, this.key)) return undefined;
    if (id === derivedId(instance, this.key)) return id;
    for (const [key, { status }] of clusters.watcher.items)
      if (status.managerId === id && key !== this.key) return undefined;
    return id;
  }

  /** A POST overwrites whatever has the id, and one that Manager holds under another name is not ours. */
  async #findFreeId(recordedId: string | undefined): Promise<HeldCluster> {
    const reusable = recordedId && isUuid(recordedId) ? [recordedId] : [];
    for (let candidate = 0; ; ) {
      const id = reusable.pop() ?? derivedId(this.uses.instance, this.key, candidate++);
      const holder = await this.#registration(id);
      if (!holder) return { ...unregistered(id), isRecorded: id === recordedId };
      if (holder.name === this.key) return this.#withTasks(holder);
      if (holder.id !== id.toLowerCase())
        throw new ManagerOutage("Manager answers with another cluster than was asked for");
    }
  }

  async #withTasks(registration: Registration): Promise<HeldCluster> {
    const { id } = registration;
    const all = await this.#tasksOf(id);
    if (!all) throw new ManagerOutage("Manager lost the cluster while it was being read");
    const tasks = all.filter(isSpecType).map(asPlanned);
    const targetIds = new Set([id, ...this.pinners, ...tasks.flatMap(pinnersOf)].filter(isUuid));
    const pins = await Promise.all([...targetIds].map((targetId) => this.#pinsBy(targetId, id)));
    return { id, registration, tasks, sideTasks: all.filter((task) => !isSpecType(task)), pins: pins.flat() };
  }

  /** The target's own tasks are the truth of whether its restore goes on. */
  async #pinsBy(targetId: string, id: string): Promise<Pin[]> {
    return restoreRecords((await this.#tasksOf(targetId)) ?? [])
      .filter((record) => isOpen(record) && (targetId === id || (record.source.id === id && record.source.key)))
      .map(({ key }) => ({ targetId, restore: key }));
  }

  #registration = (id: string) => once(this.#registrations, id, () => this.manager.findCluster(id));
  #tasksOf = (id: string) => once(this.#tasks, id, () => this.manager.listAllTasks(id));
}

const unregistered = (id: string): HeldCluster => ({ id, tasks: [], sideTasks: [], pins: [] });

function once<Value>(cache: Map<string, Value>, key: string, create: () => Value): Value {
  const value = cache.get(key) ?? create();
  cache.set(key, value);
  return value;
}
