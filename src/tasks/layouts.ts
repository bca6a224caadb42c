import { formatTime } from "../shared/time.ts";
import { globFilter } from "../values/globs.ts";
import { compareVersions } from "../values/version.ts";
import { readList, writeList } from "./labels.ts";
import type { DatabaseNode } from "./model.ts";

// Manager does not say how many nodes a snapshot should have, or which ScyllaDB wrote it. So each change of either is noted.

export interface Layout {
  /** When it was first seen. */
  since: number;
  version: string;
  nodesByDc: [string, number][];
}

const MOST_LAYOUTS = 10;

export function layoutOf(nodes: DatabaseNode[], since: number): Layout {
  const counts = new Map<string, number>();
  for (const { dc } of nodes) counts.set(dc, (counts.get(dc) ?? 0) + 1);
  const versions = nodes.flatMap(({ version }) => /^\d+\.\d+/.exec(version)?.[0] ?? []).sort(compareVersions);
  return { since, version: versions.at(-1) ?? "", nodesByDc: [...counts].sort() };
}

const describe = ({ version, nodesByDc }: Layout) =>
  [version, ...nodesByDc.map(([dc, count]) => `${count}=${dc}`)].join("@");

/** Several records may be given, and are read as one. Oldest first. */
export const readLayouts = (...records: (string | undefined)[]): Layout[] =>
  records
    .flatMap(readList)
    .map((item): Layout => {
      const [since = "", version = "", ...dcs] = item.split("@");
      const nodesByDc = dcs.map((dc): [string, number] => [dc.slice(dc.indexOf("=") + 1), Number.parseInt(dc, 10)]);
      return { since: Date.parse(since), version, nodesByDc };
    })
    .sort((a, b) => a.since - b.since);

/** As a record, with the nodes as they are now, if those are known. */
export function writeLayouts(layouts: Layout[], nodes: DatabaseNode[] | undefined, now: number): string | undefined {
  const all = nodes?.length ? [...layouts, layoutOf(nodes, now - (now % 1000))] : layouts;
  const changes = all.filter((layout, at) => at === 0 || describe(layout) !== describe(all[at - 1] ?? layout));
  return (
    writeList(changes.slice(-MOST_LAYOUTS).map((layout) => `${formatTime(layout.since)}@${describe(layout)}`)) ||
    undefined
  );
}

export const layoutAt = (layouts: Layout[], at: number): Layout | undefined =>
  layouts.findLast(({ since }) => since <= at);

/** `dc` is a backup's own property. */
export function countNodes({ nodesByDc }: Layout, dc: unknown): number {
  const includes = globFilter(Array.isArray(dc) && dc.length ? dc.map(String) : ["*"]);
  return nodesByDc.reduce((sum, [name, count]) => sum + (includes(name) ? count : 0), 0);
}

/** How many nodes a snapshot should have. Undefined where that was not noted, or the cluster may have shrunk unseen. */
export function expectedNodes(
  { takenAt, nodes }: { takenAt: number; nodes: number },
  dc: unknown,
  layouts: Layout[],
): number | undefined {
  const [then, next] = [layoutAt(layouts, takenAt), layouts.find(({ since }) => since > takenAt)];
  const expected = then && countNodes(then, dc);
  const mayHaveShrunk = next && nodes < (expected ?? 0) && nodes >= countNodes(next, dc);
  return mayHaveShrunk ? undefined : expected;
}
