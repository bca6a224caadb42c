import { ValueError } from "./value-error.ts";

/** A snapshot's tag names the second, in UTC, at which it was taken. */
export function timeOfTag(tag: string): number {
  const [, ...parts] = /^sm_(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)UTC$/.exec(tag) ?? [];
  const at = Date.parse(`${parts.slice(0, 3).join("-")}T${parts.slice(3).join(":")}Z`);
  if (Number.isNaN(at)) throw new ValueError("is not a snapshot's tag; expected the form sm_20270115030000UTC");
  return at;
}
