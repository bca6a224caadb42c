import * as z from "zod/mini";
import { MAX_INT32 } from "./limits.ts";

// What a CRD's schema is built from. `check` shows each message after a field and its value.

/** The API server's rule, in CEL. */
export interface CelRule {
  rule: string;
  message: string;
}

interface Annotations {
  rules?: CelRule[];
  /** A list whose items are told apart by this field. */
  keyedBy?: string;
  format?: string;
  maxProperties?: number;
}

/** What the generated CRD says of each part of a schema, beyond its shape. */
export const CRD_NOTES = z.registry<Record<string, unknown>>();

export function described<Schema extends z.ZodMiniType>(
  description: string,
  schema: Schema,
  { rules, keyedBy, format, maxProperties }: Annotations = {},
): Schema {
  CRD_NOTES.add(schema, {
    description,
    format,
    maxProperties,
    "x-kubernetes-validations": rules,
    "x-kubernetes-list-type": keyedBy && "map",
    "x-kubernetes-list-map-keys": keyedBy && [keyedBy],
  });
  return schema;
}

export const flag = (description: string) =>
  described(description, z.boolean("is not a flag; expected true or false, without quotes"));

export const text = (description: string) => described(description, z.string());

export const time = (description: string) => described(description, z.string(), { format: "date-time" });

export const generation = (description: string) => described(description, z.int(), { format: "int64" });

const NOT_A_COUNT = `is not a count; expected a whole number from 0 to ${MAX_INT32}, without quotes`;

export const count = (description: string) =>
  described(description, z.int(NOT_A_COUNT).check(z.gte(0, NOT_A_COUNT), z.lte(MAX_INT32, NOT_A_COUNT)), {
    format: "int32",
  });

/** The patterns go to CEL, which unlike `pattern` takes a message. They must mean the same in RE2. */
export function matching(description: string, maxLength: number, patterns: RegExp[], message: string) {
  const inCel = ({ source, ignoreCase }: RegExp) => `self.matches(r'${ignoreCase ? "(?i)" : ""}${source}')`;
  const matches = (value: string) => value.length > maxLength || patterns.every((pattern) => pattern.test(value));
  return described(description, z.string(message).check(z.maxLength(maxLength, message), z.refine(matches, message)), {
    rules: [{ rule: patterns.map(inCel).join(" && "), message }],
  });
}

export const conditions = (description: string) =>
  described(
    description,
    z.array(
      z.object({
        type: text("What the condition is about."),
        status: described("Whether the condition holds.", z.enum(["True", "False", "Unknown"])),
        reason: text("The cause, as one word for programs."),
        message: text("The cause, for people."),
        observedGeneration: z.optional(generation("The generation of this object that the condition describes.")),
        lastTransitionTime: time("When the status last changed."),
      }),
    ),
    { keyedBy: "type" },
  );
