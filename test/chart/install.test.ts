import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { clusterPath, createCluster } from "../../dev/stack/clusters.ts";
import { type Kube, startKubernetes } from "../../dev/stack/kubernetes.ts";
import { waitFor } from "../../dev/stack/process.ts";
import { FIELD_MANAGER } from "../../src/cli/handover/kubernetes.ts";
import { LAST_APPLIED } from "../../src/resources/pod-metadata.ts";
import { useFirstRelease } from "../support/first-release.ts";
import { CHART, find, helmOn, installedPodTemplate, REDIS, release, render, SERVICE } from "./helm.ts";

const HANDED_OVER = { "scylla-operator.scylladb.com/disable-global-scylladb-manager-integration": "true" };
const SELECTED = { backup: "sync" };
const values = {
  watchNamespaces: ["prod"],
  labelSelector: { matchLabels: SELECTED },
  statusPolicy: { exemptUsers: ["system:serviceaccount:operator:exempt"] },
  tlsSecret: "api-tls",
  allowFrom: [{ podSelector: {} }],
  metrics: { dashboard: { enabled: true } },
};
let kube: Kube;

beforeAll(async () => {
  kube = await startKubernetes();
  const restricted = { "pod-security.kubernetes.io/enforce": "restricted" };
  await kube.request("POST", "/api/v1/namespaces", { metadata: { name: "ops", labels: restricted } });
  await kube.request("POST", "/api/v1/namespaces", { metadata: { name: "prod" } });
  await kube.request("POST", "/api/v1/namespaces/ops/serviceaccounts", { metadata: { name: "default" } });
  await release(kube, "install", "ops", values);
});
afterAll(() => kube?.close());

test("an authority for an outside Redis is refused while its Secret's URL has no TLS", async () => {
  const secrets = "/api/v1/namespaces/ops/secrets";
  const redis = ["--set=redis.externalSecret=queue", "--set=redis.caSecret=authority"];
  const upgrade = () => helmOn(kube, ["upgrade", "sync", CHART, "--namespace=ops", "--dry-run=server", ...redis]);
  await kube.request("POST", secrets, { metadata: { name: "queue" }, stringData: { url: "redis://redis.example" } });
  await expect(upgrade()).rejects.toThrow(/redis.caSecret is for TLS, .* Secret queue must begin with rediss:/);
  await kube.request("PATCH", `${secrets}/queue`, { stringData: { url: "rediss://redis.example" } });
  expect(await upgrade()).toContain("REDIS_CA_FILE");
});

test("an upgrade changes the workload and keeps the Redis password", async () => {
  const password = async () =>
    atob((await kube.request("GET", `/api/v1/namespaces/ops/secrets/${REDIS}`)).body.data.password);
  const before = await password();
  await release(kube, "upgrade", "ops", { ...values, image: { tag: "next" } });
  expect((await installedPodTemplate(kube, "ops", SERVICE)).spec.containers[0].image).toBe("scylla-task-sync:next");
  expect(before).toMatch(/^\w{40}$/);
  expect(await password()).toBe(before);
});

