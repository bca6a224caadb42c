import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Kind } from "../resources/kind.ts";
import { apiVersionOf } from "../resources/kind.ts";
import { parseJson } from "../shared/json.ts";
import { type Log, messageOf } from "../shared/log.ts";
import {
  hasStatus,
  type KubernetesApi,
  KubernetesError,
  METADATA_ONLY,
  METADATA_ONLY_LIST,
  type ObjectMeta,
} from "./api.ts";
import { isDueToDeletedNamespace } from "./namespaces.ts";

export interface Resource {
  /** Such as `/api/v1`. */
  root: string;
  plural: string;
}

export const resourceOf = (kind: Kind): Resource => ({ root: `/apis/${apiVersionOf(kind)}`, plural: kind.plural });

export const resourcePath = ({ root, plural }: Resource, namespace?: string, name?: string): string =>
  `${root}${namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ""}/${plural}${name ? `/${encodeURIComponent(name)}` : ""}`;

export interface WatcherOptions<Raw, Item> {
  resource: Resource;
  /** Empty for all of them. */
  namespaces?: string[];
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** The kind may not be installed, or the namespace may not exist, and that is no outage. */
  optional?: boolean;
  /** Keeps the fields that are used, or nothing of the object. */
  trim(raw: Raw): Item | undefined;
}

type Listener<Item> = (key: string, before: Item | undefined, after: Item | undefined) => void;

const PAGE_SIZE = 250;
const OPENING_MS = 15_000;
/** How long a watch may outlast the time that the server was given for it. */
const GRACE_MS = 3000;
const LONGEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_IF_ABSENT_MS = 10_000;
/** A right that is missing takes a person to grant it. */
const LONGEST_PAUSE_IF_FORBIDDEN_MS = 30_000;

/** A cache of one kind of object, by `namespace/name`, that lists in pages and then follows a watch for good. */
export class Watcher<Raw extends { metadata: ObjectMeta }, Item> {
  readonly items = new Map<string, Item>();
  onChange: Listener<Item> = () => {};
  /** It rises with each change of `items`. */
  revision = 0;
  /** For when the right to watch a namespace is lost. */
  onForbidden: (namespace: string) => void = () => {};
  /** Why the cache may be behind, by namespace. */
  readonly #outages = new Map<string, string>();
  readonly #listed = new Set<string>();
  readonly #tried = new Set<string>();
  readonly #namespaces: string[];

  constructor(
    private readonly api: KubernetesApi,
    private readonly options: WatcherOptions<Raw, Item>,
    private readonly log: Log,
  ) {
    this.#namespaces = options.namespaces?.length ? options.namespaces : [""];
    for (const namespace of this.#namespaces)
      this.#outages.set(namespace, `${options.resource.plural}: not listed yet`);
  }

  /** Why the cache may be behind in any of its namespaces. */
  get outage(): string | undefined {
    return this.#outages.values().next().value;
  }

  /** Set only while no namespace at all can be watched. */
  get totalOutage(): string | undefined {
    return this.#outages.size === this.#namespaces.length ? this.outage : undefined;
  }

  outageIn(namespace: string): string | undefined {
    return this.#outages.get(namespace) ?? this.#outages.get("");
  }

  /** A namespace whose list has failed does not hold up those that were listed. */
  get hasListed(): boolean {
    return this.#listed.size > 0 && this.#tried.size === this.#namespaces.length;
  }

  get unlisted(): string[] {
    return [...this.#tried].filter((namespace) => this.hasFailedToList(namespace));
  }

  hasFailedToList(namespace: string): boolean {
    return this.#tried.has(namespace) && !this.#listed.has(namespace);
  }

  /** Resolves once each first list has ended, well or not. */
  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(
      this.#namespaces.map((namespace) => new Promise<void>((tried) => void this.#follow(namespace, signal, tried))),
    );
  }

  /** The objects as they are now, past the cache. */
  async readLive(): Promise<Item[]> {
    const pages = await Promise.all(this.#namespaces.map((namespace) => this.#readPage(namespace, undefined)));
    return pages.flatMap(({ items }) => items ?? []).flatMap((raw) => this.options.trim(raw) ?? []);
  }

  async #follow(namespace: string, signal: AbortSignal, tried: () => void): Promise<void> {
    const position: { version?: string } = {};
    for (let failures = 0; !signal.aborted; ) {
      const began = Date.now();
      let longestPause = LONGEST_PAUSE_MS;
      try {
        position.version ??= await this.#list(namespace);
        tried();
        await this.#watch(namespace, position, signal);
        failures = Date.now() - began < 1000 ? failures + 1 : 0;
      } catch (error) {
        failures++;
        if (hasStatus(error, 403)) longestPause = LONGEST_PAUSE_IF_FORBIDDEN_MS;
        if (hasStatus(error, 404) && this.options.optional) longestPause = LONGEST_PAUSE_IF_ABSENT_MS;
        await this.#noteFailure(namespace, position, error, signal);
        tried();
      }
      const pause = Math.min(50 * 2 ** failures, longestPause) * (0.5 + Math.random() / 2);
      if (failures) await sleep(pause, undefined, { ref: false });
    }
  }

  async #noteFailure(namespace: string, position: { version?: string }, error: unknown, stop: AbortSignal) {
    if (stop.aborted) return;
    const { resource, optional } = this.options;
    // 410: the version is too old. 504: it is too new, as after etcd was restored.
    if ([403, 404, 410, 504].some((status) => hasStatus(error, status))) position.version = undefined;
    if (hasStatus(error, 410)) return;
    const isGone = await isDueToDeletedNamespace(this.api, namespace, error);
    if (optional && (isGone || hasStatus(error, 404))) return this.#finishList(namespace, new Set(), undefined);
    const outage = `${resource.plural}: ${isGone ? "the namespace does not exist" : messageOf(error)}`;
    if (this.#outages.get(namespace) === outage) return;
    this.log.warn({ namespace, error: outage }, "cannot watch Kubernetes, so edits may be seen late; trying again");
    if (isGone) this.#finishList(namespace, new Set(), outage);
    else this.#setOutage(namespace, outage);
    if (hasStatus(error, 403)) this.onForbidden(namespace);
  }

  #setOutage(namespace: string, outage: string | undefined): void {
    this.#tried.add(namespace);
    if (outage) this.#outages.set(namespace, outage);
    else this.#outages.delete(namespace);
  }

