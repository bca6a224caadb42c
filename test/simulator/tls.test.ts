import { Agent } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { selfSigned } from "../support/certificate.ts";
import { send } from "./client.ts";
import { CLUSTER, ID, withCluster } from "./fixture.ts";

const [one, other] = [selfSigned(), selfSigned()];
const PAIR = { ssl_user_cert_file: btoa(one.cert), ssl_user_key_file: btoa(one.key) };
const LOGIN = { username: "u", password: "p" };

test("with a CA, the listener demands a client certificate", async () => {
  const simulator = await startSimulator({ tls: { ...one, ca: other.cert } });
  onTestFinished(() => simulator.close());
  const ping = (identity) =>
    send(simulator.url, "GET", "/ping", null, new Agent({ connect: { ca: one.cert, ...identity } }));
  expect((await ping(other)).status).toBe(204);
  await expect(ping({})).rejects.toThrow();
});

test("credentials outlast a PUT without them, and each pair is deleted alone", async () => {
  const { simulator, api } = await withCluster();
  await api("PUT", `/cluster/${ID}`, { ...CLUSTER, ...PAIR, ...LOGIN });
  await api("PUT", `/cluster/${ID}`, CLUSTER);
  expect(simulator.cluster("ns/db")).toMatchObject({ ...PAIR, ...LOGIN });
  expect((await api("GET", "/clusters")).text).not.toContain("ssl_user");

  await api("DELETE", `/cluster/${ID}?ssl_user_cert=true`);
  expect(simulator.cluster(ID)).toMatchObject(LOGIN);
  expect(JSON.stringify(simulator.cluster(ID))).not.toContain("ssl_user");
});

test("a false parameter deletes the whole cluster, credentials included", async () => {
  const { simulator, api } = await withCluster();
  await api("PUT", `/cluster/${ID}`, { ...CLUSTER, ...LOGIN });
  await api("DELETE", `/cluster/${ID}?cql_creds=false`);
  expect(simulator.clusters()).toEqual([]);
  await api("POST", "/clusters", CLUSTER);
  expect(simulator.cluster(ID)).not.toHaveProperty("username");
});

test.each([
  ["missing user", { password: "p" }],
  ["missing SSL user key", { ssl_user_cert_file: PAIR.ssl_user_cert_file }],
  ["missing SSL user cert", { ssl_user_key_file: PAIR.ssl_user_key_file }],
  ["illegal base64 data", { ...PAIR, ssl_user_cert_file: one.cert }],
  ["failed to find any PEM data", { ...PAIR, ssl_user_cert_file: btoa("text") }],
  ["private key does not match public key", { ...PAIR, ssl_user_key_file: btoa(other.key) }],
])("refuses credentials with %s, and stores nothing", async (message, credentials) => {
  const { simulator, api } = await withCluster();
  const before = simulator.cluster(ID);
  const reply = await api("PUT", `/cluster/${ID}`, { ...CLUSTER, ...credentials });
  expect(reply).toMatchObject({ status: 400, body: { message: expect.stringContaining(message) } });
  expect(simulator.cluster(ID)).toEqual(before);
});
