import fc from "fast-check";
import { expect, test } from "vitest";
import { ManifestError, readManifests, scanManifests } from "../../src/manifests/objects.ts";
import { cluster, policy } from "./check-support.ts";

const object = (name) => ({
  apiVersion: "scylla.scylladb.com/v1",
  kind: "ScyllaCluster",
  metadata: { name },
  spec: { repairs: [{ name: 'r"}{' }] },
});
const [a, b] = [object("a"), object("b")];
const json = (value, indent = undefined) => JSON.stringify(value, null, indent);
const yaml = (name) => cluster(`  repairs:\n    - name: r"}{`, name);
const bare = ({ metadata, spec }) => ({ metadata, spec });

test.for([
  ["documents among other kinds", `# a\n---\n${yaml("a")}--- # b\nkind: Secret\n---\n---\n${yaml("b")}...\n`],
  ["CRLF and a byte-order mark", `\ufeff${yaml("a")}---\n${yaml("b")}`.replaceAll("\n", "\r\n")],
  ["a List", json({ apiVersion: "v1", kind: "List", items: [a, { kind: "Secret" }, b] }, "\t")],
  ["a ScyllaClusterList", json({ ...a, kind: "ScyllaClusterList", items: [a, b].map(bare) })],
  ["JSON objects in a row", `\ufeff${json(a)}${json(b, 2)}`],
  ["JSON documents", `${json(a)}\n---\n${json(b)}`],
  ["a template in another kind's text", `${yaml("a")}---\ndata:\n  t: |\n    {{ .x }}\n    ---\n---\n${yaml("b")}`],
])("reads %s", ([, text]) => {
  const repairs = [{ name: 'r"}{', numRetries: 3, intensity: "1", parallel: 0, smallTableThreshold: "1GiB" }];
  expect(readManifests(text).clusters).toMatchObject(
    ["a", "b"].map((name) => ({ namespace: "default", name, spec: { backups: [], repairs } })),
  );
});

test("a missing namespace can be supplied", () => {
  expect(readManifests(policy("  suspend: on"), "prod").policies).toMatchObject([
    { namespace: "prod", spec: { suspend: true } },
  ]);
});

test("lines follow lists, merges and earlier documents", () => {
  const spec = "  x: &base\n    cron: a\n  repairs:\n  - name: a\n\n  - <<: *base\n    dc:\n      - one\n      - two";
  const [{ lineOf }] = readManifests(`kind: Secret\r\n---\r\n${cluster(spec)}`).clusters;
  const paths = [[0], [0, "absent"], [1], [1, "cron"], [1, "dc"], [1, "dc", 1]];
  expect(paths.map((path) => lineOf(["spec", "repairs", ...path]))).toEqual([10, 10, 12, 8, 13, 15]);

  const text = `${json(a, 2)}\n${json({ kind: "List", items: [b] }, 2)}`;
  const line = readManifests(text).clusters[1].lineOf(["metadata", "name"]);
  expect(text.split("\n")[line - 1]).toContain('"name": "b"');
});

test("thousands of aliases are normal", () => {
  const item = (name) => `- { <<: *first, metadata: { name: c${name} } }`;
  const text = `kind: List\nitems:\n- &first ${json(a)}\n${Array.from({ length: 5000 }, (_, n) => item(n)).join("\n")}`;
  expect(readManifests(text).clusters).toHaveLength(5001);
});

const bomb = (wrap) =>
  Array.from({ length: 30 }, (_, n) => `a${n}: &a${n} ${n ? wrap(`[*a${n - 1}, *a${n - 1}]`) : "{}"}`).join("\n");

test.for([
  ["a template value", cluster("  x: 1\n  y: {{ .Values.y }}"), 6, "render it first"],
  ["a template block", cluster("  {{- if .Values.x }}\n  x: 1\n  {{- end }}"), 5, "render it first"],
  ["a template in a word", cluster("  x: {{ .Values.x }}-y"), 5, "render it first"],
  ["a tab", cluster("  x:\n\ty: 1"), 6, "tab"],
  ["a tab before an item", cluster("  x:\n  \t- y"), 6, "tab"],
  ["a tab after a value", cluster("  x: 1\n\ty: 1"), 6, "tab"],
  ["a no-break space", "kind:\u00a0Secret\ndata: {}", 2, "no-break space"],
  ["a bare star", cluster("  x: [*]"), 5, "needs quotes"],
  ["another document's anchor", `a: &a 1\n---\n${cluster("  x: *a")}`, 7, "unidentified alias"],
  ["an alias bomb", bomb((list) => list), 1, "the limit is 1000000 values"],
  ["a merge bomb", bomb((list) => `{ <<: ${list} }`), 1, "the limit is 1000000 values"],
  ["long text by many aliases", `a: &a "${"a,".repeat(500)}"\nb: [${"*a,".repeat(5000)}]`, 1, "aliases expand too far"],
  ["documents with CR alone", `${yaml("a")}---\n${yaml("b")}`.replaceAll("\n", "\r"), 1, "with LF or CRLF line ends"],
  [
    "a misspelt task kind",
    "apiVersion: scylla.scylladb.com/v1alpha1\nkind: ScyllaDbManagerTask",
    2,
    "expected ScyllaDBManagerTask",
  ],
  ["a cycle", "&a { a: *a }", 1, "the limit is 100 levels"],
  ["deep nesting", `a: ${"[".repeat(100_000)}`, 1, "the limit is 100 levels"],
  ["a JSON array", json([{ kind: "Secret" }]), 1, "not a Kubernetes object"],
  ["a misspelt kind", yaml("a").replace("ScyllaCluster", "Scyllacluster"), 2, "expected ScyllaCluster"],
  ["a wrong version", yaml("a").replace("/v1", "/v2"), 1, "needs apiVersion scylla.scylladb.com/v1"],
  ["a bad name", yaml("A_b"), 3, "metadata.name"],
  ["a mapping for a list", cluster("  backups:\n    name: a"), 5, "spec.backups is not a list"],
  ["text for a task", cluster("  backups:\n    - name: a\n    - b"), 7, "spec.backups[1] is not a mapping"],
  ["a nameless rule", policy("  backups:\n    - maxAge: 1d"), 6, "needs the name of a backup"],
])("refuses %s", ([, text, line, message]) => {
  expect(() => readManifests(text)).toThrow(ManifestError);
  expect(scanManifests(text).errors).toMatchObject([{ line, message: expect.stringContaining(message) }]);
});

test("no damage to a manifest gives anything but a result or a ManifestError", () => {
  const text = cluster("  x: &a { dc: [a] }\n  repairs:\n    - <<: *a\n      name: r\n    - { name: 's' }");
  const damage = fc.tuple(fc.nat(text.length), fc.nat(3), fc.constantFrom(..."\n\t {}[]:,-*&!|>'\"#?%\0", "---\n"));
  const property = fc.property(fc.array(damage, { maxLength: 4 }), (edits) => {
    const damaged = edits.reduce((old, [at, cut, mark]) => old.slice(0, at) + mark + old.slice(at + cut), text);
    const { clusters, errors } = scanManifests(damaged);
    const lines = [...errors.map(({ line }) => line), ...clusters.map(({ lineOf }) => lineOf(["spec", "repairs", 1]))];
    expect(lines.filter((line) => !(line >= 1 && line <= damaged.split("\n").length))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
