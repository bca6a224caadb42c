import { ValueError } from "./value-error.ts";
import { ZONE_ALIASES } from "./zone-aliases.ts";

const SPELLINGS = new Map(
  [...Intl.supportedValuesOf("timeZone"), ...ZONE_ALIASES].map((name) => [name.toLowerCase(), name]),
);
/** Manager may load these, but what they mean cannot be known from here. */
const HOST_DEPENDENT = ["Local", "Factory", "posixrules"];
const EXPECTED = "expected a name from the tz database, such as Europe/Warsaw or UTC";

/** Returns the name unchanged, as Manager does. The empty name means UTC. */
export function parseTimezone(name: string): string {
  const spelling = SPELLINGS.get(name.toLowerCase());
  if (name === "" || name === spelling) return name;
  if (spelling) throw new ValueError(`is in the wrong case; expected ${spelling}`);
  if (HOST_DEPENDENT.includes(name)) throw new ValueError(`depends on how Manager's host is set up; ${EXPECTED}`);
  throw new ValueError(`is not a time zone; ${EXPECTED}`);
}
