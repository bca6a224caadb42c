import { MANAGER_TASK } from "../resources/manager-task.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { Mapping, Path } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { type Budget, readDocument, splitDocuments } from "./documents.ts";
import { ManifestError } from "./manifest-error.ts";

// Tasks that some other tool has still to turn into a manifest. Other software has `backups` too, so a list counts only
// if its entries look like ours.

const BY_HELM = "helm template NAME CHART -f VALUES | scylla-task-sync check -";
const BY_KUSTOMIZE = "kubectl kustomize FOLDER | scylla-task-sync check -";

const cannotJudge = (where: string, remedy: string) => `the tasks in ${where} cannot be judged; ${remedy}`;

export const IN_A_PATCH = cannotJudge("a Kustomize patch", `render them first, as in ${BY_KUSTOMIZE}`);

function adviceFor(root: unknown): string {
  const kind = isMapping(root) ? root.kind : undefined;
  if (Array.isArray(root) && !root.some((item) => isMapping(item) && "op" in item)) {
    return cannotJudge("an array", "put the objects in a List, or in documents of their own");
  }
  if (Array.isArray(root) || isKustomization(root)) return IN_A_PATCH;
  if (typeof kind !== "string") return cannotJudge("chart values", `render them first, as in ${BY_HELM}`);
  const remedy = ["HelmRelease", "HelmChart", "Application", "ApplicationSet"].includes(kind)
    ? `render its chart with these values first, as in ${BY_HELM}`
    : "render or extract the manifest that they end up in, and check that";
  return cannotJudge(`this ${kind.slice(0, 63)}`, remedy);
}

const isKustomization = (root: unknown): root is Mapping =>
  isMapping(root) &&
  (root.kind === undefined
    ? "patches" in root || "patchesStrategicMerge" in root
    : root.kind === "Kustomization" || root.kind === "Component");

/** The files that a kustomization applies as patches, relative to its own. */
export function patchFilesOf(root: unknown): string[] {
  if (!isKustomization(root)) return [];
  const patches = [root.patches, root.patchesStrategicMerge].flat();
  return patches.map((patch) => (isMapping(patch) ? patch.path : patch)).filter((path) => typeof path === "string");
}

const OUR_KINDS = [SCYLLA_CLUSTER, TASK_POLICY, MANAGER_TASK].map(({ kind }) => kind).join("|");
const TASK_TEXT = new RegExp(`kind["']?\\s*:\\s*["']?(?:${OUR_KINDS})|\\b(?:backups|repairs)["']?\\s*:`, "i");
const OUR_VERSION = /(?:scylla\.scylladb\.com|scylla-task-sync\.dev)\/v1/;

/** For a text that cannot be parsed. */
export const mayHoldTasks = (text: string): boolean => TASK_TEXT.test(text) || OUR_VERSION.test(text);

interface Search {
  /** The document names Scylla somewhere, so less is asked of its entries. */
  isAboutScylla: boolean;
  budget: Budget;
  /** How many texts within texts may still be parsed. */
  textLevels: number;
}

/** The first place with tasks in a document or an object that is of none of our kinds. */
export function unrenderedTasks(root: unknown, isAboutScylla: boolean, budget: Budget): Problem | undefined {
  const path = findTasks(root, { isAboutScylla, budget, textLevels: 2 });
  return path && { path, message: adviceFor(root) };
}

function findTasks(value: unknown, search: Search): Path | undefined {
  if (typeof value === "string") return textHoldsTasks(value, search) ? [] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  if (isMapping(value) && isOrEditsTask(value, search)) return [];
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const below = isTaskList(key, child, search) ? [] : findTasks(child, search);
    if (below) return [key, ...below];
  }
  return undefined;
}

const TELLING_FIELDS = ["keyspace", "dc", "rateLimit", "snapshotParallel", "uploadParallel", "numRetries"];
const LOCATION = /(?:^|:)(?:s3|gcs|azure|localstorage):(?!\/\/)/;

function isTaskList(key: string | number, list: unknown, { isAboutScylla }: Search): boolean {
  if ((key !== "backups" && key !== "repairs") || !Array.isArray(list)) return false;
  return list.filter(isMapping).some((entry) => {
    if (TELLING_FIELDS.some((field) => field in entry)) return true;
    if (Array.isArray(entry.location) || (typeof entry.location === "string" && LOCATION.test(entry.location))) {
      return true;
    }
    const isScheduled = "cron" in entry || "interval" in entry;
    return key === "repairs" ? isScheduled || isAboutScylla : isScheduled && isAboutScylla;
  });
}

const PATCHED_LIST = /^\/spec\/(?:.*\/)?(?:backups|repairs)(?:\/|$)/;
const PATCHED_OPTIONS = /^\/spec\/(?:backup|repair)(?:\/|$)/;
const HELM_PARAMETER = /(?:^|\.)(?:backups|repairs)\[\d+\]/;
const REPLACED_FIELD = /^spec\.(?:backups|repairs)\b/;

const matches = (pattern: RegExp, value: unknown) => typeof value === "string" && pattern.test(value);

/** A ScyllaDBManagerTask, an operation of a JSON patch, a Helm parameter or a Kustomize replacement. */
function isOrEditsTask({ kind, spec, op, path, name, targetPath, fieldPaths }: Mapping, search: Search): boolean {
  if (kind === MANAGER_TASK.kind && spec !== undefined) return true;
  if (op !== undefined) return matches(PATCHED_LIST, path) || (search.isAboutScylla && matches(PATCHED_OPTIONS, path));
  if (Array.isArray(fieldPaths)) return fieldPaths.some((field) => matches(REPLACED_FIELD, field));
  return matches(HELM_PARAMETER, name ?? targetPath);
}

const LIST_IN_TEMPLATE = /^[ \t]*(?:backups|repairs):\s*(?:- |\[\s*\{)/m;

/** Inline values and inline patches are YAML within a string. */
function textHoldsTasks(text: string, search: Search): boolean {
  if (search.textLevels === 0 || !text.includes(":") || !/backup|repair/i.test(text)) return false;
  const within = { ...search, textLevels: search.textLevels - 1 };
  return splitDocuments(text).some((source) => {
    try {
      return findTasks(readDocument(source, search.budget).value, within) !== undefined;
    } catch (error) {
      if (!(error instanceof ManifestError) || search.budget.values < 0) throw error;
      return search.isAboutScylla && LIST_IN_TEMPLATE.test(source.text);
    }
  });
}
