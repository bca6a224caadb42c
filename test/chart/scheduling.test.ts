import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { type Kube, startKubernetes } from "../../dev/stack/kubernetes.ts";
import { type RunningProcess, startProcess } from "../../dev/stack/process.ts";
import { findPrograms } from "../../dev/stack/programs.ts";
import { find, REDIS, render, SERVICE } from "./helm.ts";

const PODS = "/api/v1/namespaces/default/pods";
let kube: Kube;
let scheduler: RunningProcess;
let podCount = 0;

const post = async (path, object) => bodyOf(await kube.request("POST", path, object));

async function addNode(name, { taints = [], pods = "100" } = {}) {
  const capacity = { cpu: "64", memory: "64Gi", pods };
  await post("/api/v1/nodes", { metadata: { name, labels: { pool: name } }, status: { capacity } });
  // Admission taints a new node as not ready, and no controller runs here to lift that.
  bodyOf(await kube.request("PATCH", `/api/v1/nodes/${name}`, { spec: { taints } }));
}

/** Creates a pod, and returns the node that the scheduler gives it, or its reason for giving none. */
async function schedule(spec, isFinal = (pod) => pod.status.conditions) {
  const name = `pod${podCount++}`;
  await post(PODS, { metadata: { name }, spec });
  const read = async () => (await kube.request("GET", `${PODS}/${name}`)).body;
  await expect.poll(async () => isFinal(await read())).toBeTruthy();
  const pod = await read();
  return pod.spec.nodeName ?? pod.status.conditions[0].message;
}

beforeAll(async () => {
  const programs = await findPrograms(["kube-scheduler"]);
  kube = await startKubernetes({ crd: false });
  for (const name of ["default", SERVICE])
    await post("/api/v1/namespaces/default/serviceaccounts", { metadata: { name } });
  await post("/apis/scheduling.k8s.io/v1/priorityclasses", { metadata: { name: "urgent" }, value: 1000 });
  await addNode("a");
  await addNode("b");
  await addNode("tainted", { taints: [{ key: "dedicated", value: "ops", effect: "NoSchedule" }] });
  for (const name of [SERVICE, REDIS]) await addNode(`full-${name}`, { pods: "1" });
  for (const name of [SERVICE, REDIS]) {
    const filler = {
      nodeName: `full-${name}`,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "c", image: "c" }],
    };
    await post(PODS, { metadata: { name: `filler-${name}` }, spec: filler });
  }
  const args = [`--kubeconfig=${kube.kubeconfig}`, "--secure-port=0", "--leader-elect=false"];
  scheduler = startProcess(programs["kube-scheduler"], args, { env: {} });
});

afterAll(async () => {
  await scheduler?.stop();
  await kube?.close();
});

describe.for([
  { name: SERVICE, other: REDIS, valuesFor: (settings) => settings },
  { name: REDIS, other: SERVICE, valuesFor: (settings) => ({ redis: settings }) },
])("$name", ({ name, other, valuesFor }) => {
  /** The pod spec with these settings, which must reach it unchanged and leave the other workload alone. */
  async function podWith(settings) {
    const objects = await render(valuesFor(settings));
    const specOf = (workload) => find(objects, "Deployment", workload).spec.template.spec;
    for (const [key, value] of Object.entries(settings)) {
      expect(specOf(name)[key]).toEqual(value);
      expect(specOf(other)).not.toHaveProperty(key);
    }
    return specOf(name);
  }

  test("nodeSelector picks the node", async () => {
    for (const pool of ["a", "b"]) expect(await schedule(await podWith({ nodeSelector: { pool } }))).toBe(pool);
  });

  test("affinity picks the node", async () => {
    for (const pool of ["a", "b"]) {
      const nodeSelectorTerms = [{ matchExpressions: [{ key: "pool", operator: "In", values: [pool] }] }];
      const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
      expect(await schedule(await podWith({ affinity }))).toBe(pool);
    }
  });

  test("tolerations open a tainted node", async () => {
    const tolerations = [{ key: "dedicated", operator: "Equal", value: "ops", effect: "NoSchedule" }];
    const pod = await podWith({ nodeSelector: { pool: "tainted" }, tolerations });
    expect(await schedule({ ...pod, tolerations: undefined })).toContain("untolerated taint");
    expect(await schedule(pod)).toBe("tainted");
  });

  test("priorityClassName wins a place on a full node", async () => {
    const pod = await podWith({ nodeSelector: { pool: `full-${name}` }, priorityClassName: "urgent" });
    expect(await schedule({ ...pod, priorityClassName: undefined })).toContain("Too many pods");
    expect(await schedule(pod, (scheduled) => scheduled.spec.nodeName)).toBe(`full-${name}`);
  });
});