// Before any other release is installed, since each has a policy of its own.
describe("the hand-over policy", () => {
  const [annotation] = Object.keys(HANDED_OVER);
  let clusterCount = 0;

  async function annotate({ to, manager = "kubectl", namespace = "prod", ...cluster }) {
    const name = `moved${clusterCount++}`;
    await createCluster(kube, { namespace, name, labels: SELECTED, token: false, ...cluster });
    const metadata = { annotations: { [annotation]: to, other: "edit" } };
    return {
      name,
      ...(await kube.request("PATCH", `${clusterPath(namespace, name)}?fieldManager=${manager}`, { metadata })),
    };
  }

  beforeAll(() => waitFor("the policy", async () => (await annotate({ to: "true" })).status === 403));

  test.for([
    ["adding", { to: "true" }, ""],
    ["removing", { annotations: HANDED_OVER, to: null }, " --back"],
    ["turning off", { annotations: HANDED_OVER, to: "false" }, " --back"],
  ])("refuses %s the annotation, except to the command that it names", async ([, edit, flag]) => {
    const { name, status, body } = await annotate(edit);
    expect([status, body.message]).toEqual([
      403,
      expect.stringContaining(`\`scylla-task-sync handover prod/${name}${flag}\``),
    ]);
    expect((await annotate({ ...edit, manager: FIELD_MANAGER })).status).toBe(200);
  });

  test.for([
    ["another edit", { annotations: HANDED_OVER, to: "true" }],
    ["a namespace that is not watched", { namespace: "elsewhere", to: "true" }],
    ["a cluster outside the label selector", { labels: {}, to: "true" }],
  ])("lets through %s", async ([, edit]) => {
    expect((await annotate(edit)).status).toBe(200);
  });

  test("keeps the pods' annotations that the command pinned, and no others", async () => {
    const pin = (name, annotations, manager = "kubectl") =>
      kube.request("PATCH", `${clusterPath("prod", name)}?fieldManager=${manager}`, {
        spec: { podMetadata: { annotations } },
      });
    for (const name of ["pinned", "own"]) {
      await createCluster(kube, { namespace: "prod", name, labels: SELECTED, token: false });
      await pin(name, { team: "a", [LAST_APPLIED]: "{}" }, name === "own" ? "kubectl" : FIELD_MANAGER);
    }
    for (const dropping of [null, { [LAST_APPLIED]: null }])
      expect((await pin("pinned", dropping)).body.message).toContain("restarts the database");
    expect((await pin("pinned", { team: "b" })).status).toBe(200);
    expect((await pin("pinned", null, FIELD_MANAGER)).status).toBe(200);
    expect((await pin("own", null)).status).toBe(200);
  });

  test("lets upstream annotate Manager's own database, unless that has a backup", async () => {
    await release(kube, "upgrade", "ops", { ...values, manager: { namespace: "prod" } });
    await waitFor("the new policy", async () => (await annotate({ to: "true" })).status === 200);
    expect((await annotate({ to: "true", backups: [{ name: "nightly" }] })).status).toBe(403);
  });

  test("is left out where the API server lacks it, or the values say so", async () => {
    const charts = await Promise.all([
      render(),
      render({}, ["--kube-version=1.29.0"]),
      render({ handoverPolicy: { enabled: false } }),
    ]);
    expect(charts.map((objects) => Boolean(find(objects, "ValidatingAdmissionPolicy")))).toEqual([true, false, false]);
  });
});

describe("an upgrade from 0.1.0 stops the old pods first", () => {
  const firstRelease = useFirstRelease();
  const read = async (name) =>
    bodyOf(await kube.request("GET", `/apis/apps/v1/namespaces/${name}/deployments/${name}-scylla-task-sync`));

  test.for([
    ["server-side", "--server-side=true"],
    ["client-side", "--server-side=false"],
  ])("with Helm's %s apply", async ([name, flag]) => {
    const helm = (...args) => helmOn(kube, [...args, `--namespace=${name}`]);
    const oldChart = [firstRelease.chart, "--skip-crds", "--set=statusPolicy.enabled=false", flag];
    await helm("install", name, ...oldChart, "--create-namespace");
    const before = await read(name);
    expect(before.spec.strategy.type).toBe("RollingUpdate");

    const upgrade = () => helm("upgrade", name, CHART, "--reuse-values", "--set=image.tag=next");
    await upgrade();
    const { metadata, spec } = await read(name);
    expect(spec.strategy).toEqual({ type: "Recreate" });
    expect(spec.template.spec.containers[0].image).toBe("scylla-task-sync:next");
    expect(metadata.uid).toBe(before.metadata.uid);
    expect(metadata.annotations).not.toHaveProperty(["helm.sh/hook"]);

    await helm("rollback", name, "1");
    expect((await read(name)).spec).toEqual(before.spec);
    await upgrade();
    await upgrade();
    expect((await read(name)).spec).toEqual(spec);
  });

  test("with the client-side apply that the chart asks of Argo CD", async () => {
    const name = "rendered";
    await kube.request("POST", "/api/v1/namespaces", { metadata: { name } });
    const apply = async (chart, ...flags) => {
      const args = ["template", name, chart, `--namespace=${name}`, "--show-only=templates/deployment.yaml"];
      await kube.kubectl(["apply", "--filename=-", ...flags], await helmOn(kube, args));
    };
    await apply(firstRelease.chart, "--server-side");
    await apply(CHART);
    const { metadata, spec } = await read(name);
    expect(metadata.annotations["argocd.argoproj.io/sync-options"]).toBe("ServerSideApply=false");
    expect(spec.strategy).toEqual({ type: "Recreate" });
  });
});

