import { symlink } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { checkFiles, checkJson, checkPaths, cluster, policy, WAIVER } from "./check-support.ts";

const backup = (fields) => cluster(`  backups:\n    - { name: b, location: [s3:b], ${fields} }`);
const HEALTHY = backup("cron: '0 3 * * *'");
const containing = (...texts) => texts.map((text) => expect.stringContaining(text));

test.for([
  ["comma-lists", 1, [/:1: error: aliases expand too far/]],
  ["helm-values", 1, [/:3: error: .*render them first/]],
  ["misspelt-retention", 1, [/:9: error: .*did you mean retention/]],
  ["manager-task", 0, [/:18: warning: backup "second-copy" collides with backup "nightly"/]],
  [
    "cron-traps",
    0,
    [/:11: .*every hour/, /:20: .*as its minute/, /:29: .*twice on 2027-10-31/, /:38: .*not run on 2027-03-28/],
  ],
  ["repair-gaps", 0, [/:10: .*up to 30d/, /:19: .*60d before the first/, /:34: .*maxAge of 2d/]],
])("the case %s", async ([name, expected, findings]) => {
  const file = fileURLToPath(new URL(`../fixtures/cases/${name}.yaml`, import.meta.url));
  const { code, stdout, stderr } = await checkPaths([file]);
  expect(code).toBe(expected);
  for (const finding of findings) expect(stdout + stderr).toMatch(finding);
  expect((await checkPaths([file], { strict: true })).code).toBe(1);
});

describe("warnings", () => {
  test.for([
    "cron: '0 0 3 * * *'",
    "cron: '0 30 * * * *'",
    "cron: '*/15 * * * *'",
    "cron: '@hourly', timezone: Europe/Berlin",
    "cron: '0 3 * * *', timezone: Europe/Berlin",
    "cron: '30 2 * * 1', timezone: Europe/Berlin",
    "cron: '0 2 * * *', timezone: Asia/Tokyo",
    "cron: '@every 6h', interval: '0'",
  ])("none for {%s}, even with --strict", async (fields) => {
    expect(await checkFiles({ f: backup(fields) }, { strict: true })).toMatchObject({ code: 0, stderr: "" });
  });

  test.for([
    ["cron: 'CRON_TZ=UTC 0 3 * * *'", "put the zone in timezone"],
    ["interval: 1d, timezone: UTC", "give the task a cron"],
    ["cron: '@daily', interval: ''", 'interval "" is refused by the webhook'],
    ["cron: '* 0 3 * * *'", "as its second"],
    ["cron: '*/5 3 * * *'", "as its minute"],
    ["cron: '@daily', timezone: America/Santiago", "does not run on 2027-09-05"],
    ["startDate: now+1h", "has no recurring backup"],
  ])("for {%s}", async ([fields, warning]) => {
    expect(await checkJson(backup(fields))).toMatchObject({ code: 0, warnings: containing(warning) });
  });

  test.for(["Nightly", "a_b", "a-", "a..b"])("for the name %s", async (name) => {
    const { warnings } = await checkJson(HEALTHY.replace("name: b", `name: ${name}`));
    expect(warnings).toEqual(containing(`name "${name}" is refused by the webhook`));
  });

  test.for([
    ["cron: '@daily'", "26h", []],
    ["cron: '@daily'", "24h", ["up to 1d "]],
    ["cron: '0 4 * * *', timezone: Europe/Berlin", "24h30m", ["up to 1d1h "]],
    ["cron: '0 3 * * 1-5'", "2d", ["up to 3d "]],
    ["interval: 6h", "1s", ["up to 6h "]],
  ])("for {%s} with a maxAge of %s", async ([fields, maxAge, expected]) => {
    const p = policy(`  backups: [{ name: b, maxAge: ${maxAge} }]`);
    expect((await checkJson({ c: backup(fields), p })).warnings).toEqual(containing(...expected));
  });

  test("one environment's waiver does not cover another's cluster", async () => {
    const { warnings } = await checkJson({ "dev/c": cluster(""), "dev/p": WAIVER, "prod/c": cluster("") });
    expect(warnings).toEqual(containing("prod/c:4: warning: ScyllaCluster default/db has no recurring backup"));
  });
});

