import { type LoadOptions, load, YAMLException } from "js-yaml";
import type { Mapping, Path } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";
import { clip } from "../shared/text.ts";
import { type Lines, recordLines } from "./lines.ts";
import { type LineProblem, ManifestError } from "./manifest-error.ts";
import { ANY_TAG_SCHEMA, isMergeKey, KUBECTL_SCHEMA } from "./scalars.ts";

export const MAX_DEPTH = 100;
/** What aliases may add to one text. */
export const MAX_ALIASED_VALUES = 1_000_000;
/** A string counts by its length, since commas can make it many items, and each copy of it is sent and shown. */
const CHARACTERS_PER_VALUE = 4;

export interface Source {
  text: string;
  firstLine: number;
}

export interface Document {
  value: unknown;
  warnings: LineProblem[];
  /** The line of the path, or of as much of it as exists. */
  lineOf(path: Path): number;
}

/** Values that the documents of one text may still expand to. */
export interface Budget {
  values: number;
}

const SEPARATOR = /(?<![^\n])---(?=\s|$)/g;
const JSON_MARKS = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;
const NEXT_OBJECT = /\s*\{/y;

/** Cuts a text as kubectl does: at each `---`, and between JSON objects that follow one another. */
export function splitDocuments(text: string): Source[] {
  const parts = cut(
    text,
    Array.from(text.matchAll(SEPARATOR), ({ index }) => index),
  );
  let line = 1;
  return parts
    .flatMap((part) => (/^\s*\{\s*"/.test(part) ? cut(part, objectEnds(part)) : part))
    .map((part) => {
      const firstLine = line;
      line += countLineEnds(part);
      return { text: part, firstLine };
    });
}

const cut = (text: string, places: number[]): string[] =>
  [0, ...places].map((start, index) => text.slice(start, places[index]));

function objectEnds(text: string): number[] {
  const ends: number[] = [];
  let depth = 0;
  for (const { 0: mark, index } of text.matchAll(JSON_MARKS)) {
    if (mark === "{") depth++;
    if (mark !== "}" || --depth !== 0) continue;
    NEXT_OBJECT.lastIndex = index + 1;
    if (NEXT_OBJECT.test(text)) ends.push(NEXT_OBJECT.lastIndex - 1);
  }
  return ends;
}

function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Lines cost a second reading, so they wait until they are asked for. Throws ManifestError. */
export function readDocument(source: Source, budget: Budget): Document {
  let located: ReturnType<typeof readWithLines> | undefined;
  let value: unknown;
  try {
    value = expand(parse(source, { schema: KUBECTL_SCHEMA }), source, budget);
  } catch (error) {
    if (!(error instanceof ManifestError) || budget.values < 0) throw error;
    // A repeated key and an unknown tag stop only the first reading.
    located = readWithLines(source, budget);
    value = located.value;
  }

  function lineOf(path: Path): number {
    located ??= readWithLines(source, { values: Infinity });
    let node = located.value;
    let line = located.lines.get(node)?.values().next().value ?? source.firstLine;
    for (const step of path) {
      line = located.lines.get(node)?.get(step) ?? line;
      node = (node as Mapping | undefined)?.[step];
    }
    return line;
  }
  return { value, warnings: located?.warnings ?? [], lineOf };
}

function readWithLines(source: Source, budget: Budget) {
  const { listener, lines, warnings } = recordLines(source.firstLine);
  const value = expand(parse(source, { schema: ANY_TAG_SCHEMA, json: true, listener }), source, budget, lines);
  return { value, lines, warnings };
}

function parse(source: Source, options: LoadOptions): unknown {
  try {
    return load(source.text, { ...options, maxDepth: MAX_DEPTH } as LoadOptions);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw syntaxError(source, error.reason, error.mark?.line ?? 0);
  }
}

const TOO_DEEP = `the document is nested too deeply; the limit is ${MAX_DEPTH} levels`;
const TOO_WIDE =
  `aliases expand too far; the limit is ${MAX_ALIASED_VALUES} values, ` +
  `and every ${CHARACTERS_PER_VALUE} characters of text count as one`;
const CR_ONLY =
  "the lines end in CR alone, so the documents cannot be told apart; save the file with LF or CRLF line ends";
const TEMPLATE = /^[ \t-]*(?:[\w./-]+:[ \t]+)?\{\{/;

/** `index` counts the document's lines from 0. */
function syntaxError({ text, firstLine }: Source, reason: string, index: number): ManifestError {
  if (reason.startsWith("expected a single document") && text.includes("\r---")) {
    return new ManifestError(CR_ONLY, firstLine);
  }
  const lines = text.trimEnd().split("\n", index + 1);
  const last = lines.length - 1;
  const template = lines.findIndex((line, at) => TEMPLATE.test(line) || (at === index && line.includes("{{")));
  if (template >= 0) {
    const message = "this is a template, with {{ }}; render it first, for example with helm template";
    return new ManifestError(message, firstLine + template);
  }
  let message = `invalid YAML or JSON: ${clip(reason, 200)}`;
  if (reason.startsWith("nesting exceeded")) message = TOO_DEEP;
  else if (lines.slice(-2).join().includes("\u00a0")) message += "; look for a no-break space on or above this line";
  else if (reason.includes("alias")) message += "; a value that starts with * needs quotes";
  else if (/^ *\t/.test(lines[last] ?? "") && !/^\s*[{[]/.test(text)) {
    message = "the line is indented with a tab; YAML allows only spaces";
  }
  return new ManifestError(message, firstLine + last);
}

/** What js-yaml makes of a mapping used as a key, as in `{{ .Values.name }}`. */
const MAPPING_AS_KEY = "[object Object]";

/** Copies a parsed value with its aliases and merges worked out, and without null fields, as the API server would. */
function expand(root: unknown, source: Source, budget: Budget, lines?: Lines): unknown {
  const fail = (message: string): never => {
    throw new ManifestError(message, source.firstLine);
  };

  function charge(value: unknown, depth: number): void {
    budget.values -= typeof value === "string" ? 1 + value.length / CHARACTERS_PER_VALUE : 1;
    if (budget.values < 0) fail(TOO_WIDE);
    if (depth > MAX_DEPTH) fail(TOO_DEEP);
  }

  function copy(value: unknown, depth: number): unknown {
    charge(value, depth);
    if (isMapping(value)) return copyMapping(value, depth);
    if (!Array.isArray(value)) return typeof value === "string" && isMergeKey(value) ? "<<" : value;
    const items = value.map((item) => copy(item, depth + 1));
    lines?.set(items, lines.get(value) ?? new Map());
    return items;
  }

  function copyMapping(mapping: Mapping, depth: number): Mapping {
    const result: Mapping = {};
    lines?.set(result, new Map());
    assign(result, mapping, depth);
    return result;
  }

  // Unlike the YAML specification, kubectl lets a merge overwrite the keys that come before it.
  function assign(result: Mapping, mapping: unknown, depth: number): void {
    if (!isMapping(mapping)) throw new ManifestError("<< takes a mapping, or a list of mappings", source.firstLine);
    charge(mapping, depth);
    for (const [key, value] of Object.entries(mapping)) {
      if (key === MAPPING_AS_KEY) throw syntaxError(source, "a key is not text", countLineEnds(source.text));
      if (isMergeKey(key)) for (const merged of [value].flat().reverse()) assign(result, merged, depth + 1);
      else assignKey(result, mapping, key, depth);
    }
  }

  function assignKey(result: Mapping, mapping: Mapping, key: string, depth: number): void {
    charge(key, depth);
    if (mapping[key] === null) delete result[key];
    else if (key !== "__proto__") result[key] = copy(mapping[key], depth + 1);
    const line = lines?.get(mapping)?.get(key);
    if (line) lines?.get(result)?.set(key, line);
  }

  return copy(root, 0);
}
