import { createInterface } from "node:readline";
import type { RunningProcess } from "../stack/process.ts";

/** Shows the service's JSON log, from now on, as lines for a person. */
export function showLog({ child }: RunningProcess): void {
  child.stderr?.pipe(process.stderr);
  if (child.stdout) createInterface({ input: child.stdout }).on("line", (line) => console.log(readable(line)));
}

function readable(line: string): string {
  try {
    const { time, level, cluster, msg, reason: _, ...rest } = JSON.parse(line);
    const details = Object.entries(rest).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    const words = [new Date(time).toTimeString().slice(0, 8), level.padEnd(5), cluster, msg, ...details];
    return words.filter(Boolean).join("  ");
  } catch {
    return line;
  }
}