test.for([SERVICE, REDIS])("%s meets the restricted Pod Security level", async (name) => {
  const { spec } = await installedPodTemplate(kube, "ops", name);
  const admit = (spec) => kube.request("POST", "/api/v1/namespaces/ops/pods?dryRun=All", { metadata: { name }, spec });
  expect(await admit(spec)).toMatchObject({ status: 201 });
  expect((await admit({ ...spec, securityContext: {} })).body.message).toContain("violates PodSecurity");
});

describe("the status policy", () => {
  const ours = {
    managerId: "8f1c",
    backups: [{ name: "nightly", id: "b1", retention: 7, location: ["s3:bucket"], labels: { a: "b" } }],
    repairs: [{ name: "weekly", id: "r1", failFast: true, error: 'last run failed: "x"' }],
  };
  const tokens = {};
  let clusterCount = 0;

  /** Replaces the whole status, as the Operator does, and returns what was stored. */
  async function replaceStatus({ from = ours, to, writer = "operator", ...cluster }) {
    const [namespace, name] = [cluster.namespace ?? "prod", `db${clusterCount++}`];
    const path = `${clusterPath(namespace, name)}/status`;
    let object = await createCluster(kube, { namespace, name, labels: SELECTED, annotations: HANDED_OVER, ...cluster });
    if (from) object = bodyOf(await kube.request("PATCH", path, { status: from }));
    const response =
      writer === "service"
        ? await kube.request("PATCH", path, { status: to }, { token: tokens.service })
        : await kube.request("PUT", path, { ...object, status: to }, { token: tokens[writer] });
    return bodyOf(response).status;
  }

  beforeAll(async () => {
    tokens.service = await kube.serviceAccountToken("ops", SERVICE);
    tokens.operator = await kube.serviceAccountToken("operator", "operator");
    tokens.exempt = await kube.serviceAccountToken("operator", "exempt");
    await kube.request("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: "operator" },
      roleRef: { kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "Group", name: "system:serviceaccounts:operator" }],
    });
    // The API server takes some seconds to load a new policy and a new CRD's schema, and may answer 503 meanwhile.
    await waitFor("the policy", async () => {
      await sleep(200);
      return Boolean((await replaceStatus({ to: {} }).catch(() => undefined))?.managerId);
    });
  });

  test("puts back what the Operator erases, and keeps what it wrote", async () => {
    expect(await replaceStatus({ to: { members: 3 } })).toEqual({ ...ours, members: 3 });
    expect(await replaceStatus({ to: undefined })).toEqual(ours);
  });

  test("adds nothing where there was nothing", async () => {
    expect(await replaceStatus({ from: null, to: { members: 3 } })).toEqual({ members: 3 });
    expect(await replaceStatus({ from: { members: 1 }, to: { members: 3 } })).toEqual({ members: 3 });
    expect(await replaceStatus({ from: { repairs: ours.repairs }, to: {} })).toEqual({ repairs: ours.repairs });
  });

  test("lets another controller write new values", async () => {
    const theirs = { managerId: "other", backups: [{ name: "nightly", id: "b2" }] };
    expect(await replaceStatus({ to: theirs })).toEqual({ ...ours, ...theirs });
  });

  test("lets the service remove a field", async () => {
    const { backups: _, ...rest } = ours;
    expect(await replaceStatus({ writer: "service", to: { backups: null } })).toEqual(rest);
  });

  test.for([
    ["a cluster that the Operator still syncs", { annotations: undefined }],
    ["a namespace that is not watched", { namespace: "elsewhere" }],
    ["a cluster outside the label selector", { labels: { backup: "other" } }],
    ["an exempt user", { writer: "exempt" }],
  ])("leaves alone %s", async ([, options]) => {
    expect(await replaceStatus({ ...options, to: { members: 3 } })).toEqual({ members: 3 });
  });
});
