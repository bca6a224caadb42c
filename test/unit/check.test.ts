import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { describe, expect, test, vi } from "vitest";
import vectors from "../fixtures/vectors/manifests.json";
import { checkFiles, checkJson, checkPaths, cluster, NOW, policy, WAIVER } from "./check-support.ts";

const fixture = (name) => readFileSync(new URL(`../fixtures/manifests/${name}.yaml`, import.meta.url), "utf8");
const repairsAlone = (...tasks) => cluster(`  repairs:\n${tasks.map((task) => `    - { ${task} }`).join("\n")}`);
const repairs = (...tasks) => repairsAlone(...tasks) + WAIVER;

describe("results", () => {
  test("--json gives each task's runs and the body that Manager would get", async () => {
    const { code, results, warnings } = await checkJson(fixture("cluster"));
    expect({ code, warnings }).toEqual({ code: 0, warnings: [] });
    expect(results[0]).toEqual({
      file: "f",
      cluster: "prod/db",
      type: "backup",
      name: "nightly",
      error: null,
      nextRuns: [16, 17, 18, 19, 20].map((day) => `2027-01-${day}T02:00:00Z`),
      request: {
        type: "backup",
        name: "nightly",
        enabled: true,
        labels: {},
        schedule: { cron: "0 3 * * *", timezone: "Europe/Warsaw", num_retries: 3 },
        properties: { keyspace: ["*", "!scratch"], location: ["s3:orders-backups"], rate_limit: ["100"], retention: 7 },
      },
    });
    expect(results[1].request.schedule.start_date).toBe("2027-01-17T12:00:00Z");
    expect(results[3].request.properties).toMatchObject({ intensity: 1, parallel: 0, small_table_threshold: 2 ** 30 });
  });

  test.for([
    ["", [NOW]],
    ["startDate: now", [NOW]],
    ["startDate: now+2h", ["2027-01-15T12:20:30Z"]],
    ["interval: 1d", [15, 16, 17, 18, 19].map((day) => `2027-01-${day}T10:20:30Z`)],
    ["interval: 1d, startDate: now+1h", [15, 16, 17, 18, 19].map((day) => `2027-01-${day}T11:20:30Z`)],
    ["cron: '@daily', startDate: now", [16, 17, 18, 19, 20].map((day) => `2027-01-${day}T00:00:00Z`)],
  ])("the runs of a task with {%s}", async ([fields, runs]) => {
    expect((await checkJson(repairs(`name: r, ${fields}`))).results[0].nextRuns).toEqual(runs);
  });

  test("an error has the line of its field, and costs no other task, document or file", async () => {
    const bad = cluster("  repairs:\n    - name: a\n      intensity: 1\n    - name: b");
    expect(await checkFiles({ one: `a: [\n---\n${bad}${WAIVER}`, two: repairs("name: c") })).toEqual({
      code: 1,
      stderr: "",
      stdout: [
        "one:1: error: invalid YAML or JSON: unexpected end of the stream within a flow collection",
        'one:9: error: default/db repair "a": intensity 1 is not a string; expected it in quotes',
        `default/db repair "b": ${NOW}`,
        `default/db repair "c": ${NOW}`,
        "2 ScyllaClusters, 2 valid tasks, 2 errors, 0 warnings\n",
      ].join("\n"),
    });
  });

  // Only Manager knows a cluster's datacenters.
  test.for(vectors.filter(({ name }) => name !== "name-only-with-unknown-dc"))("$name", async ({ spec, refused }) => {
    const { code, results } = await checkJson(cluster(`  ${JSON.stringify(spec)}`));
    expect(code).toBe(refused ? 1 : 0);
    expect(results.map(({ error }) => error)).toEqual(
      [...spec.backups, ...spec.repairs].map(({ name }) =>
        refused?.[name] ? expect.stringMatching(new RegExp(refused[name], "i")) : null,
      ),
    );
  });

  test("a one-shot task whose start has passed is an error", async () => {
    const { results } = await checkJson(repairs("name: r, startDate: 2020-01-01T00:00:00Z"));
    expect(results).toMatchObject([{ error: expect.stringMatching(/^f:6: startDate .* has passed/), request: null }]);
  });

  test("a spec past the limit is one error", async () => {
    const { results } = await checkJson(repairs(...Array.from({ length: 1001 }, (_, index) => `name: r${index}`)));
    expect(results).toMatchObject([{ cluster: "default/db", name: null, error: expect.stringContaining("is 1000") }]);
  });

  test.for([false, true])("control characters stay text (json: %s)", async (json) => {
    const name = "a\x1b[2J\x9b\u202e\n";
    const text = repairs(String.raw`name: "a\e[2J\x9b\u202e\n", "\e\x9b": 1`);
    const { stdout, stderr } = await checkFiles({ "\x1b.yaml": text }, { json });
    expect((stdout + stderr).replaceAll("\n", "")).toMatch(/^[ -~]+$/);
    expect(stdout).toContain(String.raw`"a\u001b[2J\u009b\u202e\n"`);
    if (json) expect(JSON.parse(stdout)[0].name).toBe(name);
  });
});

