import { expect, test } from "vitest";
import { checkFiles, checkJson, cluster, policy, WAIVER } from "./check-support.ts";

/** `spec` starts on line 5. */
const object = (kind, spec, metadata = "name: x") =>
  `apiVersion: scylla-task-sync.dev/v1alpha1\nkind: ${kind}\nmetadata: { ${metadata} }\nspec:\n${spec}\n`;
const backup = (spec) => object("ScyllaBackup", `  cluster: db\n${spec}`);
const restore = (spec) => object("ScyllaRestore", `  cluster: db\n${spec}`);
const drill = (spec, template = "{}") =>
  object("ScyllaRestoreDrill", `  from: { cluster: db }\n  template: { spec: ${template} }\n${spec}`);
const withBackups = (...names) =>
  cluster(`  backups: [${names.map((name, at) => `{ name: ${name}, cron: 0 ${at} * * *, location: [s3:vault] }`)}]`);
const errorsOf = async (files) => (await checkJson(files)).results.flatMap(({ error }) => error ?? []);

test("valid objects are counted, with no cluster beside them", async () => {
  const named = object("ScyllaBackup", "  cluster: db", "generateName: nightly-");
  const f = [named, restore("  before: 2027-01-15T09:00:00Z"), drill("  cron: 0 9 * * 1")].join("---\n");
  expect(await checkFiles({ f })).toEqual({
    code: 0,
    stderr: "",
    stdout:
      "ScyllaBackup default/nightly-: valid\nScyllaRestore default/x: valid\n" +
      "ScyllaRestoreDrill default/x: valid, and next runs at 2027-01-18T09:00:00Z\n" +
      "0 ScyllaClusters, 1 ScyllaBackup, 1 ScyllaRestore, 1 ScyllaRestoreDrill, 0 valid tasks, 0 errors, 0 warnings\n",
  });
});

test.for([
  [backup("  keepdays: 3"), 'f:6: unknown field "keepdays"; did you mean keepDays?'],
  [backup('  keepDays: "3"'), "f:6: keepDays is not a number of days"],
  [backup("  location: [vault]"), "f:6: location "],
  [backup("like: nightly"), 'f:6: unknown field "like"; is it meant for spec?'],
  [restore("  from:\n    clustr: old"), 'f:7: unknown field "from.clustr"; did you mean cluster?'],
  [restore("  before: yesterday"), "f:6: before is not a time"],
  [restore("  into: ExistingTables\n  keyspace: [shop]\n  snapshot: latest"), "f:8: snapshot must be a tag"],
  [object("ScyllaRestore", "  snapshot: latest"), "f:4: cluster is missing"],
  [
    object("ScyllaRestor", "  cluster: db"),
    'f:2: scylla-task-sync.dev/v1alpha1 has no kind "ScyllaRestor"; expected ScyllaRestore',
  ],
  [drill("  timeout: soon"), "f:7: timeout "],
  [drill("", "{ backups: [{ name: a }] }"), "f:6: template.spec.backups must be left out"],
  [policy("  verify:\n    cron: 0 25 * * *"), 'f:6: ScyllaTaskPolicy verify.cron "0 25 * * *"'],
  [policy("  verify: { timezone: UTC }"), "f:5: ScyllaTaskPolicy verify.cron is missing"],
  [
    policy("  verify:\n    cron: 0 2 * * *\n    timeZone: UTC"),
    'f:7: unknown field "timeZone"; did you mean timezone?',
  ],
  [policy("  allowRestoreTo:\n  - drills\n  - Test"), 'f:7: ScyllaTaskPolicy allowRestoreTo "Test" must be the name'],
])("an error has its line: %#", async ([text, expected]) => {
  expect(await errorsOf(text)).toEqual([expect.stringContaining(expected)]);
});

test("like is held against the nearest ScyllaCluster", async () => {
  const files = { "a/db": withBackups("nightly"), "b/db": withBackups("daily", "hourly") };
  expect(await errorsOf({ ...files, "a/f": backup(""), "b/f": backup("  like: daily") })).toEqual([]);
  expect(await errorsOf({ ...files, "a/f": backup("  like: daily"), "b/f": backup("") })).toEqual([
    expect.stringMatching(/^a\/f:6: .* no backup "daily"; set like to one of "nightly"/),
    expect.stringMatching(/^b\/f:4: .* several backups/),
  ]);
});

test("another namespace's cluster needs its policy's leave", async () => {
  const f = object(
    "ScyllaRestore",
    "  cluster: copy\n  from: { namespace: default, cluster: db }",
    "name: x, namespace: test",
  );
  expect((await checkJson({ f, db: cluster("  version: x") + WAIVER })).warnings).toEqual([
    expect.stringMatching(/^f:6: warning: .* lists test in allowRestoreTo/),
  ]);
  const db = `${withBackups("nightly")}---\n${policy("  allowRestoreTo: [test]")}`;
  expect((await checkJson({ f, db })).warnings).toEqual([]);
  expect((await checkJson({ f })).warnings).toEqual([]);
});

test("the cron of a drill or a validation is warned of as a task's is", async () => {
  const f = `${drill("  cron: '* 9 * * 1'")}---\n${withBackups("a")}---\n${policy("  verify: { cron: 0 3 * * * * }")}`;
  expect((await checkJson(f)).warnings).toEqual([
    expect.stringContaining('verify.cron "0 3 * * * *" has six fields'),
    expect.stringContaining("has * as its minute"),
  ]);
});
