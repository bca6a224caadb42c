import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface TcpProxy {
  port: number;
  /**
   * Drops every byte of the connections that are open, and closes none, as when a node is lost. New ones pass.
   * `isLost` picks among them, by the port from which the server sees each come.
   */
  silence(isLost?: (sourcePort: number) => boolean): void;
  close(): void;
}

/** Forwards a free loopback port to another. */
export async function startTcpProxy(targetPort: number): Promise<TcpProxy> {
  const clients = new Set<Socket>();
  const passing = new Map<Socket, Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: targetPort, noDelay: true });
    clients.add(client);
    passing.set(client, upstream);
    client.pipe(upstream).pipe(client);
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => passing.delete(client) && client.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    port: (server.address() as AddressInfo).port,
    silence(isLost = () => true) {
      for (const [client, upstream] of passing) {
        if (!isLost(upstream.localPort ?? 0)) continue;
        passing.delete(client);
        client.unpipe().resume();
        upstream.unpipe().destroy();
      }
    },
    close() {
      server.close();
      for (const client of clients) client.destroy();
    },
  };
}
