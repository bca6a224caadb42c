import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { type Log, messageOf } from "../shared/log.ts";
import { describeFailure, unavailable } from "./redis.ts";

/** Another replica may be at work on the key by now, so nothing more may be written for it. */
export class ClaimLost extends Error {
  override message = "the claim on this cluster lapsed in Redis";
}

/** Someone else holds the key, and did so for as long as the caller would wait. */
export class ClaimTaken extends Error {}

/** What Redis keeps of a key between syncs. All of it can be rebuilt. */
export interface Stored {
  state: string;
  report: string;
}

/** The sole right, among all replicas, to work on a key. */
export interface Claim {
  /** No sync has been begun for this key, as far as Redis knows. */
  isFirst: boolean;
  stored: Partial<Stored>;
  /** What was asked of the next sync. Saving the state marks these as served. */
  requests: string[];
  /** Throws ClaimLost unless the claim is sure to outlast a write that begins now. The signal aborts when that ceases to hold. */
  confirm(): Promise<AbortSignal>;
  /** Leaves a request for the next sync, in case this one never saves its state. */
  bequeath(request: string): Promise<void>;
  release(stored?: Stored): Promise<void>;
}

interface ClaimsOptions {
  /** Claims are shared by all who might write to the same clusters. */
  prefix: string;
  /** State is not: an installation that does not watch a cluster would take it for gone, and drop its report. */
  statePrefix: string;
  stateLastsMs: number;
}

interface Holding {
  token: string;
  confirmedAt: number;
  lost: boolean;
  writes?: AbortController;
}

const LONGEST_PAUSE_MS = 40;
const HEARTBEAT_MS = 500;
const CONFIRMATION_LASTS_MS = 1000;
/** How long an emptied Redis grants no claim, so that a replica with a write under way can put its own back. */
const QUARANTINE_MS = 2000;
export const CLAIM_LASTS_MS = 10_000;
/** A Redis that no replica has reached for this long counts as emptied, since its claims may have run out unrenewed. */
const EPOCH_LASTS_MS = CLAIM_LASTS_MS / 2;

// KEYS: epoch, quarantine, claims. ARGV: a new epoch, its quarantine, a claim's lifetime, tokens.
const HEARTBEAT = `
if redis.call("SET", KEYS[1], ARGV[1], "NX") and ARGV[2] ~= "0" then redis.call("SET", KEYS[2], 1, "PX", ARGV[2]) end
redis.call("PEXPIRE", KEYS[1], ${EPOCH_LASTS_MS})
local reply = { redis.call("GET", KEYS[1]) }
for index = 3, #KEYS do
  local holder = redis.call("GET", KEYS[index])
  if not holder or holder == ARGV[index + 1] then redis.call("SET", KEYS[index], ARGV[index + 1], "PX", ARGV[3]) end
  reply[index - 1] = holder or ""
end
return reply`;

// KEYS: epoch, quarantine, claim, state, report, requests. ARGV: epoch, token, a claim's lifetime, that of the state.
const CLAIM = `
if redis.call("GET", KEYS[1]) ~= ARGV[1] or redis.call("EXISTS", KEYS[2]) == 1 then return nil end
if not redis.call("SET", KEYS[3], ARGV[2], "NX", "PX", ARGV[3]) then return nil end
local first = redis.call("SET", KEYS[4], "", "NX", "PX", ARGV[4]) and 1 or 0
return { first, redis.call("GET", KEYS[4]), redis.call("GET", KEYS[5]) or "", redis.call("SMEMBERS", KEYS[6]) }`;

// KEYS: claim, state, report, requests. ARGV: token, then to save the state: their lifetime, state, report, requests.
const RELEASE = `
if redis.call("GET", KEYS[1]) ~= ARGV[1] then return end
redis.call("DEL", KEYS[1])
if #ARGV == 1 then return end
redis.call("SET", KEYS[2], ARGV[3], "PX", ARGV[2])
if ARGV[4] == "" then redis.call("DEL", KEYS[3]) else redis.call("SET", KEYS[3], ARGV[4], "PX", ARGV[2]) end
for index = 5, #ARGV do redis.call("SREM", KEYS[4], ARGV[index]) end`;

const SCRIPTS = { ledgerHeartbeat: HEARTBEAT, ledgerClaim: CLAIM, ledgerRelease: RELEASE };
type Scripts = Record<keyof typeof SCRIPTS, (keyCount: number, ...values: (string | number)[]) => Promise<unknown>>;

