/** Keeps the status of a cluster whose every task fails well below etcd's 1.5 MiB for an object. */
const MAX_MESSAGE_LENGTH = 700;

export const clip = (text: string, length = MAX_MESSAGE_LENGTH): string =>
  text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** The escapes are JSON's, so JSON stays valid. */
export const printable = (line: string): string =>
  line.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const someOf = (names: string[]): string =>
  names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "");
