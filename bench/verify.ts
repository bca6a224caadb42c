import { isDeepStrictEqual } from "node:util";
import type { TaskListItem } from "../dev/manager/simulator.ts";
import type { FleetCluster, FleetTask } from "./fleet.ts";
import type { SimulatedManager } from "./manager.ts";
import { inParallel } from "./measure.ts";
import type { Status } from "./status-watch.ts";

const OPTIONS = ["retention", "location", "keyspace", "dc"];

function wanted(type: string, task: FleetTask, entries: Status["backups"]) {
  const id = entries?.find(({ name }) => name === task.name)?.id;
  const schedule = { cron: task.cron ?? "", interval: task.interval ?? "", timezone: task.timezone ?? "" };
  return { type, name: task.name, id, enabled: true, ...schedule, options: OPTIONS.map((option) => task[option]) };
}

function held({ type, name, id, enabled, schedule, properties }: TaskListItem) {
  const { cron, interval, timezone } = schedule;
  const options = OPTIONS.map((option) => properties[option]);
  return { type, name, id, enabled, cron: cron ? JSON.parse(cron).spec : "", interval, timezone, options };
}

/** Status is only a controller's word. Throws unless Manager holds the fleet's tasks, under the ids in status. */
export async function verifyManager(manager: SimulatedManager, fleet: FleetCluster[], statuses: Map<string, Status>) {
  const registered = await manager.clusters();
  if (registered.length !== fleet.length) {
    throw new Error(`Manager holds ${registered.length} clusters instead of ${fleet.length}`);
  }
  const ids = new Map(registered.map(({ name, id }) => [name, id]));
  await inParallel(fleet, async ({ key, backups, repairs }) => {
    const [id, status] = [ids.get(key), statuses.get(key)];
    if (!id || id !== status?.managerId) throw new Error(`the managerId of ${key} is not its id in Manager`);
    const expected = [
      ...backups.map((task) => wanted("backup", task, status.backups)),
      ...repairs.map((task) => wanted("repair", task, status.repairs)),
    ];
    const actual = (await manager.tasks(id)).map(held);
    if (!isDeepStrictEqual(actual, expected)) {
      throw new Error(`Manager differs from ${key}\nheld ${JSON.stringify(actual)}\nspec ${JSON.stringify(expected)}`);
    }
  });
}
