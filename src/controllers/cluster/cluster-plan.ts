import { SecretError } from "../../kubernetes/secrets.ts";
import type { ManagerClient } from "../../manager/client.ts";
import type { ClusterStatus } from "../../resources/scylla-cluster.ts";
import { listOf, ownsSnapshots, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import type { Piecewise } from "../../shared/breathing.ts";
import { breathing, inOneGo } from "../../shared/breathing.ts";
import type { DesiredTask } from "../../tasks/desired/desired-tasks.ts";
import { desiredTasks } from "../../tasks/desired/desired-tasks.ts";
import type { Owner } from "../../tasks/labels.ts";
import { isInherited, LABEL, readList, writeList } from "../../tasks/labels.ts";
import type { HeldTask, Registration, Task } from "../../tasks/model.ts";
import { hasRecordedHosts } from "../../tasks/plan/database.ts";
import type { Change } from "../../tasks/plan/diff.ts";
import type { Question } from "../../tasks/plan/facts.ts";
import { Facts } from "../../tasks/plan/facts.ts";
import type { TasksPlan } from "../../tasks/plan/plan.ts";
import { planPiecewise } from "../../tasks/plan/plan.ts";
import { desiredRegistration, foreignOwnerError, registrationChanges } from "../../tasks/plan/registration.ts";
import { retentionOf } from "../../tasks/plan/retention.ts";
import type { Intent, KnownBackup, Planning } from "../../tasks/plan/step.ts";
import { Blocked } from "./failure.ts";
import type { LoginWrite } from "./logins.ts";
import { planLogins } from "./logins.ts";
import type { Observation } from "./observe.ts";

export interface Plan extends TasksPlan {
  logins: LoginWrite[];
}

/** What a sync knows beyond its observation. */
export interface Hints extends Pick<Planning, "sightings" | "knownIds" | "failures" | "hostsUnknownSince"> {
  instance: string;
  now(): number;
  facts?: Facts;
  /** What the service has stopped, where Manager would not take that as a label. */
  stopped?: string[];
  /** What a sync was about to stop, with no label, when it was killed. */
  mayHaveStopped?: string[];
  backups?: KnownBackup[];
  lostLogins?: string[];
  isDeleted?: boolean;
}

/** Answers a plan's questions. */
export interface Sources {
  manager: ManagerClient;
  version(): Promise<string>;
}

/** One cluster as Manager holds it, kept current through a sync's writes, and the plan that follows from that. */
export class ClusterPlanner {
  readonly owner: Owner;
  readonly facts: Facts;
  registration: Registration | undefined;
  readonly tasks: Map<string, HeldTask>;
  stopped: Set<string>;
  readonly lostLogins: Set<string>;
  intent: Intent | undefined;
  readonly #lost: KnownBackup[];
  readonly #desired: DesiredTask[];

  constructor(
    readonly observation: Observation,
    private readonly hints: Hints,
  ) {
    const { cluster, policy, inManager } = observation;
    const foreign = inManager.registration && foreignOwnerError(inManager.registration, hints.instance);
    if (foreign) throw new Blocked(foreign);
    this.owner = { instance: hints.instance, uid: cluster.uid };
    this.facts = hints.facts ?? new Facts();
    this.registration = inManager.registration;
    this.tasks = new Map(inManager.tasks.map((task) => [task.id, task]));
    this.stopped = new Set([...stoppedTasks(observation, this.owner, hints.stopped), ...(hints.mayHaveStopped ?? [])]);
    this.lostLogins = new Set(hints.lostLogins);
    this.#lost = knownBackups(cluster.status, hints.backups).filter(({ id }) => !this.tasks.has(id));
    this.#desired = desiredTasks(cluster.spec, policy?.spec);
  }

  /** Absent where the registration is as it should be, and where there is no token to write it with. */
  planRegistration(): { desired: Registration; changes: Change[] } | undefined {
    const { cluster, token, inManager } = this.observation;
    if (token instanceof SecretError) return undefined;
    const { owner, registration: held } = this;
    const desired = desiredRegistration(cluster, { id: held?.id ?? inManager.id, token: token.token, owner, held });
    const changes = registrationChanges(held, desired);
    return changes.length ? { desired, changes } : undefined;
  }

  /** The locations and datacenters of the backups that run, and of those that the spec asks for. */
  backupPlaces(): Task["properties"][] {
    const running = [...this.tasks.values()].filter((task) => ownsSnapshots(task) && task.enabled);
    return [
      ...running.map(({ properties }) => properties),
      ...this.#desired.filter(ownsSnapshots).map(({ values }) => values),
    ];
  }

  /** Undefined where the registration's label has them all. */
  unrecordedStops(): string[] | undefined {
    const stopped = [...this.stopped].sort();
    return writeList(stopped) === (this.registration?.labels[LABEL.suspendedTasks] ?? "") ? undefined : stopped;
  }

  /** For the next sync to tell which have been lost. One that has been stays until its snapshots are accounted for. */
  backups({ steps, isSurveyComplete }: Plan, isRecorded: boolean): KnownBackup[] {
    const held = steps.flatMap(({ held, stop }) =>
      held && ownsSnapshots(held) && stop !== "retired"
        ? { id: held.id, name: held.name, keeps: retentionOf(held.properties) }
        : [],
    );
    return isSurveyComplete && isRecorded && !this.hints.isDeleted ? held : [...held, ...this.#lost];
  }

  /** From what is known now. */
  plan(): Plan {
    return inOneGo(this.#planPiecewise());
  }

  planBreathing(): Promise<Plan> {
    return breathing(this.#planPiecewise());
  }

  *#planPiecewise(): Piecewise<Plan> {
    const { cluster, policy, logins } = this.observation;
    const { owner, facts, stopped, intent, registration, hints } = this;
    const suspension = policy?.spec.suspend ? "suspended" : undefined;
    const plan = yield* planPiecewise({
      desired: this.#desired,
      held: [...this.tasks.values()],
      status: cluster.status,
      records: registration?.labels ?? {},
      now: hints.now(),
      createdAt: cluster.createdAt,
      stopAll: hints.isDeleted ? "deleted" : suspension,
      sightings: hints.sightings,
      knownIds: hints.knownIds,
      failures: hints.failures,
      hostsUnknownSince: hints.hostsUnknownSince,
      pins: hints.isDeleted ? undefined : this.observation.inManager.pins,
      lost: hints.isDeleted ? [] : this.#lost,
      ...{ owner, facts, stopped, intent },
    });
    return { ...plan, logins: hints.isDeleted ? [] : planLogins(logins, registration, this.lostLogins) };
  }

  /** A plan that has no questions left. */
  async settle(sources: Sources): Promise<Plan> {
    for (;;) {
      const plan = await this.planBreathing();
      if (!(await this.answerQuestions(sources))) return plan;
    }
  }

  /** False if there were none, or Manager has no cluster to ask about. */
  async answerQuestions(sources: Sources): Promise<boolean> {
    const questions = this.facts.takeQuestions();
    const id = this.registration?.id;
    if (!id) return false;
    for (let from = 0; from < questions.length; from += QUESTIONS_AT_ONCE) {
      const batch = questions.slice(from, from + QUESTIONS_AT_ONCE);
      await Promise.all(batch.map((question) => answer(question, this.facts, id, sources)));
    }
    return questions.length > 0;
  }
}

/** Status shows a count, and no age. */
function knownBackups(status: ClusterStatus, remembered: KnownBackup[] = []): KnownBackup[] {
  const entries = TASK_TYPES.flatMap((type) => (ownsSnapshots({ type }) ? status[listOf(type)] : []));
  const inStatus = entries.flatMap(({ id, name, retention }) => {
    return id ? { id, name, keeps: retention ? { count: Number(retention), days: null } : undefined } : [];
  });
  return [...new Map([...inStatus, ...remembered].map((backup) => [backup.id, backup])).values()];
}

const QUESTIONS_AT_ONCE = 4;

async function answer(question: Question, facts: Facts, clusterId: string, { manager, version }: Sources) {
  if (question.about === "version") facts.version = await version();
  else if (question.about === "hosts") facts.database = await manager.readDatabase(clusterId);
  else if (question.about === "task")
    facts.deletions.set(question.id, await manager.knowsBackup(clusterId, question.id));
  else facts.listings.set(question.bucket, await manager.listSnapshots(clusterId, question.bucket));
}

/** The label outlives all else. Before 3.7, Manager takes none while the database is down, so others stand in. */
function stoppedTasks({ inManager, policy }: Observation, owner: Owner, remembered: string[] | undefined): Set<string> {
  const labels = inManager.registration?.labels ?? {};
  const inPolicy = TASK_TYPES.flatMap((type) =>
    (policy?.status[listOf(type)] ?? [])
      .filter(({ suspended }) => suspended)
      .map(({ name }) => taskKey({ type, name })),
  );
  // Format 1 did not record what it disabled for a deleted ScyllaCluster.
  const unrecorded = remembered || hasRecordedHosts(labels) ? [] : inManager.tasks;
  const ofPredecessor = unrecorded.filter((task) => !task.enabled && isInherited(task.labels, owner)).map(taskKey);
  return new Set([...(remembered ?? readList(labels[LABEL.suspendedTasks])), ...inPolicy, ...ofPredecessor]);
}
