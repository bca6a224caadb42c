/** A shorter secret would blot out ordinary words. */
const SHORTEST_SECRET = 4;
/** An echo may be cut short, so a secret is known by this much of its beginning. */
const TELLING_LENGTH = 8;

const quote = (text: string) => JSON.stringify(text).slice(1, -1);
const quoteAsGo = (text: string) => quote(text).replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);

const spellings = (secret: string) => [
  secret,
  quote(secret),
  quote(quote(secret)),
  quoteAsGo(secret),
  encodeURIComponent(secret.toWellFormed()),
];

/** Blots out the secrets, in the spellings in which Manager or a proxy may echo a request. */
export function redact(message: string, secrets: Iterable<string>): string {
  const forms = [...secrets].filter(({ length }) => length >= SHORTEST_SECRET).flatMap(spellings);
  const spans: [number, number][] = [];
  for (const form of new Set(forms)) {
    const head = form.slice(0, TELLING_LENGTH);
    for (let from = message.indexOf(head); from >= 0; from = message.indexOf(head, from + 1)) {
      let length = head.length;
      while (length < form.length && message[from + length] === form[length]) length++;
      spans.push([from, from + length]);
    }
  }
  let [text, shownUpTo] = ["", 0];
  for (const [from, to] of spans.sort(([a], [b]) => a - b)) {
    if (from >= shownUpTo) text += `${message.slice(shownUpTo, from)}[redacted]`;
    shownUpTo = Math.max(shownUpTo, to);
  }
  return text + message.slice(shownUpTo);
}
