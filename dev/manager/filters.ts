import { invalid, quote } from "./errors.ts";
import { printList } from "./go/scalars.ts";

type NameFilter = (names: string[]) => string[];

const literal = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

function translateSymbol(symbol: string): string {
  if (symbol === "[") throw new SyntaxError("unclosed set");
  if (symbol === "*") return ".*";
  return symbol === "?" ? "." : literal(symbol);
}

/** Throws if the glob is malformed. */
function compileGlob(glob: string): RegExp {
  let depth = 0;
  const translateBraces = (symbol: string) => {
    if (symbol === "{") {
      depth++;
      return "(?:";
    }
    if (symbol === "}" && depth > 0) {
      depth--;
      return ")";
    }
    return symbol === "," && depth > 0 ? "|" : undefined;
  };
  const source = glob.replace(/\\(.?)|\[(!?)([^\]]+)\]|./gsu, (token, escaped?: string, not?: string, set?: string) => {
    if (escaped !== undefined) return escaped && literal(escaped);
    if (set) return `[${not && "^"}${set.replace(/[^-]|^-|-$/gu, literal)}]`;
    return translateBraces(token) ?? translateSymbol(token);
  });
  return new RegExp(`^${source}${")".repeat(depth)}$`, "su");
}

/** The last pattern that matches a name decides, so an exclusion alone selects nothing. */
function nameFilter(patterns: string[]): NameFilter {
  if (patterns.length === 0) return (names) => names;
  const rules = patterns.map((pattern, position) => {
    const glob = pattern.trim().replace(/^!+/, "");
    try {
      return { includes: !pattern.trim().startsWith("!"), glob: compileGlob(glob) };
    } catch {
      throw invalid(`invalid glob p on position ${position}: ${glob}`);
    }
  });
  return (names) => names.filter((name) => rules.findLast(({ glob }) => glob.test(name))?.includes);
}

export function selectDatacenters(names: string[], patterns: string[]): string[] {
  const selected = nameFilter(patterns)(names);
  if (selected.length === 0) throw invalid(`no matching DCs found for filters ${printList(patterns)}`);
  return selected;
}

export const asTablePattern = (pattern: string) => (pattern.includes(".") ? pattern : `${pattern}.*`);

/** For names of the form `keyspace.table`. */
export function tableFilter(patterns: string[]): NameFilter {
  const problems = patterns.flatMap((pattern, position) =>
    pattern.startsWith(".") ? `${quote(pattern)} on position ${position}: missing keyspace` : [],
  );
  if (problems.length > 0) throw invalid(`invalid filters: ${problems.join("; ")}`);
  return nameFilter(patterns.map(asTablePattern));
}

export function selectTables(keyspaces: Record<string, string[]>, patterns: string[]): string[] {
  const tables = Object.entries(keyspaces).flatMap(([keyspace, names]) => names.map((name) => `${keyspace}.${name}`));
  return tableFilter(patterns)(tables);
}

export function splitTable(name: string): { keyspace: string; table: string } {
  const dot = name.indexOf(".");
  return { keyspace: name.slice(0, dot), table: name.slice(dot + 1) };
}

export function byKeyspace(names: string[]): { keyspace: string; tables: string[] }[] {
  const parts = names.map(splitTable);
  return [...new Set(parts.map(({ keyspace }) => keyspace))].map((keyspace) => ({
    keyspace,
    tables: parts.filter((part) => part.keyspace === keyspace).map(({ table }) => table),
  }));
}
