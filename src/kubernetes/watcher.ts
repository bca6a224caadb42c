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
  /** The kind may not be installed, or not yet. */
  optional?: boolean;
  /** Keeps the fields that are used, or nothing of the object. */
  trim(raw: Raw): Item | undefined;
}

type Listener<Item> = (key: string, before: Item | undefined, after: Item | undefined) => void;

const PAGE_SIZE = 250;
/** The server ends each watch after this long. One that outlasts it has gone silent, and is dropped. */
const WATCH_SECONDS = 10;
const SILENCE_MS = (WATCH_SECONDS + 3) * 1000;
const LONGEST_PAUSE_MS = 2000;

/** A cache of one kind of object, by `namespace/name`, that lists in pages and then follows a watch for good. */
export class Watcher<Raw extends { metadata: ObjectMeta }, Item> {
  readonly items = new Map<string, Item>();
  onChange: Listener<Item> = () => {};
  /** Why the cache may be behind, by namespace. */
  readonly #outages = new Map<string, string>();
  readonly #listed = new Set<string>();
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

  get outage(): string | undefined {
    return this.#outages.values().next().value;
  }

  get hasListed(): boolean {
    return this.#listed.size === this.#namespaces.length;
  }

  /** Resolves once each first list has ended, well or not. */
  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(
      this.#namespaces.map((namespace) => new Promise<void>((tried) => void this.#follow(namespace, signal, tried))),
    );
  }

  /** The objects as they are now, past the cache. */
  async readLive(): Promise<Item[]> {
    const page = await this.#readPage("", undefined);
    return (page.items ?? []).flatMap((raw) => this.options.trim(raw) ?? []);
  }

  async #follow(namespace: string, signal: AbortSignal, tried: () => void): Promise<void> {
    const position: { version?: string } = {};
    for (let failures = 0; !signal.aborted; ) {
      const began = Date.now();
      try {
        position.version ??= await this.#list(namespace);
        tried();
        await this.#watch(namespace, position, signal);
        failures = Date.now() - began < 1000 ? failures + 1 : 0;
      } catch (error) {
        failures++;
        if (!signal.aborted) this.#noteFailure(namespace, position, error);
        tried();
      }
      const pause = Math.min(50 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
      if (failures) await sleep(pause, undefined, { ref: false });
    }
  }

  #noteFailure(namespace: string, position: { version?: string }, error: unknown): void {
    const { plural } = this.options.resource;
    // 410: the version is too old. 504: it is too new, as after etcd was restored.
    if ([404, 410, 504].some((status) => hasStatus(error, status))) position.version = undefined;
    if (hasStatus(error, 410)) return;
    if (this.options.optional && hasStatus(error, 404)) {
      this.#finishList(namespace, new Set());
      return;
    }
    const outage = `${plural}: ${messageOf(error)}`;
    if (this.#outages.get(namespace) !== outage)
      this.log.warn({ namespace, error: outage }, "cannot watch Kubernetes, so edits may be seen late; trying again");
    this.#outages.set(namespace, outage);
  }

  async #list(namespace: string): Promise<string> {
    const seen = new Set<string>();
    let next = this.#readPage(namespace, undefined);
    for (;;) {
      const { metadata, items } = await next;
      if (metadata.continue) next = this.#readPage(namespace, metadata.continue);
      for (const raw of items ?? []) seen.add(this.#store(raw, true));
      if (metadata.continue) continue;
      this.#finishList(namespace, seen);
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

  #finishList(namespace: string, seen: Set<string>): void {
    for (const [key, before] of this.items) {
      if (seen.has(key) || (namespace && !key.startsWith(`${namespace}/`))) continue;
      this.items.delete(key);
      this.onChange(key, before, undefined);
    }
    this.#listed.add(namespace);
    this.#outages.delete(namespace);
  }

  async #watch(namespace: string, position: { version?: string }, stop: AbortSignal): Promise<void> {
    const query = { watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS };
    const ending = new AbortController();
    const end = () => ending.abort(new KubernetesError("the watch went silent"));
    const silence = setTimeout(end, SILENCE_MS).unref();
    stop.addEventListener("abort", end);
    try {
      const path = this.#path(namespace, { ...query, resourceVersion: position.version });
      const accept = this.options.metadataOnly ? METADATA_ONLY : undefined;
      const input = await this.api.stream({ path, accept }, ending.signal);
      this.#outages.delete(namespace);
      // Dropping the watch raises an error on both, after the loop has stopped listening for it.
      const lines = createInterface({ input: input.on("error", () => {}) }).on("error", () => {});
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
