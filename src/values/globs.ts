// Manager's patterns for tables and datacenters. A regular expression would take exponential time on `*a*a*a…`, so
// each part of a pattern takes the set of positions that the text can have reached to the next such set.

type Part = (text: string, from: Set<number>) => Set<number>;

const oneOf =
  (accepts: (character: string) => boolean): Part =>
  (text, from) =>
    new Set([...from].filter((at) => at < text.length && accepts(text.charAt(at))).map((at) => at + 1));

const anyRun: Part = (text, from) => {
  const first = Math.min(...from);
  return new Set(Array.from({ length: text.length - first + 1 }, (_, more) => first + more));
};

const inTurn =
  (parts: Part[]): Part =>
  (text, from) =>
    parts.reduce((reached, part) => (reached.size ? part(text, reached) : reached), from);

function inClass(token: string): Part {
  const isNegated = token[1] === "!";
  const ranges = [...token.slice(isNegated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/g)];
  return oneOf(
    (character) => ranges.some(([, low = "", high = low]) => low <= character && character <= high) !== isNegated,
  );
}

/** Up to the end of the pattern, or of the braces that it is in. */
function readAlternatives(tokens: string[]): Part {
  const alternatives: Part[][] = [[]];
  for (let token = tokens.shift(); token && token !== "}"; token = tokens.shift()) {
    if (token === ",") alternatives.push([]);
    else alternatives.at(-1)?.push(token === "{" ? readAlternatives(tokens) : readPart(token));
  }
  return (text, from) => new Set(alternatives.flatMap((parts) => [...inTurn(parts)(text, from)]));
}

function readPart(token: string): Part {
  if (token.startsWith("*")) return anyRun;
  if (token === "?") return oneOf(() => true);
  if (token.startsWith("[")) return inClass(token);
  return (text, from) => new Set([...from].filter((at) => text.startsWith(token, at)).map((at) => at + token.length));
}

/** As in Manager, the last pattern that matches decides, and one that begins with `!` excludes. */
export function globFilter(globs: string[]): (name: string) => boolean {
  const patterns = globs.map((glob) => ({
    includes: !glob.startsWith("!"),
    part: readAlternatives(glob.replace(/^!+/, "").match(/\*+|\[[^\]]*\]|[^*?[{},]+|./g) ?? []),
  }));
  return (name) => patterns.findLast(({ part }) => part(name, new Set([0])).has(name.length))?.includes ?? false;
}

/** For names as `keyspace.table`. A pattern with no dot stands for whole keyspaces. */
export const tableFilter = (globs: string[]) =>
  globFilter(globs.map((glob) => (glob.includes(".") ? glob : `${glob}.*`)));

/** The first pattern that is to include something and matches none of the names, as a misspelt one does. */
export const unmatchedGlob = (globs: string[], names: string[], filter = globFilter): string | undefined =>
  globs.find((glob) => !glob.startsWith("!") && !names.some(filter([glob])));
