import { createHash } from "node:crypto";

export interface FleetTask {
  name: string;
  cron?: string;
  interval?: string;
  retention?: number;
  [field: string]: unknown;
}

export interface FleetCluster {
  /** `namespace/name` */
  key: string;
  namespace: string;
  name: string;
  /** Edits change the retention of the first. */
  backups: [FleetTask & { retention: number }, FleetTask];
  repairs: [FleetTask, FleetTask];
}

const TEAMS = ["payments", "search", "ads", "identity", "telemetry", "chat", "catalog", "fraud"];
const STAGES = ["prod", "staging", "dev"];
const ZONES = [undefined, undefined, undefined, "Europe/Warsaw", "America/New_York", "Asia/Kolkata", "Asia/Tokyo"];
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** Whole numbers below a bound, the same ones for the same seed. */
function seededDice(seed: string): (bound: number) => number {
  let rolls = 0;
  return (bound) => createHash("sha256").update(`${seed}/${rolls++}`).digest().readUInt32BE() % bound;
}

const hourIn = (timeZone = "UTC") => Number(new Date().toLocaleString("en-GB", { timeZone, hour: "numeric" }));
const HOURS_NOW = new Map(ZONES.map((zone) => [zone, hourIn(zone)]));

function makeCluster(index: number, seed: number): FleetCluster {
  const roll = seededDice(`${seed}/${index}`);
  const pick = <T>(choices: T[]) => choices[roll(choices.length)] as T;
  const namespace = `${pick(TEAMS)}-${pick(STAGES)}`;
  const name = `db-${index}`;
  const timezone = pick(ZONES);
  const location = [`${pick(["s3", "gcs"])}:${namespace}-backups`];
  // A run that fell due during the benchmark would add its calls to whatever was being counted.
  const laterHour = () => ((HOURS_NOW.get(timezone) ?? 0) + 3 + roll(20)) % 24;
  const onDays = (days: string) => ({ cron: `${roll(60)} ${laterHour()} ${days}`, timezone });
  // Controllers differ on a start that has passed, so every start is at least a day away.
  const startDate = new Date((Math.ceil(Date.now() / DAY_MS) + 1) * DAY_MS + roll(24) * HOUR_MS).toISOString();
  const sometimesEvery = (interval: string, days: string) =>
    roll(4) === 0 ? { interval, startDate: startDate.replace(".000", "") } : onDays(days);
  return {
    key: `${namespace}/${name}`,
    namespace,
    name,
    backups: [
      {
        name: "daily",
        ...sometimesEvery("1d", "* * *"),
        location,
        retention: 3 + roll(12),
        rateLimit: pick([undefined, ["100"], ["dc1:50"]]),
      },
      { name: "weekly", ...onDays(`* * ${roll(7)}`), location, retention: 4 + roll(9), dc: pick([undefined, ["dc1"]]) },
    ],
    repairs: [
      { name: "full", ...sometimesEvery("7d", `* * ${roll(7)}`), intensity: pick(["1", "2"]), parallel: roll(3) },
      { name: "hot-tables", ...onDays("* * 1,4"), keyspace: pick([["ks1"], ["ks1.t1", "ks2"], ["ks*", "!ks2"]]) },
    ],
  };
}

export const makeFleet = (size: number, seed: number): FleetCluster[] =>
  Array.from({ length: size }, (_, index) => makeCluster(index, seed));

/** Clusters from all over the fleet, so that no order of work is favoured. A small fleet gives some twice. */
export const spreadOver = (fleet: FleetCluster[], count: number): FleetCluster[] =>
  Array.from({ length: count }, (_, step) => fleet[Math.floor(((step + 0.5) * fleet.length) / count)] as FleetCluster);
