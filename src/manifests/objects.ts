import { SCYLLA_BACKUP } from "../resources/backup.ts";
import { RESTORE_DRILL } from "../resources/drill.ts";
import { apiVersionOf } from "../resources/kind.ts";
import { MANAGER_TASK } from "../resources/manager-task.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf, parseKey } from "../resources/names.ts";
import type { WholeCluster } from "../resources/pod-metadata.ts";
import { mappingAt } from "../resources/pod-metadata.ts";
import type { PolicySpec } from "../resources/policy.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_RESTORE } from "../resources/restore.ts";
import type { ClusterSpec, TaskSpec } from "../resources/scylla-cluster.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { TaskType } from "../resources/task-types.ts";
import { listOf, perList, TASK_LISTS, TASK_TYPES } from "../resources/task-types.ts";
import type { Mapping, Path } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { FIELDS_OF } from "../tasks/fields.ts";
import { quote } from "../values/value-error.ts";
import { type Document, MAX_ALIASED_VALUES, readDocument, splitDocuments } from "./documents.ts";
import { type LineProblem, ManifestError } from "./manifest-error.ts";
import { nearest } from "./spelling.ts";
import { strayLists, unknownJobFields, unknownManagerTaskFields, unknownPolicyFields } from "./unknown-fields.ts";
import { IN_A_PATCH, patchFilesOf, unrenderedTasks } from "./unrendered.ts";

export { ManifestError };

export interface Manifest<Spec> extends ObjectName {
  /** As the API server would store it, but for unknown fields, which are kept. Values are not judged yet. */
  spec: Spec;
  /** Where a field is, such as `["spec", "backups", 0, "cron"]`; for one that is absent, the nearest above it. */
  lineOf(path: Path): number;
  /** Those outside any task. Of a ScyllaCluster, only those that look meant for its tasks. */
  unknownFields: Problem[];
}

export type ClusterManifest = Manifest<ClusterSpec> & { whole: WholeCluster };
export type PolicyManifest = Manifest<PolicySpec>;
export type ManagerTaskManifest = Manifest<Mapping> & { metadata: Mapping };

const JOB_KINDS = [SCYLLA_BACKUP, SCYLLA_RESTORE, RESTORE_DRILL];
export type JobManifest = Manifest<Mapping> & { kind: (typeof JOB_KINDS)[number]["kind"] };

export interface Manifests {
  clusters: ClusterManifest[];
  policies: PolicyManifest[];
  managerTasks: ManagerTaskManifest[];
  jobs: JobManifest[];
  /** Tasks that are in no manifest yet, and so cannot be judged. */
  unrendered: LineProblem[];
  /** What a kustomization names as patches. */
  patchFiles: string[];
  /** What kubectl would drop from these objects without a word. */
  warnings: LineProblem[];
}

export function noManifests(): Manifests {
  return { clusters: [], policies: [], managerTasks: [], jobs: [], unrendered: [], patchFiles: [], warnings: [] };
}

/** The objects in a patch are only parts, so none is judged, and those that say something of tasks are unrendered. */
export function asPatch({ clusters, policies, managerTasks, jobs, unrendered }: Manifests): Manifests {
  const withTasks = clusters.filter(
    ({ spec, unknownFields }) => unknownFields.length > 0 || TASK_LISTS.some((list) => spec[list].length > 0),
  );
  const lines = [...withTasks, ...policies, ...managerTasks, ...jobs].map(({ lineOf }) => lineOf(["spec"]));
  const all = [...unrendered.map(({ line }) => line), ...lines];
  return { ...noManifests(), unrendered: all.map((line) => ({ line, message: IN_A_PATCH })) };
}

/** The objects of our kinds in YAML or JSON, read as kubectl would. Throws the first ManifestError. */
export function readManifests(text: string, defaultNamespace = "default"): Manifests {
  const { errors, ...manifests } = scanManifests(text, defaultNamespace);
  if (errors[0]) throw errors[0];
  return manifests;
}

const MAX_ERRORS = 1000;