describe("input", () => {
  test("- is standard input", async () => {
    const stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(repairs("name: r"))]));
    const { stdout } = await checkPaths(["-"], { json: true });
    stdin.mockRestore();
    expect(JSON.parse(stdout)).toMatchObject([{ file: "-", name: "r" }]);
  });

  test("a file that cannot be read is an element, and an error", async () => {
    const { code, stdout } = await checkPaths(["absent.yaml"], { json: true });
    const error = "absent.yaml: cannot read the file: no such file or directory";
    expect([code, JSON.parse(stdout)]).toEqual([
      1,
      [{ file: "absent.yaml", cluster: null, type: null, name: null, error, nextRuns: [], request: null }],
    ]);
  });

  test("another encoding is refused by name", async () => {
    const { results } = await checkJson({ f: Buffer.from(`\ufeff${fixture("cluster")}`, "utf16le") });
    expect(results).toMatchObject([{ error: expect.stringContaining("save it as UTF-8") }]);
  });

  test.for(["", "kind: ConfigMap"])("checking nothing is an error", async (text) => {
    expect(await checkJson(text)).toMatchObject({
      code: 1,
      results: [{ file: "f", cluster: null, error: expect.stringContaining("nothing was checked") }],
    });
  });

  test.for(["tomorrow", "2027-02-30T00:00:00Z", "2027-01-01T00:00:00", "now"])("--now %s is refused", async (now) => {
    const outcome = await checkFiles({ f: repairs("name: r") }, { now });
    expect(outcome).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("RFC 3339") });
  });
});

describe("unknown fields", () => {
  test.for([
    ["corn: x", '"corn"; did you mean cron?'],
    ["num_retries: 1", '"num_retries"; did you mean numRetries?'],
    ["retention: 1", '"retention"; it is for backups only'],
    ["window: []", '"window"; it belongs in the ScyllaTaskPolicy'],
    ["schedule: x", '"schedule"; expected one of name, startDate, cron'],
  ])("%s is an error", async ([field, hint]) => {
    const { code, results } = await checkJson(repairs(`name: r, ${field}`));
    expect(code).toBe(1);
    expect(results).toMatchObject([{ error: expect.stringContaining(`f:6: unknown field ${hint}`), request: null }]);
  });

  test("so is a list that is misspelt or in the wrong place", async () => {
    const text = cluster("  backup: []\n  repiars: []\n  datacenter:\n    repairs: []\n    racks: [{ backups: [] }]");
    expect((await checkJson(text)).results.map(({ error }) => error.split(" is not read")[0])).toEqual([
      "f:5: spec.backup",
      "f:6: spec.repiars",
      "f:8: spec.datacenter.repairs",
      "f:9: spec.datacenter.racks.0.backups",
    ]);
  });
});

