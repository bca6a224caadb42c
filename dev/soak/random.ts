import { createHash } from "node:crypto";

/** A stream of choices that its seed alone decides. */
export class Random {
  #draws = 0;

  constructor(private readonly seed: string) {}

  /** From 0 up to, but without, `bound`. */
  below(bound: number): number {
    return (
      createHash("sha1")
        .update(`${this.seed}/${this.#draws++}`)
        .digest()
        .readUInt32BE() % bound
    );
  }

  between(min: number, max: number): number {
    return min + this.below(max - min + 1);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }

  weighted<Item extends { weight: number }>(table: Record<string, Item>): [string, Item] {
    return this.pick(Object.entries(table).flatMap((entry) => Array.from({ length: entry[1].weight }, () => entry)));
  }

  /** For work that runs beside other work, so that timing does not change what either draws. */
  fork(): Random {
    return new Random(`${this.seed}/${this.#draws++}/fork`);
  }
}
