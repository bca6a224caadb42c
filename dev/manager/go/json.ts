import { invalid } from "../errors.ts";

const FIRST_BAD_CHARACTER: [RegExp, string][] = [
  [/^\{\s*([^\s"}])/, "looking for beginning of object key string"],
  [/^-(\D)/, "in numeric literal"],
  [/^-?(?:0|[1-9]\d*)\.(\D)/, "after decimal point in numeric literal"],
  [/^-?(?:0|[1-9]\d*(?!\d))(?:\.\d+(?!\d))?\s*(\S)/, "after top-level value"],
  [/^([^{["])/, "looking for beginning of value"],
];

/** Go's words for text that is not JSON. They are exact when the fault is near the start, as with a cron line. */
export function syntaxError(text: string): string {
  for (const [pattern, place] of FIRST_BAD_CHARACTER) {
    const character = pattern.exec(text.trimStart())?.[1];
    if (character) return `invalid character '${character}' ${place}`;
  }
  return "unexpected end of JSON input";
}

/** `undefined` if the text is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return text === "" ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function kindOf(value: unknown): string {
  if (Array.isArray(value)) return "array";
  return typeof value === "boolean" ? "bool" : typeof value;
}

/** Reads a JSON object as Go reads it into a struct: keys in any case, `null` as absent, unknown keys ignored. */
export class Struct {
  private readonly fields = new Map<string, unknown>();

  /** `path` is what Go puts before a field's key in an error. */
  constructor(
    value: unknown,
    goType: string,
    private readonly path = goType.slice(goType.indexOf(".") + 1),
  ) {
    if (value === null) return;
    if (!isObject(value)) throw invalid(`json: cannot unmarshal ${kindOf(value)} into Go value of type ${goType}`);
    for (const key in value) this.fields.set(key.toLowerCase(), value[key]);
  }

  raw(key: string): unknown {
    return this.fields.get(key);
  }

  string(key: string, goType = "string"): string | undefined {
    return this.typed(key, "string", goType);
  }

  bool(key: string, absent = false): boolean {
    return this.typed<boolean>(key, "bool", "bool") ?? absent;
  }

  float(key: string, goType = "float64"): number | undefined {
    return this.typed(key, "number", goType);
  }

  integer(key: string, goType = "int"): number | undefined {
    const value = this.float(key, goType);
    if (value === undefined || (Number.isInteger(value) && Math.abs(value) < 2 ** 63)) return value;
    throw this.mismatch(`number ${value}`, key, goType);
  }

  strings(key: string, itemType = "string"): string[] | undefined {
    return this.typed<unknown[]>(key, "array", `[]${itemType}`)?.map((item) => this.item(item, key, itemType));
  }

  stringMap(key: string): Record<string, string> | undefined {
    const map = this.typed<object>(key, "object", "map[string]string");
    return map && Object.fromEntries(Object.entries(map).map(([name, item]) => [name, this.item(item, key, "string")]));
  }

  struct(key: string, goType: string, path: string): Struct {
    return new Struct(this.typed(key, "object", goType) ?? null, goType, path);
  }

  private item(value: unknown, key: string, goType: string): string {
    if (value !== null && typeof value !== "string") throw this.mismatch(kindOf(value), key, goType);
    return value ?? "";
  }

  private typed<T>(key: string, kind: string, goType: string): T | undefined {
    const value = this.fields.get(key) ?? undefined;
    if (value !== undefined && kindOf(value) !== kind) throw this.mismatch(kindOf(value), key, goType);
    return value as T | undefined;
  }

  private mismatch(found: string, key: string, goType: string) {
    return invalid(`json: cannot unmarshal ${found} into Go struct field ${this.path}.${key} of type ${goType}`);
  }
}

export interface Body {
  text: string;
  /** `undefined` if the text is not JSON. */
  json: unknown;
}

export function bodyJson({ text, json }: Body): unknown {
  if (json === undefined) throw invalid(text.trim() === "" ? "EOF" : syntaxError(text));
  return json;
}
