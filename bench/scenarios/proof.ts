import { DAY_MS } from "../../src/shared/time.ts";
import { totalOf } from "../manager.ts";
import { type Rig, withRig } from "../rig.ts";
import { atMost, type LoneScenario } from "../scenario.ts";
import { whenAllShow } from "../service-api.ts";

const BACKUPS_PER_CLUSTER = 2;

const clockAheadBy = (ms: number) => {
  const program = `const now = Date.now; Date.now = () => now() + ${ms};`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(program)}` };
};

/** What one sweep costs for each cluster. A start makes one, and unlike one on request it forces no listing. */
async function sweepAfterStart(rig: Rig, aheadMs = 0) {
  await rig.manager.reset();
  const since = Date.now() + aheadMs;
  await rig.start(clockAheadBy(aheadMs));
  await rig.poll("the service to be ready", 100, () =>
    fetch(`${rig.replica.url}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  await whenAllShow(
    rig,
    "every cluster synced and listed",
    ({ syncedAt, proof }) => Date.parse(syncedAt ?? "") >= since && !!proof.listedAt,
  );
  await rig.settle();
  await rig.stop();
  const listings = (await rig.manager.requests()).filter(({ path }) => path.includes("/backups?"));
  if (listings.some(({ path }) => !path.includes("snapshot_tag="))) throw new Error("a listing had no filter by tag");
  const { length } = rig.fleet;
  return { listings: listings.length / length, requests: totalOf(await rig.manager.bucketRequests()) / length };
}

async function measure(rig: Rig) {
  await rig.startWithCrds();
  await rig.stop();
  await rig.manager.runScheduled();
  await rig.manager.setLogging(true);
  const fresh = await sweepAfterStart(rig);
  const again = await sweepAfterStart(rig);
  const nextDay = await sweepAfterStart(rig, DAY_MS);
  if (nextDay.listings < 1) throw new Error("some cluster's snapshot was not listed again a day later");
  return {
    newListings: fresh.listings / BACKUPS_PER_CLUSTER,
    newRequests: fresh.requests / BACKUPS_PER_CLUSTER,
    restRequests: again.requests,
    dailyListings: nextDay.listings,
    dailyRequests: nextDay.requests,
  };
}

export const proof: LoneScenario = {
  name: "proof",
  oursOnly: true,
  // These are counts for each cluster, which a larger fleet does not change.
  alone: (trial) => withRig(trial, Math.ceil(trial.clusters / 10), measure),
  rows: () => [
    { figure: "newListings", label: "Listings to prove one new snapshot", unit: "", targets: [atMost(1)] },
    { figure: "newRequests", label: "Their bucket requests", unit: "" },
    { figure: "restRequests", label: "Bucket requests per cluster in the next sweep", unit: "", targets: [atMost(0)] },
    { figure: "dailyListings", label: "Listings per cluster a day later", unit: "", targets: [atMost(1)] },
    { figure: "dailyRequests", label: "Their bucket requests", unit: "" },
  ],
};
