import pino from "pino";

/** A write for each line cost a twentieth of a cold start. pino flushes the rest when the process exits. */
const BATCHED_LINES = { sync: false, minLength: 8192, maxLength: 16 * 2 ** 20 };
const FLUSH_MS = 50;

/** Batches lines. pino's own `periodicFlush` would wake an idle process twenty times a second, to write nothing. */
export function logOutput(destination = pino.destination(BATCHED_LINES)): pino.DestinationStream {
  let unwrittenBytes = 0;
  let isFlushDue = false;
  const flushSoon = () => {
    if (isFlushDue) return;
    isFlushDue = true;
    setTimeout(() => {
      isFlushDue = false;
      if (unwrittenBytes <= 0) return;
      destination.flush();
      // A flush does nothing while a write is under way.
      flushSoon();
    }, FLUSH_MS).unref();
  };
  destination.on("write", (bytes: number) => {
    unwrittenBytes -= bytes;
  });
  destination.on("drop", (line: string) => {
    unwrittenBytes -= Buffer.byteLength(line);
  });
  return {
    write(line) {
      unwrittenBytes += Buffer.byteLength(line);
      destination.write(line);
      flushSoon();
    },
  };
}
