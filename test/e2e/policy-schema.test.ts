import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { type Kube, startKubernetes } from "../../dev/stack/kubernetes.ts";
import { CHART_CRDS } from "../../dev/stack/manifests.ts";
import { readManifests } from "../../src/manifests/objects.ts";
import { entryProblems, policyProblems } from "../../src/manifests/policy-problems.ts";
import { desiredTasks } from "../../src/tasks/desired/desired-tasks.ts";
import { renderPolicyStatus } from "../../src/tasks/status/policy-status.ts";
import { cluster } from "../unit/check-support.ts";

const POLICIES = "/apis/scylla-task-sync.dev/v1alpha1/namespaces/default/scyllataskpolicies";
let kube: Kube;

beforeAll(async () => {
  kube = await startKubernetes();
  await kube.applyCrd(join(CHART_CRDS, "scyllataskpolicies.yaml"));
});
afterAll(() => kube?.close());

const create = (spec, query = "?dryRun=All&fieldValidation=Strict") =>
  kube.request("POST", POLICIES + query, {
    apiVersion: "scylla-task-sync.dev/v1alpha1",
    kind: "ScyllaTaskPolicy",
    metadata: { name: "db" },
    spec,
  });

/** The API server's message, or "" if it admits the policy. `check` must be of the same mind. */
async function refusalOf(spec) {
  const { status, body } = await create(spec);
  const faults = [...policyProblems(spec), ...["backup", "repair"].flatMap((type) => entryProblems(spec, type).flat())];
  expect(status, JSON.stringify({ spec, faults, message: body.message })).toBe(faults.length ? 422 : 201);
  return body.message ?? "";
}

const withRule = (rule) => ({ backups: [{ name: "t", ...rule }], repairs: [{ name: "t", ...rule }] });

const serviceAccepts = (rule) =>
  desiredTasks({ backups: [], repairs: [{ name: "t" }] }, withRule(rule))[0].problems.length === 0;

test.for([
  ...["26h", "9d", "1d12h", "30m1h", "1.5d", "0.25h", "90m", "1s", "0d1s", "9999d"].map((maxAge) => ({ maxAge })),
  ...[[], ["22:00", "6:00"], ["Sat-0:00", "sun-23:59"], ["MON-06:00", "Tue-6:00"], ["0:00", "10:00"]].map((window) => ({
    window,
  })),
])("admits %j, as the service does", async (rule) => {
  expect(await refusalOf(withRule(rule))).toBe("");
  expect(serviceAccepts(rule)).toBe(true);
});

test.for([
  ...["", "0", "0s", "0d0.0h", "26", "1w", "-1h", "1 h", "1H", "500ms", "0.5s", "999999d", "1h\n"].map((maxAge) => [
    { maxAge },
    "must be a duration above zero",
  ]),
  [{ window: ["22:00"] }, "must be pairs"],
  ...["24:00", "6", "6:0", "Saturday-6:00", "Sat 6:00"].map((time) => [{ window: [time, "7:00"] }, "[Day-]H:MM"]),
  [{ window: ["1:00", "2:00", "Sat-0:00", "6:00"] }, "on both sides"],
  [{ window: ["06:00", "6:00"] }, "ends as it begins"],
  [{ window: ["1:00", "2:00", "sat-00:00", "Sat-0:00"] }, "ends as it begins"],
])("refuses %j, as the service does", async ([rule, message]) => {
  expect(await refusalOf(withRule(rule))).toContain(message);
  expect(serviceAccepts(rule)).toBe(false);
});

test.for([
  [withRule({ window: ["22:00,6:00"] }), "must be one time"],
  [withRule({ maxAge: "+1h" }), "must be a duration"],
  [withRule({ window: Array(22).fill(["1:00", "2:00"]).flat() }), "at most 42"],
  [{ backups: [{ name: "t" }, { name: "t" }] }, "Duplicate value"],
  [{ backups: [{ name: "t", retentionDays: -1 }] }, "greater than or equal to 0"],
  [{ backups: [{ name: "t", retentionDays: 1.5 }] }, "integer"],
  [{ backups: Array.from({ length: 1001 }, (_, index) => ({ name: `t${index}` })) }, "at most 1000"],
  [{ suspend: "true" }, "boolean"],
  [{ cql: { tlsSecret: "other/secret" } }, "name of a Secret"],
])("refusal %#: $1", async ([spec, message]) => {
  expect(await refusalOf(spec)).toContain(message);
});

