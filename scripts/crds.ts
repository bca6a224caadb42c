import { stringify } from "yaml";
import * as z from "zod/mini";
import { BACKUP_COLUMNS, BACKUP_SCHEMA, SCYLLA_BACKUP } from "../src/resources/backup.ts";
import { DRILL_COLUMNS, DRILL_SCHEMA, RESTORE_DRILL } from "../src/resources/drill.ts";
import { crdNameOf } from "../src/resources/kind.ts";
import { POLICY_COLUMNS, POLICY_SCHEMA, TASK_POLICY } from "../src/resources/policy.ts";
import { RESTORE_COLUMNS, RESTORE_SCHEMA, SCYLLA_RESTORE } from "../src/resources/restore.ts";
import { CRD_NOTES } from "../src/resources/schema.ts";

const OUR_KINDS = [
  { kind: TASK_POLICY, schema: POLICY_SCHEMA, columns: POLICY_COLUMNS },
  { kind: SCYLLA_BACKUP, schema: BACKUP_SCHEMA, columns: BACKUP_COLUMNS },
  { kind: SCYLLA_RESTORE, schema: RESTORE_SCHEMA, columns: RESTORE_COLUMNS },
  { kind: RESTORE_DRILL, schema: DRILL_SCHEMA, columns: DRILL_COLUMNS },
];

const HEADER = "# Generated from src/resources by `npm run generate`.\n";

/** The text of each of our CRDs, by its path in the project. */
export function renderCrds(): Map<string, string> {
  return new Map(
    OUR_KINDS.map(({ kind, schema, columns }) => {
      const version = {
        name: kind.version,
        served: true,
        storage: true,
        subresources: { status: {} },
        additionalPrinterColumns: [...columns, { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" }],
        schema: { openAPIV3Schema: openApiSchema(schema) },
      };
      const crd = {
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata: { name: crdNameOf(kind) },
        spec: {
          group: kind.group,
          scope: "Namespaced",
          names: {
            kind: kind.kind,
            listKind: `${kind.kind}List`,
            plural: kind.plural,
            singular: kind.kind.toLowerCase(),
          },
          versions: [version],
        },
      };
      // Kubernetes reads YAML 1.1, in which more words need quotes.
      const text = stringify(crd, { version: "1.1", lineWidth: 120, aliasDuplicateObjects: false });
      return [`deploy/chart/crds/${kind.plural}.yaml`, HEADER + text];
    }),
  );
}

function openApiSchema(schema: z.ZodMiniType) {
  const { properties, ...root } = z.toJSONSchema(schema, {
    target: "openapi-3.0",
    // An input's objects allow unknown fields, which the API server prunes.
    io: "input",
    metadata: CRD_NOTES,
    override({ jsonSchema }) {
      if (jsonSchema.properties && jsonSchema.additionalProperties !== undefined) {
        // A CRD cannot refuse an unknown field. It can keep one, for the service to refuse.
        jsonSchema.additionalProperties = undefined;
        jsonSchema["x-kubernetes-preserve-unknown-fields"] = true;
      }
      if (jsonSchema.format !== "int64") return;
      // These are JavaScript's bounds, and no rule of ours.
      jsonSchema.minimum = jsonSchema.maximum = undefined;
    },
  });
  const objectFields = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: { type: "object" } };
  return { ...root, properties: { ...objectFields, ...properties } };
}
