/** A write that was refused, and when it may be tried again. */
export interface Wait {
  /** Of what was asked for. A different request starts afresh. */
  fingerprint: string;
  attempts: number;
  until: number;
  message: string;
}

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 5 * 60_000;

/** Attempts fall at 0, 1, 4, 13, 40, 121 and 364 seconds, and then every five minutes. */
export function nextWait(previous: Wait | undefined, fingerprint: string, message: string, now: number): Wait {
  const same = previous?.fingerprint === fingerprint ? previous : undefined;
  const attempts = (same?.attempts ?? 0) + 1;
  const until = now + Math.min(FIRST_WAIT_MS * 3 ** (attempts - 1), LONGEST_WAIT_MS);
  return { fingerprint, attempts, until, message: same && sameCause(same.message, message) ? same.message : message };
}

/** Manager names whichever node answered first, and lists nodes and datacenters in any order. */
function sameCause(left: string, right: string): boolean {
  const words = (message: string) =>
    message
      .replace(/[\da-f]*[\d.:][\da-f.:-]*/gi, " ")
      .split(/\W+/)
      .sort()
      .join();
  return words(left) === words(right);
}
