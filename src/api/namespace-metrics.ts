import { Gauges } from "./gauges.ts";

/** A namespace that was never listed has no other series, so nothing else would show that it is missing. */
export function renderUnwatched(unwatched: string[]): Promise<string> {
  const gauges = new Gauges();
  for (const namespace of unwatched) {
    const help = "1, for each namespace of WATCH_NAMESPACES that this replica cannot watch.";
    gauges.set("namespace_unwatched", help, 1, { cluster_namespace: namespace });
  }
  return gauges.render();
}
