import { DAY_MS } from "../../../shared/time.ts";
import type { Stretch } from "./lanes.ts";

/** The stretch of time that a timeline shows. */
export interface Scale extends Stretch {
  now: number;
  daysEachWay: number;
  ticks: Date[];
}

export function scaleAround(now: number, daysEachWay: number): Scale {
  const [from, to] = [now - daysEachWay * DAY_MS, now + daysEachWay * DAY_MS];
  const hoursPerTick = daysEachWay > 1 ? 24 : 6;
  const ticks: Date[] = [];
  const tick = new Date(from);
  for (tick.setHours(0, 0, 0, 0); +tick < to; tick.setHours(tick.getHours() + hoursPerTick)) {
    if (+tick >= from) ticks.push(new Date(tick));
  }
  return { now, daysEachWay, from, to, ticks };
}

/** The style that puts a moment, or a stretch, in its place. */
export function placeOn(scale: Scale, from: number, to = from): { left: string; width?: string } {
  const shareOf = (at: number) => Math.min(1, Math.max(0, (at - scale.from) / (scale.to - scale.from)));
  const percent = (share: number) => `${(share * 100).toFixed(2)}%`;
  return { left: percent(shareOf(from)), width: to > from ? percent(shareOf(to) - shareOf(from)) : undefined };
}
