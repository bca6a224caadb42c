import { once } from "node:events";
import net from "node:net";

/** Passes TCP on to a local server, as a load balancer does, so that the client speaks to the server itself. */
export async function startRelay(url) {
  const links = new Set();
  const server = net.createServer((client) => {
    const upstream = net.connect(Number(new URL(url).port), "127.0.0.1");
    const link = { client, upstream, offersHttp2: false };
    links.add(link);
    client.once("data", (hello) => {
      link.offersHttp2 = hello.includes("\x02h2\x08http/1.1");
    });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function drop(includes = () => true) {
    for (const { client, upstream } of [...links].filter(includes))
      for (const socket of [client, upstream]) socket.destroy();
  }
  return {
    drop,
    url: `https://127.0.0.1:${server.address().port}`,

    /** The connections that are open now stay open, and carry nothing more. */
    silence(includes = () => true) {
      for (const { client, upstream } of [...links].filter(includes)) {
        client.unpipe();
        upstream.unpipe();
      }
    },

    close() {
      server.close();
      drop();
    },
  };
}
