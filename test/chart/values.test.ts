import { describe, expect, test } from "vitest";
import { find, plainEnv, REDIS, render, SERVICE } from "./helm.ts";

const podOf = (objects, name = SERVICE) => find(objects, "Deployment", name).spec.template.spec;

describe("values.schema.json", () => {
  test.for([
    ["toleration", { toleration: [] }],
    ["nodeselector", { redis: { nodeselector: {} } }],
    ["efect", { tolerations: [{ key: "a", efect: "NoSchedule" }] }],
    ["nodeAfinity", { redis: { affinity: { nodeAfinity: {} } } }],
    ["digest", { image: { digest: "0123" } }],
    ["onDelete", { onDelete: "delete" }],
    ["resyncInterval", { resyncInterval: "60" }],
    ["watchNamespaces", { watchNamespaces: ["a,b"] }],
    ["sentinels", { redis: { externalSecret: "queue", sentinels: ["redis://a:26379"] } }],
    ["tlsServerName", { redis: { externalSecret: "queue", tlsServerName: "10.0.0.1" } }],
    ["values", { labelSelector: { matchExpressions: [{ key: "tier", operator: "In" }] } }],
  ])("refuses a bad %s, and names it", async ([name, values]) => {
    await expect(render(values)).rejects.toThrow(new RegExp(`schema[^]*${name}`));
  });
});

const redisWith = (maxmemory, memory) => ({ redis: { maxmemory, resources: { limits: { memory } } } });

test.for([
  [{ resyncInterval: "8d" }, /resyncInterval is 8d; .* from 1s to 7d/],
  [{ resyncInterval: "6d24h1s" }, /resyncInterval is 6d24h1s/],
  [
    { watchNamespaces: ["prod"], drills: { namespaces: ["drills"] } },
    /drills.namespaces has drills, which is not watched/,
  ],
  [{ resyncInterval: "1.5s" }, /whole seconds/],
  [{ manager: { timeout: "0s" } }, /manager.timeout is 0s/],
  [{ redis: { caSecret: "authority" } }, /redis.caSecret needs redis.externalSecret/],
  [{ redis: { sentinels: ["a:26379"] } }, /redis.sentinels needs redis.externalSecret/],
  [{ redis: { maxmemory: "1gb" } }, /redis.maxmemory is 1gb; .* 256Mi/],
  [{ redis: { maxmemory: "0mb" } }, /must be above 0/],
  [redisWith("192mb", "200M"), /redis.maxmemory/],
  [redisWith("192mb", 200_000_000), /redis.maxmemory/],
])("refuses %j, which would not run", async ([values, cause]) => {
  await expect(render(values)).rejects.toThrow(cause);
});

test.for([
  { resyncInterval: "7d", manager: { timeout: "0.1m" } },
  redisWith("1gb", "1.5Gi"),
  redisWith("1gb", null),
  { redis: { resources: null } },
  { redis: { externalSecret: "queue", maxmemory: "1gb" } },
])("takes %j", async (values) => {
  expect(podOf(await render(values)).containers).toHaveLength(1);
});

test("settings become the service's variables", async () => {
  const objects = await render({
    manager: { url: "https://manager.example/api/v1", timeout: "90s" },
    watchNamespaces: ["prod", "staging"],
    labelSelector: {
      matchLabels: { team: "db" },
      matchExpressions: [
        { key: "tier", operator: "In", values: ["a", "b"] },
        { key: "zone", operator: "NotIn", values: ["c"] },
        { key: "backup", operator: "Exists" },
        { key: "legacy", operator: "DoesNotExist" },
      ],
    },
    resyncInterval: "5m",
    concurrency: 8,
    instanceId: "0123",
    onDelete: "deregister",
    logLevel: "debug",
    extraEnv: [{ name: "TZ", value: "UTC" }],
  });
  expect(plainEnv(podOf(objects).containers[0])).toEqual({
    HOST: "::",
    PORT: "8080",
    REDIS_URL: `redis://${REDIS}.ops.svc:6379`,
    MANAGER_URL: "https://manager.example/api/v1",
    MANAGER_NAMESPACE: "scylla-manager",
    MANAGER_TIMEOUT: "90s",
    WATCH_NAMESPACES: "prod,staging",
    LABEL_SELECTOR: "team=db,tier in (a,b),zone notin (c),backup,!legacy",
    RESYNC_INTERVAL: "5m",
    CONCURRENCY: "8",
    INSTANCE_ID: "0123",
    ON_DELETE: "deregister",
    LOG_LEVEL: "debug",
    TZ: "UTC",
  });
  expect(find(objects, "ClusterRole").rules.flatMap((rule) => rule.resources)).toEqual([
    "tokenreviews",
    "subjectaccessreviews",
    "customresourcedefinitions",
    "customresourcedefinitions",
    "leases",
    "namespaces",
  ]);
});

