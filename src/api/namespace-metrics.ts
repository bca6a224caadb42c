import { Gauges } from "./gauges.ts";

/** A namespace that was never listed has no other series, so nothing else would show that it is missing. */
export function renderNamespaces(namespaces: string[], isWatched: (namespace: string) => boolean): Promise<string> {
  const gauges = new Gauges();
  for (const namespace of namespaces) {
    const help = "Whether this replica can watch a namespace of WATCH_NAMESPACES.";
    gauges.set("namespace_watched", help, Number(isWatched(namespace)), { cluster_namespace: namespace });
  }
  return gauges.render();
}
