import { expect, test } from "vitest";
import { readManifests } from "../../src/manifests/objects.ts";
import { everyEditRestarts, restartingFields } from "../../src/manifests/restarts.ts";
import { ALWAYS_SET, LAST_APPLIED } from "../../src/resources/pod-metadata.ts";

const rack = { name: "a", members: 3, resources: { limits: { cpu: 2 } } };
const FILE = {
  metadata: { labels: { team: "x" } },
  spec: { version: "1", datacenter: { racks: [rack] }, backups: [] },
};
const PINNED = { podMetadata: { annotations: { pinned: "yes" } } };

const edited = (file, spec, metadata) => ({
  metadata: { ...file.metadata, ...metadata },
  spec: { ...file.spec, ...spec },
});
const withRacks = (...racks) => ({ datacenter: { racks } });
const serverSide = (file) =>
  edited(file, { repository: "a default", ...withRacks({ ...rack, resources: { limits: { cpu: "2" } } }) });
const clientSide = (file) => edited(serverSide(file), {}, { annotations: { [LAST_APPLIED]: JSON.stringify(file) } });
const TASK = { backups: [{ name: "nightly" }] };

test.for([
  ["nothing", clientSide, {}, {}, {}, []],
  ["a task, server-side", serverSide, {}, TASK, {}, []],
  ["a task, client-side", clientSide, {}, TASK, {}, [LAST_APPLIED]],
  ["a task, client-side and pinned", clientSide, PINNED, TASK, {}, []],
  ["an annotation", serverSide, {}, {}, { annotations: { a: "b" } }, ["the pods' annotations"]],
  ["an annotation, pinned", clientSide, PINNED, {}, { annotations: { a: "b" } }, []],
  ["a label", clientSide, PINNED, {}, { labels: { team: "y" } }, ["the pods' labels"]],
  ["a label that goes", clientSide, PINNED, {}, { labels: {} }, []],
  ["a pin of what every pod has", serverSide, {}, { podMetadata: { annotations: ALWAYS_SET } }, {}, []],
  ["a pin that goes", clientSide, PINNED, { podMetadata: undefined }, {}, ["the pods' annotations", LAST_APPLIED]],
  ["the first pin", clientSide, {}, PINNED, {}, ["the pods' annotations"]],
  ["the version", serverSide, {}, { version: "2" }, {}, ["spec.version"]],
  ["a field that goes", clientSide, { ...PINNED, sysctls: ["a=1"] }, { sysctls: undefined }, {}, ["spec.sysctls"]],
  ["more members and racks", serverSide, {}, withRacks({ ...rack, members: 5 }, { name: "b" }), {}, []],
  [
    "a rack's CPU",
    serverSide,
    {},
    withRacks({ ...rack, resources: { limits: { cpu: 4 } } }),
    {},
    ["spec.datacenter.racks[0].resources.limits.cpu"],
  ],
])("what restarts the database after an edit of %s", ([, applied, before, spec, metadata, fields]) => {
  const file = edited(FILE, before);
  expect(restartingFields(applied(file), edited(file, spec, metadata))).toEqual(fields);
});

test("an annotation that goes stays on the pods, which restart only for the record of the apply", () => {
  const live = clientSide(FILE);
  const earlier = edited(FILE, {}, { annotations: { a: "b" } });
  live.metadata.annotations = { a: "b", [LAST_APPLIED]: JSON.stringify(earlier) };
  expect(restartingFields(live, FILE)).toEqual([LAST_APPLIED]);
});

test("the defaults of a task are no edit", () => {
  const file = edited(FILE, TASK, { name: "db" });
  const text = JSON.stringify({ apiVersion: "scylla.scylladb.com/v1", kind: "ScyllaCluster", ...file });
  const [{ whole }] = readManifests(text, "default").clusters;
  expect(restartingFields(clientSide(file), whole)).toEqual([]);
});

test("every edit restarts the pods, unless their annotations are pinned or Argo CD applies server-side", () => {
  const argo = { annotations: { "argocd.argoproj.io/sync-options": "Prune=false,ServerSideApply=true" } };
  const files = [
    FILE,
    edited(FILE, { podMetadata: { annotations: {} } }),
    edited(FILE, PINNED),
    edited(FILE, {}, argo),
  ];
  expect(files.map(everyEditRestarts)).toEqual([true, true, false, false]);
});
