/** A refused value. The message is a phrase that follows `<field> "<value>" `: the reason, then the expected form. */
export class ValueError extends Error {
  override readonly name = "ValueError";
}

const QUOTED_LENGTH = 60;

/** Names the faulty part of a value in a message, on one line and at a bounded length. */
export function quote(part: string): string {
  return JSON.stringify(part.length > QUOTED_LENGTH ? `${part.slice(0, QUOTED_LENGTH)}...` : part);
}
