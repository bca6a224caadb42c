import type { EventType, State } from "js-yaml";
import { quote } from "../values/value-error.ts";
import type { LineProblem } from "./manifest-error.ts";

/** For each mapping or list, the line of each of its keys or positions. */
export type Lines = Map<unknown, Map<string | number, number>>;

interface Node {
  line: number;
  children: Node[];
  value?: unknown;
  isKey?: boolean;
}

const COLON = /[ \t]*:/y;

/** Follows js-yaml through a document, noting where things are, and what kubectl would drop without a word. */
export function recordLines(firstLine: number) {
  const lines: Lines = new Map();
  const warnings: LineProblem[] = [];
  const open: Node[] = [];

  function keyLines(children: Node[]) {
    const found = new Map<string, number>();
    for (const { value, line } of children.filter(({ isKey }) => isKey)) {
      const key = typeof value === "object" ? "" : String(value);
      const earlier = found.get(key);
      if (earlier)
        warnings.push({ line, message: `${quote(key)} is also set on line ${earlier}; only the last counts` });
      found.set(key, line);
    }
    return found;
  }

  function listener(event: EventType, state: State): void {
    const line = firstLine + state.line;
    if (event === "open") return void open.push({ line, children: [] });
    const { children, line: opened } = open.pop() as Node;
    const { result: value, tag, input, position } = state as State & { tag: string | null };
    COLON.lastIndex = position;
    const isKey = COLON.test(input);
    open.at(-1)?.children.push({ line: isKey ? line : opened, children: [], value, isKey });

    if (tag?.startsWith("!") && warnings.at(-1)?.line !== opened) {
      warnings.push({ line: opened, message: `${quote(tag)} is read as a YAML tag, and dropped; put it in quotes` });
    }
    if (typeof value === "object" && value !== null && !lines.has(value)) {
      lines.set(value, Array.isArray(value) ? itemLines(value, children) : keyLines(children));
    }
  }
  return { listener, lines, warnings };
}

/** An empty item may have no node. */
function itemLines(items: unknown[], children: Node[]): Map<number, number> {
  const found = new Map<number, number>();
  for (const [index, item] of items.entries()) {
    const child = children[found.size];
    if (child && child.value === item) found.set(index, child.line);
  }
  return found;
}
