import type { NewManagerClient } from "../../manager/client.ts";
import type { ListedCluster } from "../../manager/wire.ts";

/** Long enough for a cold start of a large fleet. */
const LISTING_LASTS_MS = 5 * 60_000;
const VERSION_LASTS_MS = 10_000;

interface AskedVersion {
  version: Promise<string>;
  text?: string;
  at: number;
}

/** What is known of Manager as a whole, so that no single sync has to ask for it. */
export class Directory {
  /** However long ago it was read. */
  lastVersion = "";
  #listing: { idsByName: Map<string, string>; ids: Set<string>; at: number } | undefined;
  #version: AskedVersion | undefined;

  constructor(private readonly newManagerClient: NewManagerClient) {}

  /** Lists the fleet. This is the one call whose cost grows with it. */
  async refresh(): Promise<ListedCluster[]> {
    const at = Date.now();
    const [clusters] = await Promise.all([this.newManagerClient({ failsFast: true }).listClusters(), this.version()]);
    const held = clusters.map(({ registration }) => registration);
    const idsByName = new Map(held.map(({ name, id }) => [name, id]));
    this.#listing = { idsByName, ids: new Set(held.map(({ id }) => id)), at };
    return clusters;
  }

  forget(): void {
    this.#listing = undefined;
  }

  forgetVersion(): void {
    this.#version = undefined;
  }

  /** Only a hint: the registration may have gone since. */
  idOf(name: string): string | undefined {
    return this.#listing?.idsByName.get(name);
  }

  /** Whether a recent listing lacked the id. It says nothing of an id that this service may have registered since. */
  lacked(id: string): boolean {
    const listing = this.#listing;
    return listing !== undefined && Date.now() - listing.at < LISTING_LASTS_MS && !listing.ids.has(id);
  }

  /** Without a call. */
  get recentVersion(): string | undefined {
    return this.#version && Date.now() - this.#version.at <= VERSION_LASTS_MS ? this.#version.text : undefined;
  }

  version(): Promise<string> {
    if (!this.#version || Date.now() - this.#version.at > VERSION_LASTS_MS) {
      const version = this.newManagerClient()
        .version()
        .then((text = "") => text);
      const asked: AskedVersion = { version, at: Date.now() };
      this.#version = asked;
      version.then(
        (text) => {
          asked.text = this.lastVersion = text;
        },
        () => {
          this.#version = undefined;
        },
      );
    }
    return this.#version.version;
  }
}
