import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../shared/log.ts";
import { ManagerOutage } from "./errors.ts";

const PROBE_EVERY_MS = 1000;
/** For a caller that someone is waiting on. With the regular probes, it keeps a replica to two calls a second. */
const EARLY_PROBE_AFTER_MS = 500;
/** A shorter outage is left to the clusters that met it: to tell the whole fleet costs two writes for each. */
const TELL_FLEET_AFTER_MS = 1000;
/** Another replica has sat out a whole probe already. */
const CONFIRM_WITHIN_MS = 1000;

/** The other replicas, which are told the cause of an outage. */
interface Peers {
  post(message: string): void;
  listen(hear: (message: string) => void): void;
}

/**
 * Stops all calls while Manager is down. A failed or slow call only prompts a probe, which asks about no real cluster.
 * The probe alone decides, so no number of sick clusters can stop the calls for the others.
 */
export class Breaker {
  /** What every cluster would report has changed. */
  onChange: () => void = () => {};
  #outage: { message: string; since: number; isTold: boolean } | undefined;
  #reads = newSwitch();
  #latest: { at: number; ended: Promise<void>; isOver: boolean } | undefined;
  #answeredAt = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly probe: () => Promise<unknown>,
    private readonly peers: Peers,
  ) {
    peers.listen((message) => void this.#confirm(message));
  }

  /** Aborts once Manager is found to be down, so that no read sits out its own timeout. */
  get signal(): AbortSignal {
    return this.#reads.signal;
  }

  /** The cause of an outage that the fleet has been told of. Its end will be told too. */
  get fleetOutage(): string | undefined {
    return this.#outage?.isTold ? this.#outage.message : undefined;
  }

  /** Throws while Manager is down. A patient caller first waits for a new probe, since Manager may just have come back. */
  async admit(isPatient: boolean): Promise<void> {
    if (this.#outage && isPatient) {
      await sleep(this.#untilProbe(EARLY_PROBE_AFTER_MS));
      if (this.#outage && this.#untilProbe(EARLY_PROBE_AFTER_MS / 2) === 0) this.#sendProbe();
      await Promise.race([this.#latest?.ended, sleep(PROBE_EVERY_MS, undefined, { ref: false })]);
    }
    if (this.#outage) throw new ManagerOutage(this.#outage.message);
  }

  suspect = (): void => {
    if (!this.#outage && this.#latest?.isOver !== false) this.#probeAfter(this.#untilProbe(PROBE_EVERY_MS));
  };

  /** A peer's word is not enough, since it alone may be cut off from Manager. */
  async #confirm(message: string): Promise<void> {
    if (this.#outage) return;
    const at = performance.now();
    this.#sendProbe();
    await sleep(CONFIRM_WITHIN_MS, undefined, { ref: false });
    // The peer has started the sweep that tells the fleet.
    if (!this.#outage) this.#open(message, at, true);
  }

  #untilProbe(gapMs: number): number {
    return Math.max(0, (this.#latest?.at ?? -Infinity) + gapMs - performance.now());
  }

  #probeAfter(milliseconds: number): void {
    this.#timer ??= setTimeout(() => this.#sendProbe(), milliseconds).unref();
  }

  #sendProbe(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const at = performance.now();
    const ended = this.probe()
      .then(
        () => this.#close(),
        (error) => this.#open(messageOf(error), at),
      )
      .finally(() => {
        sent.isOver = true;
      });
    const sent = { at, ended, isOver: false };
    this.#latest = sent;
    // A probe may hang for longer than Manager does, so the next one does not wait for it.
    if (this.#outage) this.#probeAfter(PROBE_EVERY_MS);
  }

  #open(message: string, probedAt: number, isTold = false): void {
    if (probedAt < this.#answeredAt) return;
    if (!this.#outage) {
      this.#reads.abort(new ManagerOutage(message));
      this.#reads = newSwitch();
    }
    // The first cause stays, or a Manager that fails in changing ways would have every status rewritten each time.
    this.#outage ??= { message, since: probedAt, isTold };
    this.#probeAfter(this.#untilProbe(PROBE_EVERY_MS));
    if (this.#outage.isTold || performance.now() - this.#outage.since < TELL_FLEET_AFTER_MS) return;
    this.#outage.isTold = true;
    this.peers.post(this.#outage.message);
    this.onChange();
  }

  #close(): void {
    const outage = this.#outage;
    this.#answeredAt = performance.now();
    this.#outage = undefined;
    if (outage?.isTold) this.onChange();
  }
}

/** Every read that is under way listens to it. */
function newSwitch(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
