import { Gauge, Registry } from "prom-client";

export const PREFIX = "scylla_task_sync_";

/** Made afresh for each scrape, so that the series of a deleted task go with it. */
export class Gauges {
  readonly #registry = new Registry();
  readonly #byName = new Map<string, Gauge>();

  set(name: string, help: string, value: number, labels: Record<string, string> = {}): void {
    const gauge =
      this.#byName.get(name) ??
      new Gauge({ name: PREFIX + name, help, labelNames: Object.keys(labels), registers: [this.#registry] });
    this.#byName.set(name, gauge);
    gauge.set(labels, value);
  }

  setTime(name: string, help: string, at: number | undefined, labels?: Record<string, string>): void {
    if (at !== undefined) this.set(name, help, at / 1000, labels);
  }

  render(): Promise<string> {
    return this.#registry.metrics();
  }
}