test.for([
  [{ url: "https://manager.ops.svc.cluster.local:5443/api/v1" }, "ops"],
  [{ url: "http://proxy.edge.svc", namespace: "ops" }, "ops"],
  [{ url: "http://[fd00::1]:5080" }, "scylla-manager"],
])("with the Manager %j, the Lease is looked for in %s", async ([manager, namespace]) => {
  const objects = await render({ manager });
  expect(plainEnv(podOf(objects).containers[0]).MANAGER_NAMESPACE).toBe(namespace);
  const roles = objects.filter(({ rules }) => rules?.some(({ resources }) => resources.includes("leases")));
  // Only the release's own namespace is sure to exist.
  expect(roles.map(({ metadata }) => metadata.namespace)).toEqual([namespace === "ops" ? "ops" : undefined]);
});

test("a digest pins an image, and Redis's name has its registry", async () => {
  const digest = `sha256:${"0".repeat(64)}`;
  const objects = await render({ image: { tag: "next", digest } });
  expect([SERVICE, REDIS].map((name) => podOf(objects, name).containers[0].image)).toEqual([
    `scylla-task-sync:next@${digest}`,
    "docker.io/library/redis:8.2-alpine",
  ]);
});

test("commonLabels are on every object and pod, and change no selector", async () => {
  const enabled = { enabled: true };
  const values = { watchNamespaces: ["a"], metrics: { serviceMonitor: enabled, rules: enabled, dashboard: enabled } };
  const commonLabels = { team: "007", "app.kubernetes.io/name": "x", "app.kubernetes.io/component": "service" };
  const [plain, labelled] = [await render(values), await render({ ...values, commonLabels })];
  const labelsOf = (objects) =>
    objects.flatMap((object) => [object, object.spec?.template ?? []].flat()).map(({ metadata }) => metadata.labels);
  expect(labelsOf(labelled)).toEqual(labelsOf(plain).map((labels) => ({ ...labels, team: "007" })));
  const selectorsOf = (objects) => objects.map(({ spec }) => [spec?.selector, spec?.podSelector, spec?.ingress]);
  expect(selectorsOf(labelled)).toEqual(selectorsOf(plain));
});

test("each certificate variable names a mounted key, and the probes follow HTTPS", async () => {
  const pod = podOf(await render({ tlsSecret: "api", manager: { caSecret: "ca", clientCertSecret: "client" } }));
  const [container] = pod.containers;
  const sources = new Map();
  for (const { name, mountPath } of container.volumeMounts) {
    const { secretName, items } = pod.volumes.find((volume) => volume.name === name).secret;
    for (const { key, path } of items) sources.set(`${mountPath}/${path}`, `${secretName}:${key}`);
  }
  const files = Object.entries(plainEnv(container)).filter(([name]) => name.endsWith("_FILE"));
  expect(Object.fromEntries(files.map(([name, path]) => [name, sources.get(path)]))).toEqual({
    TLS_CERT_FILE: "api:tls.crt",
    TLS_KEY_FILE: "api:tls.key",
    MANAGER_CA_FILE: "ca:ca.crt",
    MANAGER_CERT_FILE: "client:tls.crt",
    MANAGER_KEY_FILE: "client:tls.key",
  });
  const probes = [container.startupProbe, container.livenessProbe, container.readinessProbe];
  expect(probes.map((probe) => probe.httpGet.scheme)).toEqual(["HTTPS", "HTTPS", "HTTPS"]);
});

test("an outside Redis may have Sentinels and certificates", async () => {
  const tls = { caSecret: "authority", clientCertSecret: "client", tlsServerName: "redis.example" };
  const pod = podOf(await render({ redis: { externalSecret: "queue", sentinels: ["a:26379", "b"], ...tls } }));
  const env = pod.containers[0].env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom.secretKeyRef?.key]);
  expect(Object.fromEntries(env)).toMatchObject({
    REDIS_SENTINELS: "a:26379,b",
    REDIS_SENTINEL_USERNAME: "sentinelUsername",
    REDIS_SENTINEL_PASSWORD: "sentinelPassword",
    REDIS_TLS_SERVER_NAME: "redis.example",
    REDIS_CA_FILE: "/etc/scylla-task-sync/redis-ca/ca.crt",
    REDIS_KEY_FILE: "/etc/scylla-task-sync/redis-client/tls.key",
  });
  expect(pod.volumes.map(({ secret }) => secret.secretName)).toEqual(["authority", "client"]);
});

