import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { type Log, messageOf } from "../shared/log.ts";
import { isLoopback } from "../shared/loopback.ts";
import { createApp } from "./app.ts";
import type { Service } from "./service.ts";

export interface ListenSettings {
  host: string;
  port: number;
  tls?: { certFile: string; keyFile: string };
}

const CERTIFICATE_RELOAD_MS = 60_000;

export async function serve(service: Service, { host, port, tls }: ListenSettings, log: Log): Promise<http.Server> {
  const { address } = await lookup(host);
  const app = createApp(service, { isLoopbackOnly: isLoopback(address) }, log);
  const server = tls ? createTlsServer(app, tls, log) : http.createServer(app);
  // With no address, Node.js takes both families, or IPv4 alone where the kernel has no IPv6.
  await once(server.listen(port, address === "::" ? undefined : address), "listening");
  log.info({ host, port: (server.address() as AddressInfo).port, tls: Boolean(tls) }, "listening");
  return server;
}

/** Kubernetes renews a mounted certificate in place. */
function createTlsServer(app: http.RequestListener, tls: NonNullable<ListenSettings["tls"]>, log: Log): https.Server {
  const read = () => ({ cert: readFileSync(tls.certFile), key: readFileSync(tls.keyFile) });
  const server = https.createServer(read(), app);
  setInterval(() => {
    try {
      server.setSecureContext(read());
    } catch (error) {
      log.warn({ error: messageOf(error) }, "TLS_CERT_FILE cannot be read again; the last good one stays in use");
    }
  }, CERTIFICATE_RELOAD_MS).unref();
  return server;
}