/**
 * Claims and state in Redis. BullMQ's own locks are per job and vanish with a flush; a claim is per key, also covers
 * writes made for the REST API, and is put back by its holder when Redis comes back empty.
 */
export class Claims {
  /** Redis is back, or has lost its data: whatever was queued may be gone. */
  onRecovery: () => void = () => {};
  outage: string | undefined = "Redis: not connected yet";
  #onFirstAnswer: () => void = () => {};
  #epoch: string | undefined;
  #beating: Promise<void> | undefined;
  #connectionError: string | undefined;
  readonly #loggedCauses = new Set<string>();
  readonly #holdings = new Map<string, Holding>();

  constructor(
    private readonly redis: Redis,
    private readonly options: ClaimsOptions,
    private readonly log: Log,
  ) {
    for (const [name, lua] of Object.entries(SCRIPTS)) redis.defineCommand(name, { lua });
  }

  /** Resolves once Redis has answered. The heartbeat then goes on for as long as the process does. */
  async start(): Promise<void> {
    this.redis.on("error", (error) => {
      this.#connectionError = error.message;
    });
    this.redis.on("close", () => this.#noteOutage("the connection is closed"));
    this.redis.on("ready", () => {
      this.#quarantineAfterFailover();
      void this.#beat();
    });
    setInterval(() => {
      this.#abortUnclaimedWrites();
      void this.#beat();
    }, HEARTBEAT_MS).unref();
    await new Promise<void>((resolve) => {
      this.#onFirstAnswer = resolve;
    });
  }

  async claim(key: string, patienceMs = 0): Promise<Claim> {
    const until = performance.now() + patienceMs;
    for (let pause = 2; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const claim = await this.#tryClaim(key);
      if (claim) return claim;
      if (performance.now() + pause > until)
        throw new ClaimTaken(`${key} is being synced; try again when that has ended`);
      await sleep(pause);
    }
  }

  async #tryClaim(key: string): Promise<Claim | undefined> {
    if (this.#holdings.has(key)) return undefined;
    const holding = { token: randomUUID(), confirmedAt: performance.now(), lost: false };
    const keys = this.#keysOf(key);
    const values = [this.#epoch ?? "", holding.token, CLAIM_LASTS_MS, this.options.stateLastsMs];
    const reply = await this.#run("ledgerClaim", [...this.#sharedKeys(), ...keys], values);
    if (!reply) return undefined;
    this.#holdings.set(key, holding);

    const [first, state, report, requests] = reply as [number, string, string, string[]];
    return {
      isFirst: first === 1,
      stored: { state: state || undefined, report: report || undefined },
      requests,
      confirm: () => this.#confirm(holding),
      bequeath: async (request) => {
        if (requests.includes(request)) return;
        await this.addRequest(key, request);
        requests.push(request);
      },
      release: async (stored) => {
        this.#holdings.delete(key);
        const saved = stored ? [this.options.stateLastsMs, stored.state, stored.report, ...requests] : [];
        await this.#run("ledgerRelease", keys, [holding.token, ...saved]);
      },
    };
  }

  readReports = (keys: string[]) => this.#read("report", keys);
  readStates = (keys: string[]) => this.#read("memory", keys);

  async #read(kind: string, keys: string[]): Promise<(string | null)[]> {
    return keys.length ? this.redis.mget(keys.map((key) => this.#key(kind, key))).catch(unavailable) : [];
  }

  async addRequest(key: string, request: string): Promise<void> {
    const name = this.#key("requests", key);
    await Promise.all([this.redis.sadd(name, request), this.redis.pexpire(name, this.options.stateLastsMs)]).catch(
      unavailable,
    );
  }

  async isRequestOpen(key: string, request: string): Promise<boolean> {
    return (await this.redis.sismember(this.#key("requests", key), request).catch(unavailable)) === 1;
  }

  /** True for one caller in each period, whichever replica it is in. */
  async takeTurn(name: string, periodMs: number): Promise<boolean> {
    return (await this.redis.set(this.#key("turn", name), 1, "PX", periodMs, "NX").catch(unavailable)) !== null;
  }

  async #confirm(holding: Holding): Promise<AbortSignal> {
    const isFresh = () => performance.now() - holding.confirmedAt < CONFIRMATION_LASTS_MS;
    // The first may be a beat that was already under way.
    for (let beats = 0; beats < 2 && !holding.lost && !isFresh(); beats++) await this.#beat();
    if (holding.lost || !isFresh()) throw new ClaimLost();
    holding.writes ??= new AbortController();
    return holding.writes.signal;
  }

  /** An emptied Redis grants the key to another once its quarantine is over, however long the claim had to run. */
  #abortUnclaimedWrites(): void {
    for (const holding of this.#holdings.values()) {
      if (performance.now() - holding.confirmedAt < QUARANTINE_MS || !holding.writes) continue;
      holding.lost = true;
      holding.writes.abort(new ClaimLost());
    }
  }

  #beat(): Promise<void> {
    this.#beating ??= this.#renewClaims()
      .catch((error) => this.#noteOutage(messageOf(error)))
      .finally(() => {
        this.#beating = undefined;
      });
    return this.#beating;
  }

  async #renewClaims(): Promise<void> {
    const quarantine = this.#epoch ? QUARANTINE_MS : await this.#firstQuarantine();
    const sentAt = performance.now();
    const holdings = [...this.#holdings];
    const keys = [...this.#sharedKeys(), ...holdings.map(([key]) => this.#key("claim", key))];
    const values = [randomUUID(), quarantine, CLAIM_LASTS_MS, ...holdings.map(([, { token }]) => token)];
    const [epoch, ...holders] = (await this.#run("ledgerHeartbeat", keys, values)) as string[];
    holdings.forEach(([, holding], index) => {
      // One that had to be put back still keeps others out, but someone may have come and gone in the gap.
      holding.lost ||= holders[index] !== holding.token;
      if (!holders[index] || holders[index] === holding.token) holding.confirmedAt = sentAt;
    });

    const recovered = this.#epoch !== undefined && (this.outage !== undefined || epoch !== this.#epoch);
    if (recovered) this.log.info({}, "Redis is back");
    this.#epoch = epoch;
    this.outage = this.#connectionError = undefined;
    this.#loggedCauses.clear();
    this.#onFirstAnswer();
    if (recovered) this.onRecovery();
  }

  /** A promoted replica has the epoch, but may lack the latest claims. */
  #quarantineAfterFailover(): void {
    if (!this.#epoch || !this.redis.options.sentinels) return;
    this.redis.set(this.#key("ledger", "quarantine"), 1, "PX", QUARANTINE_MS).catch(() => {});
  }

  /** A process that has just started cannot tell a new Redis from an emptied one, so it looks for older replicas. */
  async #firstQuarantine(): Promise<number> {
    const asked = [this.redis.info("server"), this.redis.client("LIST")];
    const [info = "", clients = ""] = await Promise.all(asked.map((reply) => reply.then(String, () => "")));
    const replicas = clients.split("\n").filter((line) => line.includes(` name=${this.options.prefix} `));
    // Where the ACL hides even this replica, it would hide older ones too.
    if (!replicas.length || replicas.some((line) => !/ age=[01] /.test(line))) return QUARANTINE_MS;
    // After a restart of Redis, they may not have connected again yet.
    return Math.max(0, QUARANTINE_MS - 1000 * Number(/uptime_in_seconds:(\d+)/.exec(info)?.[1] ?? 0));
  }

  #noteOutage(message: string): void {
    const cause = this.#connectionError ?? (this.redis.status === "ready" ? message : undefined);
    // That the connection is closed adds nothing to a cause that is known, and an attempt under way may yet succeed.
    if (!cause && this.outage && (this.#loggedCauses.size || this.redis.status.startsWith("connect"))) return;
    const outage = `Redis: ${describeFailure(cause ?? "not connected")}`;
    // A wrong choice of TLS shows only as silence, or as a closed connection.
    const advice = this.#epoch ? "" : ". If it is running, check REDIS_URL, and whether it needs redis:// or rediss://";
    if (!this.#loggedCauses.has(outage))
      this.log.warn({ error: outage }, `Redis is unavailable; syncs wait for it${advice}`);
    this.#loggedCauses.add(outage);
    this.outage = outage;
  }

  #run(script: keyof Scripts, keys: string[], values: (string | number)[]): Promise<unknown> {
    return (this.redis as unknown as Scripts)[script](keys.length, ...keys, ...values).catch(unavailable);
  }

  #key(kind: string, key: string): string {
    const { prefix, statePrefix } = this.options;
    return `${kind === "claim" || kind === "ledger" ? prefix : statePrefix}:${kind}:${key}`;
  }

  #keysOf = (key: string) => ["claim", "memory", "report", "requests"].map((kind) => this.#key(kind, key));
  #sharedKeys = () => [this.#key("ledger", "epoch"), this.#key("ledger", "quarantine")];
}
