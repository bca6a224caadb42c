import type { ObjectName } from "../resources/names.ts";
import type { Labels } from "../tasks/model.ts";

export const PREFIX = "scylla_task_sync_";

export const labelsOf = ({ namespace, name }: ObjectName) => ({ cluster_namespace: namespace, cluster: name });

const ESCAPED = /[\\"\n]/g;

const showLabel = ([name, value]: [string, string]) =>
  `${name}="${value.replace(ESCAPED, (character) => (character === "\n" ? "\\n" : `\\${character}`))}"`;

/**
 * Made afresh for each scrape, so that the series of a deleted task go with it. It writes the text itself, because
 * prom-client's gauges would hold up syncs for several times as long in a large fleet.
 */
export class Gauges {
  readonly #byName = new Map<string, { help: string; values: Map<string, number> }>();

  set(name: string, help: string, value: number, labels?: Labels): void {
    const gauge = this.#byName.get(name) ?? { help, values: new Map() };
    this.#byName.set(name, gauge);
    gauge.values.set(labels ? `{${Object.entries(labels).map(showLabel).join(",")}}` : "", value);
  }

  setTime(name: string, help: string, at: number | undefined, labels?: Labels): void {
    if (at !== undefined) this.set(name, help, at / 1000, labels);
  }

  async render(): Promise<string> {
    const lines: string[] = [];
    for (const [name, { help, values }] of this.#byName) {
      lines.push(`# HELP ${PREFIX}${name} ${help}\n# TYPE ${PREFIX}${name} gauge\n`);
      for (const [labels, value] of values) lines.push(`${PREFIX}${name}${labels} ${value}\n`);
    }
    return lines.join("");
  }
}
