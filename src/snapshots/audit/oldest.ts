import { ManagerError } from "../../manager/errors.ts";
import { DAY_MS, SECOND_MS } from "../../shared/time.ts";
import type { HeldTask } from "../../tasks/model.ts";
import { retentionOf } from "../../tasks/plan/retention.ts";
import { joinBuckets, type StoredSnapshot } from "../describe.ts";
import type { Source, Success } from "./history.ts";

/** Each further listing takes in this many times as many runs. */
const WIDENING = 8;

/** The runs whose snapshots the retention should have left. */
export function expectedKept({ properties }: HeldTask, newestFirst: Success[], now: number): Success[] {
  const { count, days } = retentionOf(properties);
  return newestFirst.filter(({ taken }, newer) => newer < count && taken.from > now - days * DAY_MS);
}

/**
 * Manager reads a manifest for each node of each snapshot that it lists. So the listing ends at the snapshot that should
 * be the oldest, which finds any older one too, and is widened only if it is empty.
 */
export async function findOldest({ manager, clusterId }: Source, buckets: string[], expected: Success[]) {
  const ends = expected.map(({ endedAt }) => endedAt + SECOND_MS).sort((a, b) => a - b);
  const failures = new Map<string, string>();
  const list = (bucket: string, until: number | undefined) =>
    manager.recovery.list(clusterId, { buckets: [bucket], clusterId, until }).catch((error) => {
      if (!(error instanceof ManagerError)) throw error;
      failures.set(bucket, `${bucket} cannot be listed: ${error.message}`);
      return [];
    });

  for (let count = 1; ; count *= WIDENING) {
    const until = ends[count - 1];
    const listings = [];
    for (const bucket of buckets)
      if (!failures.has(bucket)) listings.push({ bucket, snapshots: await list(bucket, until) });
    const oldest: StoredSnapshot | undefined = joinBuckets(listings).at(-1);
    if (oldest || until === undefined) return { oldest, failures: [...failures.values()] };
  }
}
