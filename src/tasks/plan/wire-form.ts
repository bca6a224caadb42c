import type { HeldTask, Task } from "../model.ts";
import { addCronZone, stripCronZone } from "./cron-zone.ts";
import { unpark } from "./parking.ts";
import { addPin, stripPin } from "./pins.ts";

/** A task as the planner sees it, without the disguises in which Manager may hold it. */
export const asPlanned = (held: HeldTask): HeldTask => unpark(stripPin(stripCronZone(held)));

export const asSent = (task: Task): Task => addPin(addCronZone(task));