test("whatever the API server admits, the service can read", async () => {
  const joined = (...parts) => fc.tuple(...parts.map((part) => fc.constantFrom(...part))).map((all) => all.join(""));
  const term = joined(["0", "1", "9999", "999999999"], ["", "", "", ".5", ".01"], ["d", "h", "m", "s"]);
  const time = joined(["", "Sat-", "sat-", "Sun-"], ["0", "00", "10", "20"], [":00", ":00", ":59", ":60"]);
  const rules = fc.oneof(
    fc.record({ maxAge: fc.array(term, { minLength: 1, maxLength: 3 }).map((terms) => terms.join("")) }),
    fc.record({ window: fc.tuple(time, time) }),
  );
  let admitted = 0;
  for (const rule of fc.sample(rules, { seed: 1, numRuns: 300 })) {
    const isAdmitted = (await refusalOf(withRule(rule))) === "";
    if (isAdmitted || rule.window) expect(serviceAccepts(rule), JSON.stringify(rule)).toBe(isAdmitted);
    admitted += Number(isAdmitted);
  }
  expect(admitted).toBeGreaterThan(50);
});

test("retentionDays is for backups, and may be 0", async () => {
  expect(await refusalOf({ backups: [{ name: "t", retentionDays: 0 }] })).toBe("");
  expect((await create({ repairs: [{ name: "t", retentionDays: 1 }] })).body.message).toContain("unknown field");
});

test("full lists fit the budget of CEL", async () => {
  const window = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].flatMap((day) => [`${day}-1:00`, `${day}-5:00`]);
  const entries = Array.from({ length: 1000 }, (_, index) => ({ name: `t${index}`, maxAge: "1d2h", window }));
  expect(await refusalOf({ backups: entries, repairs: entries })).toBe("");
});

test("nothing is defaulted, status keeps every field and twins, and kubectl shows the conditions", async () => {
  const spec = { suspend: true, backups: [{ name: "unmatched" }] };
  expect(bodyOf(await create(withRule({}))).spec).toEqual(withRule({}));
  bodyOf(await create(spec, ""));
  const task = {
    name: "twin",
    id: "1",
    goodAt: 1500,
    deadline: 9000,
    coversUntil: 9000,
    lastSuccess: 1500,
    error: { reason: "Paused", message: "e" },
    notice: "n",
    suspended: true,
  };
  const tasks = ["backup", "backup", "repair"].map((type) => ({ ...task, type }));
  tasks.push({ type: "repair", name: "" });
  const status = renderPolicyStatus({ generation: 1, spec, status: {} }, { managerId: "m", tasks, notices: [] }, 2000);
  const stored = bodyOf(await kube.request("PATCH", `${POLICIES}/db/status?fieldValidation=Strict`, { status }));
  expect(stored.status).toEqual(status);
  expect(await kube.kubectl(["get", "scyllataskpolicies"])).toMatch(
    /^NAME +READY +PROTECTED +SUSPENDED +AGE\ndb +False +True +true +\d+s/,
  );
  await kube.kubectl(["wait", "--for=condition=Protected", "scyllataskpolicy/db"]);
});

describe("manifests are read as kubectl reads them", () => {
  const apply = (text) => kube.kubectl(["apply", "--dry-run=server", "-f", "-", "-o", "json"], text);
  const plain = "22:00 2030-01-01 2030-01-01T03:00:00Z yes No y N on OFF yEs 010 08 0o10 0x1F 0b11 1_000 1e3 1.0 .5 +3";

  test("nulls, defaults, repeated keys, tags and the order of merges", async () => {
    const text = cluster(`  backups:
  repairs:
    - &base { name: base, cron: A, numRetries: ~, failFast: yes, parallel: 010, startDate: 2030-01-01T03:00:00Z }
    - { name: before, <<: *base }
    - { <<: *base, name: after, cron: null }
    - { <<: [{ cron: first }, *base] }
    - { <<: { cron: early, host: h }, <<: *base }
    - { name: one, name: two, keyspace: [!ks , !!str 5] }`);
    const { repairs } = JSON.parse(await apply(text)).spec;
    expect(readManifests(text).clusters[0].spec).toEqual({ backups: [], repairs });
  });

  // The Operator's CRD has no field that takes any value.
  test.skipIf(process.env.SCYLLACLUSTER_CRD)("plain scalars", async () => {
    const list = `[${plain.replaceAll(" ", ", ")}, -0x1, 5., 1_0.5, _1, =, <<, Null, 1.2.3, -a]`;
    const { any } = JSON.parse(await apply(cluster(`  any: ${list}`))).spec;
    expect(readManifests(cluster(`  repairs: [{ any: ${list} }]`)).clusters[0].spec.repairs[0].any).toEqual(any);
  });
});
