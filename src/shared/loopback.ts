import { isIPv4 } from "node:net";

/** For an address, or the host of a URL without its port. A name such as `127.example.com` can lead anywhere. */
export const isLoopback = (host: string): boolean =>
  ["localhost", "::1", "[::1]"].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith("127."));