describe("warnings", () => {
  test.for([
    ["dc: [a], dc: [b]", '"dc" is also set on line 6'],
    ["keyspace: [ks, !ks.t ]", '"!ks.t" is read as a YAML tag'],
  ])("of %s", async ([field, warning]) => {
    const { code, warnings } = await checkJson(repairs(`name: r, ${field}`));
    expect({ code, warnings }).toEqual({ code: 0, warnings: [expect.stringContaining(warning)] });
    expect(warnings[0]).toMatch(/^f:6: warning: /);
  });

  test.for([
    ["cron: '@daily'", "cron: '@weekly'", "2027-01-17T00:00:00Z"],
    ["cron: '@hourly'", "cron: '0 4 10 * *'", "2027-02-10T04:00:00Z"],
    ["cron: '0 3 * * *'", "cron: '0 4 * * *', timezone: Europe/Warsaw", "2027-01-16T03:00:00Z"],
    ["interval: 1d", "interval: 7d", NOW],
    ["cron: '0 3 * * *'", "cron: '1 3 * * *'", undefined],
    ["cron: '0 3 * * 1'", "cron: '0 3 * * 2'", undefined],
    ["cron: '* * * * * *'", "startDate: now+30d", undefined],
  ])("of a collision between {%s} and {%s}", async ([one, other, at]) => {
    const { warnings } = await checkJson(repairs(`name: a, ${one}`, `name: b, ${other}`));
    const warning = `f:7: warning: repair "b" collides with repair "a": both start at ${at}`;
    expect(warnings).toEqual(at ? [expect.stringContaining(warning)] : []);
  });

  test("a backup and a repair do not collide, and a crowd gets one warning each", async () => {
    const both = cluster("  backups: [{ name: a, location: [s3:b] }]\n  repairs: [{ name: a }]") + WAIVER;
    expect((await checkJson(both)).warnings).toEqual([]);
    const crowd = repairs(...Array.from({ length: 1000 }, (_, index) => `name: r${index}, cron: '@daily'`));
    expect((await checkJson(crowd)).warnings).toHaveLength(999);
  });

  test.for([
    [["interval: 10d"], []],
    [["interval: 241h"], ["10d1h"]],
    [["cron: '@monthly'"], ["31d"]],
    [["cron: '0 0 1,11,21 * *'"], ["11d"]],
    [["cron: '0-59 0-59 * * 1-11 *'"], ["31d1s"]],
    [["cron: '0 0 1,15 * *'", "cron: '0 0 8,22 * *'"], []],
    [["cron: '0 1 1 * *', keyspace: [a]", "cron: '@weekly', keyspace: ['*']"], []],
    [["cron: '0 1 1 * *'", "cron: '@weekly', keyspace: [a]"], ["31d"]],
    [["startDate: now+30d"], []],
  ])("of the gap between repairs %j", async ([tasks, gaps]) => {
    const { warnings } = await checkJson(repairs(...tasks.map((fields, index) => `name: r${index}, ${fields}`)));
    expect(warnings.map((warning) => /up to (\S+) .*gc_grace_seconds/.exec(warning)?.[1])).toEqual(gaps);
  });
});

describe("policies", () => {
  test("one in another file shapes the request and the runs", async () => {
    const { code, results, warnings } = await checkJson({ p: fixture("policy"), c: fixture("cluster") });
    expect({ code, warnings }).toEqual({ code: 0, warnings: [] });
    const [nightly, offsite] = results;
    expect(nightly.nextRuns[0]).toBe("2027-01-16T03:00:00Z");
    expect(nightly.request.schedule.window).toEqual(["4:00", "22:00"]);
    expect(nightly.request.properties.retention_days).toBe(30);
    expect(nightly.request.properties).not.toHaveProperty("retention");
    expect(offsite).toMatchObject({ nextRuns: [], request: { enabled: false } });
  });

  test("a window holds back a task that would run at once", async () => {
    const p = policy("  repairs: [{ name: r, window: [22:00, 6:00] }]");
    const { results } = await checkJson({ c: repairsAlone("name: r"), p });
    expect(results[0].nextRuns).toEqual(["2027-01-15T22:00:00Z"]);
  });

  test("errors point into the policy", async () => {
    const p = policy("  suspend: 'true'\n  repairs:\n    - name: r\n      maxAge: 1w\n    - name: other");
    const { code, results } = await checkJson({ c: repairsAlone("name: r"), p });
    expect(code).toBe(1);
    expect(results).toMatchObject([
      { file: "c", name: "r", error: expect.stringMatching(/^p:8: ScyllaTaskPolicy maxAge "1w"/), request: null },
      { file: "p", name: "other", error: 'p:9: the ScyllaCluster has no repair "other" in spec.repairs' },
      { file: "p", name: null, error: expect.stringMatching(/^p:5: ScyllaTaskPolicy suspend "true"/) },
    ]);
  });

  test("one without its cluster is reported, and its values are still judged", async () => {
    const p = policy("  suspended: true\n  backups: [{ name: b, maxage: 1d, retentionDays: -1 }]", "other");
    const { results, warnings } = await checkJson({ c: cluster("") + WAIVER, p });
    expect(results).toMatchObject([
      { name: null, error: expect.stringContaining("did you mean suspend?") },
      { name: "b", error: expect.stringMatching(/did you mean maxAge\?.*retentionDays -1/) },
    ]);
    expect(warnings).toEqual([expect.stringContaining("p:3: warning: ScyllaTaskPolicy default/other has no Scylla")]);
  });

  test("where names repeat, a cluster takes the policy in its own file", async () => {
    const file = (suspend) => `${repairsAlone("name: r")}---\n${policy(`  suspend: ${suspend}`)}`;
    const { results } = await checkJson({ staging: file(true), prod: file(false) });
    expect(results.map(({ request }) => request.enabled)).toEqual([false, true]);
  });
});
