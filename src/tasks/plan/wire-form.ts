import type { HeldTask } from "../model.ts";
import { stripCronZone } from "./cron-zone.ts";
import { unpark } from "./parking.ts";

/** A task as the planner sees it, without the disguises in which Manager may hold it. */
export const asPlanned = (held: HeldTask): HeldTask => unpark(stripCronZone(held));
