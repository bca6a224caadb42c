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

  async read(cluster: ObjectName, heldByManager?: string): Promise<Token> {
    const version = this.secrets.tokenVersion(cluster);
    if (version && heldByManager) {
      const held = { version, token: heldByManager };
      if (this.#digests.get(keyOf(cluster)) === this.#digest(held)) return held;
    }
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
