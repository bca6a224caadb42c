import { createHmac, randomBytes } from "node:crypto";
import type { Secrets } from "../../kubernetes/secrets.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";

export interface Token {
  token: string;
  /** Of the Secret. */
  version: string;
}

/** Reads a cluster's token only when its Secret, or the token that Manager holds, has changed since the last read. */
export class Tokens {
  /** Keyed by a secret of this process, so that nothing kept here can be tested against a guess. */
  readonly #digests = new Map<string, string>();
  readonly #digestKey = randomBytes(32);

  constructor(private readonly secrets: Secrets) {}

  hasRead(cluster: ObjectName): boolean {
    return this.#digests.has(keyOf(cluster));
  }

  /** The token that Manager holds, if that is known to be the one in the Secret. */
  recognise(cluster: ObjectName, heldByManager: string | undefined): Token | undefined {
    const version = this.secrets.tokenVersion(cluster);
    const held = version && heldByManager ? { version, token: heldByManager } : undefined;
    return held && this.#digests.get(keyOf(cluster)) === this.#digest(held) ? held : undefined;
  }

  async read(cluster: ObjectName, heldByManager?: string): Promise<Token> {
    const known = this.recognise(cluster, heldByManager);
    if (known) return known;
    const token = await this.secrets.readToken(cluster);
    this.#digests.set(keyOf(cluster), this.#digest(token));
    return token;
  }

  forget(key: string): void {
    this.#digests.delete(key);
  }

  #digest({ version, token }: Token): string {
    return createHmac("sha256", this.#digestKey).update(`${version}\n${token}`).digest("base64");
  }
}
