import { createHash } from "node:crypto";
import type { Request } from "express";
import type { Access, ClusterRight, User } from "../kubernetes/access.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { HttpError } from "./http-error.ts";
import { RateLimit } from "./rate-limit.ts";

const MAX_KNOWN_TOKENS = 10_000;
/** Past this many, asking about each namespace on every page would cost the API server more than it is worth. */
const NAMESPACES_ASKED_AFRESH = 20;
const NAMESPACE_RIGHTS_LAST_MS = 10_000;
const REVIEWS_AT_ONCE = 8;

const unauthorized = (detail: string) => new HttpError(401, detail, { "WWW-Authenticate": "Bearer" });

export const tokenOf = (request: Request): string | undefined =>
  /^Bearer +(\S+)$/i.exec(request.get("authorization") ?? "")?.[1];

/** Lets a request through by its Kubernetes bearer token. Rights are asked for before anything is looked up. */
export class Auth {
  readonly #perUser = new RateLimit(100, 300);
  /** Each token that is new here costs the API server a review, whoever sends it. */
  readonly #newTokensPerAddress = new RateLimit(20, 100);
  /** By digest. Only the rate limit goes by this; a token is reviewed on every request. */
  readonly #usernames = new Map<string, string>();
  readonly #namespaceRights = new Map<string, Promise<boolean>>();

  constructor(private readonly access: Access) {}

  async identify(request: Request): Promise<User> {
    const token = tokenOf(request);
    if (!token) throw unauthorized("send a Kubernetes token in the header Authorization: Bearer <token>");
    const digest = createHash("sha256").update(token).digest("base64");
    const username = this.#usernames.get(digest);
    const limit = username ? this.#perUser : this.#newTokensPerAddress;
    if (!limit.take(username ?? request.socket.remoteAddress ?? "")) {
      const what = username ? "requests" : "new or bad tokens from one address";
      const detail = `too many ${what}; the limit is ${limit.perSecond} a second, in bursts of ${limit.burst}`;
      throw new HttpError(429, detail, { "Retry-After": "1" });
    }

    const user = await this.access.identify(token);
    if (!user) {
      this.#usernames.delete(digest);
      throw unauthorized("Kubernetes does not accept the token; it may have expired");
    }
    if (this.#usernames.size >= MAX_KNOWN_TOKENS) this.#usernames.clear();
    this.#usernames.set(digest, user.username);
    return user;
  }

  /** Reading takes `get` or `list`; acting takes `patch`. */
  async admit(request: Request, intent: "read" | "act", cluster: ObjectName): Promise<User> {
    const user = await this.identify(request);
    const { namespace, name } = cluster;
    const rights: ClusterRight[] =
      intent === "act"
        ? [{ verb: "patch", namespace, name }]
        : [
            { verb: "get", namespace, name },
            { verb: "list", namespace },
          ];
    for (const right of rights) if (await this.access.allows(user, right)) return user;
    throw forbidden(user, `${rights[0]?.verb} the ScyllaCluster ${keyOf(cluster)}`);
  }

  async require(user: User, verb: "list" | "patch", namespace: string): Promise<void> {
    if (!(await this.access.allows(user, { verb, namespace }))) {
      throw forbidden(user, `${verb} ScyllaClusters in the namespace ${namespace}`);
    }
  }

  /** Those of the namespaces in which the user has the right, or undefined if they have it everywhere. */
  async namespacesFor(user: User, verb: "list" | "patch", namespaces: string[]): Promise<Set<string> | undefined> {
    if (await this.access.allows(user, { verb })) return undefined;
    const mayRemember = verb === "list" && namespaces.length > NAMESPACES_ASKED_AFRESH;
    const allowed = new Set<string>();
    const remaining = namespaces.values();
    const ask = async () => {
      for (const namespace of remaining) {
        const right = { verb, namespace };
        if (await (mayRemember ? this.#remembered(user, right) : this.access.allows(user, right)))
          allowed.add(namespace);
      }
    };
    await Promise.all(Array.from({ length: REVIEWS_AT_ONCE }, ask));
    return allowed;
  }

  async admitScraper(request: Request): Promise<void> {
    const user = await this.identify(request);
    if ((await this.access.allowsPath(user, "/metrics")) || (await this.access.allows(user, { verb: "list" }))) return;
    throw forbidden(user, "get the non-resource URL /metrics, nor list ScyllaClusters in all namespaces");
  }

  #remembered(user: User, right: ClusterRight): Promise<boolean> {
    const key = JSON.stringify([user, right]);
    let answer = this.#namespaceRights.get(key);
    if (!answer) {
      answer = this.access.allows(user, right);
      this.#namespaceRights.set(key, answer);
      setTimeout(() => this.#namespaceRights.delete(key), NAMESPACE_RIGHTS_LAST_MS).unref();
    }
    return answer;
  }
}

export const forbidden = ({ username }: User, what: string): HttpError =>
  new HttpError(403, `${JSON.stringify(username)} may not ${what}`);
