import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import http2 from "node:http2";
import { networkInterfaces } from "node:os";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { renderKubeconfig } from "../../dev/stack/control-plane.ts";
import { createTempDir } from "../../dev/stack/process.ts";
import { serve } from "../../src/api/server.ts";
import { KubernetesApi } from "../../src/kubernetes/api.ts";
import { readCredentials } from "../../src/kubernetes/credentials.ts";
import { spyLog } from "./support.ts";

const hasIpv6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === "::1");

/** A client of a server on ::1, whose certificate is for `address`. */
async function clientOfServerFor(address) {
  const dir = await createTempDir("ipv6");
  onTestFinished(() => dir.remove());
  const command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test -addext";
  const pem = execFileSync("openssl", [...command.split(" "), `subjectAltName=IP:${address}`], { stdio: "pipe" });
  const server = http2.createSecureServer({ key: pem, cert: pem, allowHTTP1: true }, (request, response) =>
    response.end(JSON.stringify(request.httpVersion)),
  );
  await once(server.listen(0, "::1"), "listening");
  onTestFinished(() => void server.close());
  const [ca, kubeconfig] = [`${dir.path}/ca`, `${dir.path}/kubeconfig`];
  await writeFile(ca, pem);
  await writeFile(
    kubeconfig,
    renderKubeconfig({ local: `https://[::1]:${server.address().port}` }, ca, { token: "t" }),
  );
  return new KubernetesApi(() => readCredentials(kubeconfig));
}

describe.runIf(hasIpv6)("with IPv6", () => {
  test("HOST=:: serves both families", async () => {
    const server = await serve({}, { host: "::", port: 0 }, spyLog());
    onTestFinished(() => void server.close());
    for (const host of ["127.0.0.1", "[::1]"]) {
      expect((await fetch(`http://${host}:${server.address().port}/healthz`)).status).toBe(200);
    }
  });

  test("the API server is reached by its address, if its certificate has that one", async () => {
    const [request, { signal }] = [{ path: "/api?watch=true" }, new AbortController()];
    const right = await clientOfServerFor("::1");
    expect(await right.request(request)).toBe("1.1");
    expect(await text((await right.stream(request, signal)).events)).toBe('"2.0"');
    const wrong = await clientOfServerFor("::2");
    await expect(wrong.request(request)).rejects.toThrow("ERR_TLS_CERT_ALTNAME_INVALID");
    await expect(wrong.stream(request, signal)).rejects.toThrow("ERR_TLS_CERT_ALTNAME_INVALID");
  });
});
