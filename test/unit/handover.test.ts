import { expect, test } from "vitest";
import { packId, unpackId } from "../../src/cli/handover/journal.ts";
import { objectionFromPods } from "../../src/cli/handover/pods.ts";
import { LABEL } from "../../src/tasks/labels.ts";
import { assessReturn } from "../../src/tasks/plan/handover.ts";

const seen = { metadata: { generation: 2 }, status: { observedGeneration: 2 } };
const rack = (annotations = {}, more = {}) => ({ ...seen, spec: { template: { metadata: { annotations } } }, ...more });
const cluster = { ...seen, spec: {} };

test.for([
  ["no StatefulSet", { statefulSets: [] }],
  ["not applied its latest edit", { cluster: { ...cluster, metadata: { generation: 3 } } }],
  [
    "being restarted",
    { statefulSets: [rack({}, { status: { ...seen.status, currentRevision: "a", updateRevision: "b" } })] },
  ],
  ["a rack is being added", { datacenter: { ...seen, status: { ...seen.status, racks: [{}, {}, {}] } } }],
  ["different annotations", { statefulSets: [rack({ team: "a" }), rack({ team: "b" })] }],
])("pods that may restart stop a hand-over: %s", ([reason, change]) => {
  const objects = { cluster, statefulSets: [rack(), rack({ "scylla-operator.scylladb.com/inputs-hash": "x" })] };
  expect(objectionFromPods(objects)).toBeUndefined();
  expect(objectionFromPods({ ...objects, ...change })).toContain(reason);
});

test("the journal keeps the whole of a task's id", () => {
  const ids = ["c2a4f6d1-07be-4e39-b5a8-61d90f3c7e24", "c2a4f6d1-07be-4e39-b5a8-61d90f3c7e25"];
  expect(ids.map(packId).map(unpackId)).toEqual(ids);
});

function assess(to, { labels = {}, step = {}, others = [] }) {
  const task = { type: "backup", name: "nightly" };
  const held = { ...task, id: "1", enabled: true, window: [], labels: {}, properties: { retention: 7 } };
  const steps = [{ ...task, held, desired: { ...task, values: { retention: 7 } }, problems: [], ...step }];
  const registration = { forceTlsDisabled: true, labels: { [LABEL.ownerUid]: "uid", ...labels } };
  return assessReturn({ steps, tasks: [held, ...others], registration, uid: "uid" }, to);
}

test.for([
  ["is held back", "operator", { step: { hold: "held back: no hosts" } }],
  ["is disabled and not parked", "operator", { step: { isUnparked: true } }],
  ["turn off CQL over TLS", "operator", { labels: { [LABEL.tlsVersion]: "1" } }],
  ["would delete the cluster", "controller", { labels: { [LABEL.ownerUid]: "earlier" } }],
  ['repair "2" is not in the spec', "controller", { others: [{ type: "repair", name: "", id: "2", labels: {} }] }],
])("going back is refused: %s", ([reason, to, change]) => {
  expect(assess(to, {})).toEqual({ objections: [], warnings: [] });
  expect(assess(to, change).objections).toEqual([expect.stringContaining(reason)]);
});

test("what the Operator keeps without harm is only warned of", () => {
  const change = { labels: { [LABEL.alternatorVersion]: "1" }, step: { desired: undefined, stop: "retired" } };
  expect(assess("operator", change)).toEqual({
    objections: [],
    warnings: [expect.stringContaining("Alternator"), expect.stringContaining("stays retired")],
  });
});
