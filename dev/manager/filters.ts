import { invalid, quote } from "./errors.ts";
import { printList } from "./go/scalars.ts";

const literal = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** Throws if the glob is malformed. */
function compileGlob(glob: string): RegExp {
  let depth = 0;
  const source = glob.replace(/\\(.?)|\[(!?)([^\]]+)\]|./gsu, (token, escaped?: string, not?: string, set?: string) => {
    if (escaped !== undefined) return escaped && literal(escaped);
    if (set) return `[${not && "^"}${set.replace(/[^-]|^-|-$/gu, literal)}]`;
    if (token === "[") throw new SyntaxError("unclosed set");
    if (token === "*") return ".*";
    if (token === "?") return ".";
    if (token === "," && depth > 0) return "|";
    if (token === "{" || (token === "}" && depth > 0)) {
      depth += token === "{" ? 1 : -1;
      return token === "{" ? "(?:" : ")";
    }
    return literal(token);
  });
  return new RegExp(`^${source}${")".repeat(depth)}$`, "su");
}

/** The last pattern that matches a name decides, so an exclusion alone selects nothing. */
function select(names: string[], patterns: string[]): string[] {
  if (patterns.length === 0) return names;
  const rules = patterns.map((pattern, position) => {
    const glob = pattern.trim().replace(/^!+/, "");
    try {
      return { includes: !pattern.trim().startsWith("!"), glob: compileGlob(glob) };
    } catch {
      throw invalid(`invalid glob p on position ${position}: ${glob}`);
    }
  });
  return names.filter((name) => rules.findLast(({ glob }) => glob.test(name))?.includes);
}

export function selectDatacenters(names: string[], patterns: string[]): string[] {
  const selected = select(names, patterns);
  if (selected.length === 0) throw invalid(`no matching DCs found for filters ${printList(patterns)}`);
  return selected;
}

export const asTablePattern = (pattern: string) => (pattern.includes(".") ? pattern : `${pattern}.*`);

/** Names of the form `keyspace.table`. */
export function selectTables(keyspaces: Record<string, string[]>, patterns: string[]): string[] {
  const problems = patterns.flatMap((pattern, position) =>
    pattern.startsWith(".") ? `${quote(pattern)} on position ${position}: missing keyspace` : [],
  );
  if (problems.length > 0) throw invalid(`invalid filters: ${problems.join("; ")}`);
  const tables = Object.entries(keyspaces).flatMap(([keyspace, names]) => names.map((name) => `${keyspace}.${name}`));
  return select(tables, patterns.map(asTablePattern));
}
