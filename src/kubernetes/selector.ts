export type LabelMatcher = (labels: Record<string, string> | undefined) => boolean;

const WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
const KEY = `((?:[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?/)?${WORD})`;
const PRESENCE = new RegExp(`^(!?)\\s*${KEY}$`);
const EQUALITY = new RegExp(`^${KEY}\\s*(==?|!=)\\s*(${WORD})?$`);
const SET = new RegExp(`^${KEY}\\s+(in|notin)\\s*\\(\\s*(${WORD}(?:\\s*,\\s*${WORD})*)\\s*\\)$`);

/** The server applies a selector to lists and watches; a live read of one object needs the same answer here. */
export function parseSelector(selector: string): LabelMatcher {
  const requirements = selector.trim()
    ? selector.split(/,(?![^(]*\))/).map((part) => parseRequirement(part.trim()))
    : [];
  return (labels) => requirements.every((holds) => holds(new Map(Object.entries(labels ?? {}))));
}

function parseRequirement(text: string): (labels: Map<string, string>) => boolean {
  const [, negation, name] = PRESENCE.exec(text) ?? [];
  if (name) return (labels) => labels.has(name) !== Boolean(negation);
  const [, key, operator, list = ""] = EQUALITY.exec(text) ?? SET.exec(text) ?? [];
  if (!key) throw new Error("expected a label selector such as tier=prod,zone in (a,b)");
  const values = list.split(",").map((value) => value.trim());
  const excludes = operator === "!=" || operator === "notin";
  return (labels) => values.some((value) => labels.get(key) === value) !== excludes;
}