/** As `readManifests`, but a faulty document or object is set aside, and the others are read. */
export function scanManifests(text: string, defaultNamespace = "default"): Manifests & { errors: ManifestError[] } {
  const found: Manifests & { errors: ManifestError[] } = { ...noManifests(), errors: [] };
  const budget = { values: MAX_ALIASED_VALUES + 2 * text.length };
  const attempt = (read: () => void) => {
    try {
      if (budget.values >= 0 && found.errors.length < MAX_ERRORS) read();
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error;
      found.errors.push(error);
    }
  };
  const count = () => found.clusters.length + found.policies.length + found.managerTasks.length + found.jobs.length;
  let isAboutScylla = false;

  function collect(value: unknown, lineOf: Document["lineOf"]): void {
    const object = isMapping(value) ? value : {};
    const kind = kindOf(object, lineOf);
    const job = JOB_KINDS.find((candidate) => candidate.kind === kind);
    if (job) found.jobs.push({ ...readJob(object, lineOf, defaultNamespace), kind: job.kind });
    else if (kind === SCYLLA_CLUSTER.kind) found.clusters.push(readCluster(object, lineOf, defaultNamespace));
    else if (kind === TASK_POLICY.kind) found.policies.push(readPolicy(object, lineOf, defaultNamespace));
    else if (kind === MANAGER_TASK.kind) found.managerTasks.push(readManagerTask(object, lineOf, defaultNamespace));
    else if (kind.endsWith("List") && Array.isArray(object.items)) collectItems(object, kind, lineOf);
    else collectOther(value, lineOf);
  }

  function collectOther(value: unknown, lineOf: Document["lineOf"]): void {
    for (const file of patchFilesOf(value)) found.patchFiles.push(file);
    const tasks = unrenderedTasks(value, isAboutScylla, budget);
    if (tasks) found.unrendered.push({ line: lineOf(tasks.path), message: tasks.message });
    else if (!isMapping(value)) {
      throw new ManifestError("this is not a Kubernetes object; expected apiVersion, kind and metadata", lineOf([]));
    }
  }

  function collectItems({ apiVersion, items }: Mapping, kind: string, lineOf: Document["lineOf"]): void {
    // The API server leaves the kind out of the items of a typed list.
    const implied = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
    for (const [index, item] of (items as unknown[]).entries()) {
      const typed = isMapping(item) ? { ...implied, ...item } : item;
      attempt(() => collect(typed, (path) => lineOf(["items", index, ...path])));
    }
  }

  for (const source of splitDocuments(text)) {
    attempt(() => {
      const { value, warnings, lineOf } = readDocument(source, budget);
      const before = count();
      isAboutScylla = /scylla/i.test(source.text);
      if (value !== undefined && value !== null) collect(value, lineOf);
      if (count() > before) for (const warning of warnings) found.warnings.push(warning);
    });
  }
  return found;
}

const OUR_KINDS = [SCYLLA_CLUSTER, TASK_POLICY, MANAGER_TASK, ...JOB_KINDS].map((ours) => ({
  kind: ours.kind,
  apiVersion: apiVersionOf(ours),
}));

/** An object that is nearly ours must not be passed over as one of another kind. */
function kindOf(object: Mapping, lineOf: Document["lineOf"]): string {
  const kind = typeof object.kind === "string" ? object.kind : "";
  for (const ours of OUR_KINDS) {
    const hasVersion = object.apiVersion === ours.apiVersion;
    if (kind === ours.kind && !hasVersion) {
      throw new ManifestError(`a ${kind} needs apiVersion ${ours.apiVersion}`, lineOf(["apiVersion"]));
    }
    if (hasVersion && kind !== ours.kind && isMeantAs(ours.kind, kind)) {
      const kinds = OUR_KINDS.filter(({ apiVersion }) => apiVersion === ours.apiVersion).map(({ kind }) => kind);
      const expected = nearest(kind, kinds) ?? kinds.join(" or ");
      throw new ManifestError(`${ours.apiVersion} has no kind ${quote(kind)}; expected ${expected}`, lineOf(["kind"]));
    }
  }
  return kind;
}

