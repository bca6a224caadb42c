import type { TaskSpec } from "../resources/scylla-cluster.ts";
import type { TaskProblem } from "../tasks/desired/problems.ts";
import { taskProblem } from "../tasks/desired/problems.ts";

// What Scylla Operator 1.21's webhook refuses, though Manager would take it.

const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const SUBDOMAIN_FORM = "lower-case letters, digits, dashes and dots, with a letter or digit at each end";

export const isSubdomain = (name: unknown): name is string =>
  typeof name === "string" && name.length <= 253 && SUBDOMAIN.test(name);

const refusal = (field: string, value: unknown, remedy: string): TaskProblem =>
  taskProblem(field, value, `is refused by the webhook of Scylla Operator 1.21; ${remedy}`);

/** For a task of either kind. `zoneRemedy` says what to do about a zone in the cron. */
export function webhookRefusals({ name, cron, timezone, interval }: TaskSpec, zoneRemedy: string): TaskProblem[] {
  const problems: TaskProblem[] = [];
  if (name && !isSubdomain(name)) problems.push(refusal("name", name, `use up to 253 ${SUBDOMAIN_FORM}`));
  if (typeof cron === "string" && cron.includes("TZ")) problems.push(refusal("cron", cron, zoneRemedy));
  if (timezone !== undefined && cron === undefined) {
    problems.push(refusal("timezone", timezone, "remove it, or give the task a cron"));
  }
  if (interval === "" && cron !== undefined) problems.push(refusal("interval", interval, "remove it"));
  return problems;
}

/** The webhook looks into lists only in a ScyllaDBManagerTask. The items have passed our own parsers. */
export function listRefusals(field: string, items: string[]): TaskProblem[] {
  return items.flatMap((item) => {
    const remedy = remedyFor(field, item);
    return remedy ? refusal(field, item, remedy) : [];
  });
}

function remedyFor(field: string, item: string): string | undefined {
  if (item.includes(",")) return "write one item for each value, with no commas";
  if (field === "keyspace") return /^[\s!]*\./.test(item) ? "name a keyspace before the dot" : undefined;
  if (field === "dc") return undefined;
  if (item === "" || item !== item.trim()) return "remove the blanks";
  if (field !== "location") return undefined;
  const [provider, bucket] = item.split(":").slice(-2);
  if (provider === "localstorage") return "use the provider s3, gcs or azure";
  return isSubdomain(bucket) ? undefined : `use a bucket of ${SUBDOMAIN_FORM}`;
}