  async #list(namespace: string): Promise<string> {
    const seen = new Set<string>();
    let next = this.#readPage(namespace, undefined);
    for (;;) {
      const { metadata, items } = await next;
      if (metadata.continue) next = this.#readPage(namespace, metadata.continue);
      for (const raw of items ?? []) seen.add(this.#store(raw, true));
      if (metadata.continue) continue;
      // Only an open watch ends an outage, since a list may be allowed where a watch is not.
      this.#finishList(namespace, seen, this.#tried.has(namespace) ? this.#outages.get(namespace) : undefined);
      return metadata.resourceVersion;
    }
  }

  /** An empty list of metadata has `null` for its items. */
  #readPage(namespace: string, token: string | undefined) {
    return this.api.request<{ metadata: { resourceVersion: string; continue?: string }; items: Raw[] | null }>({
      path: this.#path(namespace, { limit: PAGE_SIZE, continue: token }),
      accept: this.options.metadataOnly ? METADATA_ONLY_LIST : undefined,
    });
  }

  #finishList(namespace: string, seen: Set<string>, outage: string | undefined): void {
    for (const [key, before] of this.items) {
      if (seen.has(key) || (namespace && !key.startsWith(`${namespace}/`))) continue;
      this.items.delete(key);
      this.revision++;
      this.onChange(key, before, undefined);
    }
    this.#listed.add(namespace);
    this.#setOutage(namespace, outage);
  }

  async #watch(namespace: string, position: { version?: string }, stop: AbortSignal): Promise<void> {
    const query = { watch: true, allowWatchBookmarks: true };
    const ending = new AbortController();
    const end = () => ending.abort(new KubernetesError("the watch went silent"));
    const giveUp = () => {
      this.api.dropConnections();
      end();
    };
    let silence = setTimeout(giveUp, OPENING_MS).unref();
    stop.addEventListener("abort", end);
    try {
      const path = this.#path(namespace, { ...query, resourceVersion: position.version });
      const accept = this.options.metadataOnly ? METADATA_ONLY : undefined;
      const { events, seconds } = await this.api.stream({ path, accept }, ending.signal);
      clearTimeout(silence);
      silence = setTimeout(giveUp, seconds * 1000 + GRACE_MS).unref();
      this.#setOutage(namespace, undefined);
      // Dropping the watch raises an error on both, after the loop has stopped listening for it.
      events.on("error", ({ code }: NodeJS.ErrnoException) => code === "ETIMEDOUT" && this.api.dropConnections());
      const lines = createInterface({ input: events }).on("error", () => {});
      // An HTTP/2 stream that loses its connection may close with neither an end nor an error.
      events.on("close", () => lines.close());
      for await (const line of lines) {
        silence.refresh();
        const { type, object } = parseEvent<Raw>(line);
        if (type !== "BOOKMARK") this.#store(object, type !== "DELETED");
        position.version = object.metadata.resourceVersion;
      }
    } finally {
      clearTimeout(silence);
      stop.removeEventListener("abort", end);
      end();
    }
  }

  #store(raw: Raw, exists: boolean): string {
    const key = `${raw.metadata.namespace ?? ""}/${raw.metadata.name}`;
    const before = this.items.get(key);
    const after = exists ? this.options.trim(raw) : undefined;
    if (after === undefined) this.items.delete(key);
    else this.items.set(key, after);
    this.revision++;
    if (before !== undefined || after !== undefined) this.onChange(key, before, after);
    return key;
  }

  #path(namespace: string, parameters: Record<string, string | number | boolean | undefined>): string {
    const { resource, labelSelector, fieldSelector } = this.options;
    const query = Object.entries({ labelSelector, fieldSelector, ...parameters })
      .filter(([, value]) => value)
      .map(([name, value]): [string, string] => [name, String(value)]);
    return `${resourcePath(resource, namespace)}?${new URLSearchParams(query)}`;
  }
}

function parseEvent<Raw>(line: string): { type: string; object: Raw } {
  const event = parseJson<{ type: string; object: Raw & { code?: number; message?: string } }>(line);
  if (!event) throw new KubernetesError("the watch was cut short");
  if (event.type === "ERROR") throw new KubernetesError(`the watch failed: ${event.object.message}`, event.object.code);
  return event;
}