describe("tasks that cannot be judged", () => {
  const LIST = "backups: [{ name: b, location: [s3:b] }]";
  const argo = (helm) => `kind: Application\nspec:\n  source:\n    helm:\n      ${helm}`;

  test.for([
    [`kind: HelmRelease\nspec:\n  values:\n    ${LIST}`, "f:4: the tasks in this HelmRelease"],
    [argo(`values: |\n        ${LIST}`), "f:5: the tasks in this Application"],
    [argo("parameters: [{ name: 'repairs[0].cron', value: x }]"), "helm template"],
    [argo("values: |\n        scylla: {{ .x }}-y\n        repairs:\n        - name: r"), "helm template"],
    ["kind: Kustomization\npatches:\n- patch: |\n    - { op: add, path: /spec/backups/0/cron }", "kubectl kustomize"],
    ["- { op: add, path: /spec/repairs/-, value: { name: r } }", "kubectl kustomize"],
    [`kind: ConfigMap\ndata:\n  values.yaml: ${JSON.stringify(LIST)}`, "this ConfigMap"],
    ["kind: Object\nspec:\n  manifest: { kind: ScyllaDBManagerTask, spec: {} }", "this Object"],
  ])("%j fails beside a healthy cluster", async ([f, error]) => {
    const { code, results } = await checkJson({ f, c: HEALTHY });
    expect([code, results[0].error]).toEqual([1, expect.stringContaining(error)]);
  });

  test.for([
    "scyllaImage: { tag: x }\nbackups: []\nrepairs: []",
    "kind: Postgres\nspec:\n  backups: [{ name: b, cron: '@daily', location: 's3://b' }]",
    "kind: Application\nspec:\n  ignoreDifferences: [{ kind: ScyllaCluster, jsonPointers: [/spec/backups] }]",
    "kind: ConfigMap\ndata: { note: 'scylla backups: [ see the wiki' }",
  ])("%j has none", async (f) => {
    expect((await checkJson({ f, c: HEALTHY })).code).toBe(0);
  });

  test("a kustomization tells a patch from a whole ScyllaCluster", async () => {
    const { results, warnings } = await checkJson({
      base: HEALTHY,
      "prod/kustomization.yaml": "patches: [{ path: size.yaml }, { path: tasks.yaml }]",
      "prod/size.yaml": cluster("  version: x"),
      "prod/tasks.yaml": HEALTHY,
    });
    expect(results.map(({ error }) => error)).toEqual([null, ...containing("tasks.yaml:4: the tasks in a Kustomize")]);
    expect(warnings).toEqual([]);
  });
});

describe("folders", () => {
  test("each manifest is read once, in order, and the rest is passed over", async () => {
    const files = {
      "d/z.yml": HEALTHY,
      "d/a/b.YAML": HEALTHY,
      "d/a/loop": (path) => symlink("..", path),
      "d/zz.yaml": (path) => symlink("z.yml", path),
      "d/.git/c.yaml": HEALTHY,
      "d/node_modules/c.yaml": HEALTHY,
      "d/notes.txt": HEALTHY,
      "d/list.json": "[1]",
      "d/template.yaml": "a: {{ .x }}-y",
    };
    const { code, results } = await checkJson(files, { paths: ["d"] });
    expect([code, results.map(({ file }) => file)]).toEqual([0, ["d/a/b.YAML", "d/z.yml"]]);
  });

  test.for([
    [`${HEALTHY}\tx: 1`, "tab"],
    [(path) => symlink("gone", path), "cannot read the file"],
  ])("a file that may hold tasks is never passed over", async ([text, error]) => {
    const { code, results } = await checkJson({ "d/a.yaml": text, "d/b.yaml": HEALTHY }, { paths: ["d"] });
    expect([code, results[0].error]).toEqual([1, expect.stringContaining(error)]);
  });

  test("one with no manifest is an error", async () => {
    const { code, results } = await checkJson({ "d/notes.txt": "" }, { paths: ["d"] });
    expect([code, results[0].error]).toEqual([1, expect.stringMatching(/^d: .*nothing was checked/)]);
  });
});