test("an outside Redis replaces the chart's own", async () => {
  const objects = await render({ redis: { externalSecret: "queue" } });
  expect(objects.filter((object) => object.metadata.name === REDIS)).toEqual([]);
  expect(podOf(objects).containers[0].env.filter((entry) => entry.name.startsWith("REDIS_"))).toEqual([
    { name: "REDIS_URL", valueFrom: { secretKeyRef: { name: "queue", key: "url" } } },
    { name: "REDIS_PASSWORD", valueFrom: { secretKeyRef: { name: "queue", key: "password", optional: true } } },
  ]);
});

test("a password of the user's is given to both workloads, and none is made", async () => {
  const objects = await render({ redis: { passwordSecret: "mine" } });
  expect(find(objects, "Secret")).toBeUndefined();
  for (const name of [SERVICE, REDIS]) {
    expect(podOf(objects, name).containers[0].env).toContainEqual({
      name: "REDIS_PASSWORD",
      valueFrom: { secretKeyRef: { name: "mine", key: "password" } },
    });
  }
});

test("only the service reaches Redis, and only the listed peers reach the service", async () => {
  const prometheus = { namespaceSelector: { matchLabels: { team: "monitoring" } } };
  const objects = await render({ allowFrom: [prometheus] });
  const labelsOf = (name) => find(objects, "Deployment", name).spec.template.metadata.labels;
  expect(find(objects, "NetworkPolicy", REDIS).spec).toEqual({
    podSelector: { matchLabels: labelsOf(REDIS) },
    policyTypes: ["Ingress", "Egress"],
    ingress: [{ ports: [{ port: 6379 }], from: [{ podSelector: { matchLabels: labelsOf(SERVICE) } }] }],
  });
  expect(find(objects, "NetworkPolicy", SERVICE).spec.ingress).toEqual([
    { ports: [{ port: 8080 }], from: [prometheus] },
  ]);
});

test("the ServiceMonitor finds the service, with a token that may get /metrics, and follows HTTPS", async () => {
  const metrics = { serviceMonitor: { enabled: true } };
  const objects = await render({ metrics });
  const {
    selector,
    endpoints: [endpoint],
  } = find(objects, "ServiceMonitor").spec;
  const service = find(objects, "Service", SERVICE);
  expect(service.metadata.labels).toMatchObject(selector.matchLabels);
  expect(find(objects, "Service", REDIS).metadata.labels).not.toMatchObject(selector.matchLabels);
  expect(service.spec.ports.map((port) => port.name)).toContain(endpoint.port);
  expect(endpoint).not.toHaveProperty("scheme");

  const secret = find(objects, "Secret", endpoint.authorization.credentials.name);
  const account = find(objects, "ServiceAccount", secret.metadata.annotations["kubernetes.io/service-account.name"]);
  const { roleRef } = objects.find((object) => object.subjects?.[0].name === account.metadata.name);
  expect(find(objects, "ClusterRole", roleRef.name).rules).toEqual([{ nonResourceURLs: ["/metrics"], verbs: ["get"] }]);

  expect(find(await render({ metrics, tlsSecret: "api" }), "ServiceMonitor").spec.endpoints[0]).toMatchObject({
    scheme: "https",
    tlsConfig: { serverName: `${SERVICE}.ops.svc`, ca: { secret: { name: "api", key: "ca.crt" } } },
  });
});

test("the status policy takes the newest version on offer, and is left out when there is none", async () => {
  const offer = (version) => `--api-versions=admissionregistration.k8s.io/${version}/MutatingAdmissionPolicy`;
  const versionWith = async (values, args) => find(await render(values, args), "MutatingAdmissionPolicy")?.apiVersion;
  expect(await versionWith({}, [offer("v1beta1"), offer("v1")])).toBe("admissionregistration.k8s.io/v1");
  expect(await versionWith({ statusPolicy: { enabled: false } }, [offer("v1")])).toBeUndefined();
  expect(await versionWith({}, [])).toBeUndefined();
});
