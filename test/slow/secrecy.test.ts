import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { test } from "vitest";
import { createAccount } from "../../dev/soak/account.ts";
import { withRedis } from "../../dev/soak/redis-faults.ts";
import { selfSigned } from "../support/certificate.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";

const stack = useStack({ policies: true });

// Every secret holds this, so that any quoting or escaping of the rest still shows.
const MARK = "sEcReT-mArK";
const token = (label) => `${MARK}<${label}>&"\\ é${MARK}`;

/** Passes calls on to the simulator, unless `spoil` is set: that answers writes, given their bodies. */
async function startEchoingManager(manager, { onTestFinished }) {
  const front = { spoil: undefined };
  const server = http.createServer(async (request, response) => {
    const [{ method, url, headers }, body] = [request, await text(request)];
    if (front.spoil && method !== "GET") return front.spoil(response, body);
    const upstream = http.request(new URL(url, manager.url), { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    upstream.on("error", () => response.destroy()).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(front, { url: `http://127.0.0.1:${server.address().port}/api/v1` });
}

const refuse = (response, message) => response.writeHead(400).end(JSON.stringify({ message: `echo ${message}` }));
const escapeAsGo = (json) => json.replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);
const values = (body) => Object.values(JSON.parse(body)).reverse().join(" ");

const SPOILERS = [
  (response, body) => refuse(response, body),
  (response, body) => refuse(response, escapeAsGo(body)),
  (response, body) => refuse(response, JSON.stringify(body)),
  (response, body) => refuse(response, values(body)),
  (response, body) => refuse(response, encodeURIComponent(values(body))),
  (response, body) => refuse(response, `${values(body).split(MARK).slice(0, -1).join(MARK)}...`),
  (response, body) => response.writeHead(500).end(body),
  (response, body) => response.end(`{${body}`),
  (response) => response.destroy(),
];

test("no token, password or key reaches the log, status, an Event, Redis or the API", async (context) => {
  const { expect } = context;
  const { kube, redis } = stack;
  const site = await openSite(stack, context);
  const front = await startEchoingManager(site.manager, context);
  const account = await createAccount(kube);
  const { cert, key } = selfSigned();
  const secrets = `/api/v1/namespaces/${site.namespace}/secrets`;
  const putSecret = (name, stringData) => {
    const metadata = { name, labels: { "scylla-task-sync.dev/use": "true" }, annotations: { note: token("note") } };
    const options = { contentType: "application/apply-patch+yaml" };
    const secret = { apiVersion: "v1", kind: "Secret", metadata, stringData };
    return site.send("PATCH", `${secrets}/${name}?fieldManager=test&force=true`, secret, options);
  };

  const seen = [];
  await withRedis(redis.url, async (client) => {
    // Every command that Redis gets, so that what is written and deleted again counts too.
    const monitor = await client.monitor();
    context.onTestFinished(() => monitor.disconnect());
    monitor.on("monitor", (_time, words) => /^(auth|hello|config)$/i.test(words[0]) || seen.push(words.join(" ")));
    await client.config("SET", "requirepass", `${MARK}-redis`);
  });
  const service = await site.start({
    LOG_LEVEL: "debug",
    MANAGER_URL: front.url,
    REDIS_URL: redis.url.replace("//", `//:${MARK}-redis@`),
    KUBECONFIG: await kube.writeKubeconfig({ tokenFile: account.tokenFile }),
  });

  async function look(name = "db") {
    const cluster = `/v1/clusters/${site.key(name)}`;
    const outcome = await site.resync(name);
    const replies = await Promise.all(
      [cluster, `${cluster}/plan`, "/v1/clusters"].map((path) => site.api("GET", path)),
    );
    seen.push(JSON.stringify([outcome, replies, await site.status(name), (await site.readPolicy()).status]));
    return JSON.stringify(outcome);
  }

  await site.create({ backups: [NIGHTLY], token: token("first") });
  await putSecret("login", { username: "manager", password: token("password") });
  await putSecret("client", { "tls.crt": cert, "tls.key": key });
  await site.applyPolicy({ cql: { credentialsSecret: "login", tlsSecret: "client" } });
  await expect
    .poll(() => site.manager.cluster(site.key()))
    .toMatchObject({ auth_token: token("first"), password: token("password"), ssl_user_key_file: btoa(key) });
  await look();

  for (const [index, spoil] of SPOILERS.entries()) {
    front.spoil = spoil;
    await site.setToken(token(`token${index}`));
    await putSecret("login", { username: "manager", password: token(`password${index}`) });
    await putSecret("client", { "tls.crt": cert + "\n".repeat(index + 1), "tls.key": key });
    await expect.poll(look).toMatch(index < 6 ? /Manager refused the cluster: echo/ : /HTTP 500|its API|unreachable/);
  }
  front.spoil = undefined;

  for (const yaml of [`auth_token: "${MARK}`, `auth_token: [${MARK}]`, `${MARK}: !${MARK} x`]) {
    await putSecret("db-auth-token", { "auth-token.yaml": yaml });
    await expect.poll(look).toContain("has no YAML field auth_token");
  }
  await putSecret("client", { "tls.crt": MARK, "tls.key": MARK });
  await putSecret("login", { username: "", password: MARK });
  await expect.poll(look).toContain("has no value for the key username");

  const refused = await site.api("GET", "/v1/clusters", { token: `${MARK}-bearer` });
  expect(refused.status).toBe(401);
  seen.push(JSON.stringify(refused), await fetch(`${service.url}/metrics`).then((reply) => reply.text()));
  await redis.stop();
  await expect.poll(service.isReady).toBe(false);
  expect(await service.stop("SIGTERM")).toBe(0);
  const events = await site.events();
  expect(events.map(({ message }) => message).join()).toContain("echo");
  expect(service.output()).toContain('"listening"');
  seen.push(JSON.stringify(events), ...service.output().split("\n"));

  const traces = [MARK, btoa(MARK), btoa(key).slice(100, 130), key.split("\n")[2], account.firstToken, kube.adminToken];
  const leaks = seen.flatMap((line) =>
    traces.flatMap((trace) =>
      line.includes(trace) ? line.slice(Math.max(0, line.indexOf(trace) - 80)).slice(0, 160) : [],
    ),
  );
  expect([...new Set(leaks)]).toEqual([]);
});