/** Only a ScyllaDBManagerTask shares its apiVersion with kinds that are not ours. */
function isMeantAs(ours: string, kind: string): boolean {
  if (ours === MANAGER_TASK.kind) return kind === "" || nearest(kind, [ours]) !== undefined;
  return !OUR_KINDS.some((other) => other.kind === kind || `${other.kind}List` === kind);
}

function readCluster(object: Mapping, lineOf: Document["lineOf"], defaultNamespace: string): ClusterManifest {
  const { spec, ...manifest } = readObject(object, lineOf, defaultNamespace);
  const tasks = (type: TaskType) =>
    (readEntries(spec, type, lineOf) ?? []).map((task) => withDefaults({ ...task }, type));
  const { labels, annotations } = mappingAt(object, "metadata");
  const whole = { metadata: { labels, annotations }, spec };
  return { ...manifest, whole, spec: perList((_, type) => tasks(type)), unknownFields: strayLists(object, spec) };
}

function readPolicy(object: Mapping, lineOf: Document["lineOf"], defaultNamespace: string): PolicyManifest {
  const manifest = readObject(object, lineOf, defaultNamespace);
  for (const type of TASK_TYPES) {
    const index = readEntries(manifest.spec, type, lineOf)?.findIndex(({ name }) => typeof name !== "string" || !name);
    if (index === undefined || index < 0) continue;
    const message = `spec.${listOf(type)}[${index}] needs the name of a ${type}, as text`;
    throw new ManifestError(message, lineOf(["spec", listOf(type), index, "name"]));
  }
  return { ...manifest, unknownFields: unknownPolicyFields(object, manifest.spec) };
}

function readManagerTask(object: Mapping, lineOf: Document["lineOf"], defaultNamespace: string): ManagerTaskManifest {
  const manifest = readObject(object, lineOf, defaultNamespace);
  const unknownFields = unknownManagerTaskFields(object, manifest.spec);
  return { ...manifest, metadata: object.metadata as Mapping, unknownFields };
}

function readJob(object: Mapping, lineOf: Document["lineOf"], defaultNamespace: string): Manifest<Mapping> {
  // A pipeline lets `kubectl create` name each one.
  const metadata = mappingAt(object, "metadata");
  const named = { ...object, metadata: { name: metadata.generateName, ...metadata } };
  return { ...readObject(named, lineOf, defaultNamespace), unknownFields: unknownJobFields(object) };
}

function readObject(object: Mapping, lineOf: Document["lineOf"], defaultNamespace: string) {
  const { metadata, spec = {} } = object;
  const { name, namespace = "" } = isMapping(metadata) ? metadata : ({} as Mapping);
  const isText = typeof name === "string" && typeof namespace === "string";
  const objectName = isText ? parseKey(keyOf({ namespace: namespace || defaultNamespace, name })) : undefined;
  if (!objectName) {
    const expected = "of lower-case letters, digits and dashes";
    const field = typeof name === "string" && parseKey(`default/${name}`) ? "namespace" : "name";
    throw new ManifestError(`metadata.${field} must be a name ${expected}`, lineOf(["metadata", field]));
  }
  if (!isMapping(spec)) throw new ManifestError("spec is not a mapping", lineOf(["spec"]));
  return { ...objectName, spec, lineOf };
}

function readEntries(spec: Mapping, type: TaskType, lineOf: Document["lineOf"]): TaskSpec[] | undefined {
  const list = listOf(type);
  const entries = spec[list];
  if (entries === undefined) return undefined;
  if (!Array.isArray(entries)) {
    throw new ManifestError(`spec.${list} is not a list; start each ${type} with "- "`, lineOf(["spec", list]));
  }
  const index = entries.findIndex((entry) => !isMapping(entry));
  if (index < 0) return entries;
  const message = `spec.${list}[${index}] is not a mapping; expected a name and other fields`;
  throw new ManifestError(message, lineOf(["spec", list, index]));
}

function withDefaults(task: TaskSpec, type: TaskType): TaskSpec {
  for (const field of FIELDS_OF[type]) if (field.default !== undefined) task[field.name] ??= field.default;
  return task;
}
