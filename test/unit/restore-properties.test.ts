import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { tableFilter as managersFilter } from "../../dev/manager/filters.ts";
import { tagAt } from "../../dev/manager/tags.ts";
import { latestCandidates, requireFit } from "../../src/controllers/restore/choice.ts";
import { digestOf, isAtRest, nextMove, progressStatus, stepOf } from "../../src/controllers/restore/phases.ts";
import { Impossible } from "../../src/snapshots/setbacks.ts";
import { LABEL } from "../../src/tasks/labels.ts";
import { expectedNodes, layoutAt, layoutOf, readLayouts, writeLayouts } from "../../src/tasks/layouts.ts";
import { addPin, isPinned, pinnersOf, stripPin, withPins } from "../../src/tasks/plan/pins.ts";
import { retentionOf } from "../../src/tasks/plan/retention.ts";
import { attemptLabel, restoreLabels, restoreRecords } from "../../src/tasks/restores.ts";
import { tableFilter } from "../../src/values/globs.ts";
import { parseGlobs } from "../../src/values/lists.ts";
import { HOUR, heldTask, holds, NOW } from "./plan-support.ts";

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const upTo = (max, min = 0) => fc.integer({ min, max });
const many = (arbitrary, length) => fc.array(arbitrary, { minLength: length, maxLength: length });

describe("a restore's next move", () => {
  const ORIGIN = { key: "prod/copy", digest: "d", target: { uid: "u", hosts: ["h"] }, source: { id: "s" } };
  const stepState = fc.record({
    status: fc.constantFrom("NEW", "RUNNING", "STOPPING", "STOPPED", "ERROR", "ABORTED", "DONE"),
    enabled: fc.boolean(),
    number: upTo(3, 1),
    isOfThisAttempt: fc.boolean(),
  });
  const taskOf = (step, { status, enabled, number, isOfThisAttempt }) => {
    const attempt = attemptLabel({ number, since: NOW, afterRun: isOfThisAttempt ? "" : "run", suspends: true });
    return heldTask({
      ...{ id: step, type: "restore", enabled, properties: { [`restore_${step}`]: true } },
      labels: { ...restoreLabels(ORIGIN), [LABEL.attempt]: attempt },
      runs: { status, lastSuccess: status === "DONE" ? NOW : undefined },
    });
  };
  const situation = fc
    .record({ schema: maybe(stepState), tables: maybe(stepState), attempt: upTo(3, 1), dryRun: fc.boolean() })
    .map(({ attempt, dryRun, ...steps }) => {
      const spec = { dryRun, into: steps.tables && !steps.schema ? "ExistingTables" : "EmptyCluster" };
      const [record] = restoreRecords(
        Object.entries(steps).flatMap(([step, state]) => (state ? taskOf(step, state) : [])),
      );
      const step = stepOf(spec, record);
      const run = steps[step] && { id: "run", status: steps[step].status };
      return { ...steps, spec, attempt, record, step, state: steps[step], move: nextMove(spec, attempt, record, run) };
    });
  const always = (check) => holds(many(situation, 20), (situations) => situations.forEach(check));

  test("is success when the tables are loaded, and only then", () =>
    always(({ tables, move }) => expect(move === "succeed").toBe(tables?.status === "DONE")));

  test("never repeats a schema that was made, or loads tables before it", () =>
    always(({ schema, tables, step }) => expect(step).toBe(tables || schema?.status === "DONE" ? "tables" : "schema")));

  test("starts no second run in one attempt", () =>
    always(({ state, move }) => {
      if (state?.enabled && state.isOfThisAttempt && state.status !== "NEW") expect(move).not.toBe("launch");
    }));

  test("goes on after a stop only for a raised attempt, and never for a dry run", () =>
    always(({ record, attempt, spec, move }) => {
      if (move !== "launch" || !record?.hasBegun) return;
      expect(spec.dryRun).toBe(false);
      expect(record.isActive || attempt > record.attempt.number).toBe(true);
    }));

  test("no edit but a raised attempt wakes one that failed after it had begun", () =>
    holds(
      maybe(upTo(4)),
      upTo(4, 1),
      fc.boolean(),
      fc.constantFrom("InvalidSpec", "RunFailed"),
      (asked, attempt, dryRun, reason) => {
        const status = { phase: "Failed", reason, attempt, startedAt: "then", observedGeneration: 1 };
        expect(isAtRest({ spec: { attempt: asked, dryRun }, status, generation: 2 })).toBe(!(asked > attempt));
      },
    ));

  test("the digest changes with what is loaded, and not with its pace or a default that is spelt out", () => {
    const alike = [
      {},
      { snapshot: "latest" },
      { into: "EmptyCluster", merge: false },
      { attempt: 2, parallel: 1, dryRun: true },
    ];
    const others = [
      ...["namespace", "cluster", "backup", "location", "clusterId"].map((field) => ({ from: { [field]: "x" } })),
      ...["snapshot", "before", "keyspace"].map((field) => ({ [field]: "x" })),
      ...[{ into: "ExistingTables" }, { merge: true }, { dcMapping: { a: "b" } }],
    ];
    expect(new Set(alike.map(digestOf)).size).toBe(1);
    expect(new Set([{}, ...others].map(digestOf)).size).toBe(others.length + 1);
  });

  test("progress stays under 100 while a run goes on", () =>
    holds(fc.constantFrom("schema", "tables"), maybe(upTo(100)), (step, percent) => {
      expect(progressStatus(step, { percent, stage: "REPAIR" }).percent).toBeLessThan(100);
    }));
});

describe("the choice of a snapshot", () => {
  const TABLES = ["ks1.a", "ks1.b", "ks2.a"];
  const rarely = fc.constantFrom(false, false, false, false, true);
  const snapshots = fc
    .array(
      fc.record({
        ...{ isBroken: rarely, isHalfRestored: rarely, lacksNode: rarely, lacksSchema: rarely, isOfEarlier: rarely },
        own: fc.subarray(TABLES),
        backup: fc.constantFrom("nightly", "weekly"),
      }),
      { maxLength: 6 },
    )
    .map((list) =>
      list.map((item, age) => ({
        ...item,
        ...{ takenAt: NOW - age * HOUR, tag: tagAt(NOW - age * HOUR), clusterId: "source" },
        ...{ nodes: item.lacksNode ? 2 : 3, expectedNodes: 3 },
        ...{ database: String(item.isOfEarlier), isOfPresentDatabase: !item.isOfEarlier },
        tables: [...item.own, "system_traces.events", ...(item.lacksSchema ? [] : ["system_schema.tables"])],
      })),
    );
  const specs = fc.record({
    into: fc.constantFrom("EmptyCluster", "ExistingTables"),
    keyspace: maybe(fc.subarray(["ks1", "ks2.a"], { minLength: 1 })),
    before: maybe(upTo(4).map((age) => new Date(NOW - age * HOUR).toISOString())),
    from: fc.record({ backup: maybe(fc.constant("nightly")) }),
    allowIncomplete: fc.boolean(),
  });
  const holdsAsked = ({ own, lacksSchema }, { keyspace = [""], into }) =>
    keyspace.every((glob) => own.some((table) => table.startsWith(glob))) && !(lacksSchema && into === "EmptyCluster");
  const cases = many(fc.tuple(snapshots, specs, fc.constantFrom("source", "other")), 10);

  test("latest is among the sound ones that were asked for, and is never guessed between two databases", () =>
    holds(cases, (all) => {
      for (const [known, spec, targetId] of all) {
        const isOfTarget = ({ isOfEarlier }) => spec.into === "EmptyCluster" && targetId === "source" && !isOfEarlier;
        const possible = known.filter((snapshot) => snapshot.own.length && !isOfTarget(snapshot));
        const choose = () => latestCandidates(known, spec, targetId);
        const isUnclear = !spec.before && new Set(possible.map(({ database }) => database)).size > 1;
        const isSound = ({ isBroken, isHalfRestored, lacksNode }) => !isBroken && !isHalfRestored && !lacksNode;
        const isAsked = ({ backup, takenAt }) =>
          backup === (spec.from.backup ?? backup) && !(takenAt >= Date.parse(spec.before));
        if (isUnclear) expect(choose).toThrow("more than one database");
        else
          expect(choose()).toEqual(
            possible
              .filter(isSound)
              .filter(isAsked)
              .filter((item) => holdsAsked(item, spec)),
          );
      }
    }));

  test("one that is named gives just the user tables that were asked for, or is refused", () =>
    holds(snapshots, specs, (known, spec) => {
      for (const snapshot of known) {
        const isFit = holdsAsked(snapshot, spec) && !snapshot.isBroken && (!snapshot.lacksNode || spec.allowIncomplete);
        const asked = snapshot.own.filter((table) => (spec.keyspace ?? [""]).some((glob) => table.startsWith(glob)));
        if (isFit) expect(requireFit(snapshot, spec)).toEqual(asked);
        else expect(() => requireFit(snapshot, spec)).toThrow(Impossible);
      }
    }));
});

describe("patterns of tables", () => {
  const WORDS = ["a", "b", "ab", "ba", "aa", "a_b", "aab", "c"];
  const NAMES = WORDS.flatMap((keyspace) => WORDS.map((table) => `${keyspace}.${table}`));
  const { word } = fc.letrec((tie) => ({
    part: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom("a", "b", "_", "*", "*", "**", "?", "[ab]", "[!a]", "[a-c]", "[!b-c]"),
      fc.array(tie("word"), { minLength: 1, maxLength: 3 }).map((words) => `{${words}}`),
    ),
    word: fc.array(tie("part"), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("")),
  }));
  const glob = fc.tuple(fc.constantFrom("", "", "!", "!!"), word, maybe(word));
  const spelt = ([sign, keyspace, table]) => `${sign}${keyspace}${table ? `.${table}` : ""}`;

  test("select what Manager's do", () =>
    holds(word, fc.array(glob, { maxLength: 3 }), (first, more) => {
      const globs = parseGlobs([first, ...more.map(spelt)]);
      expect(NAMES.filter(tableFilter(globs))).toEqual(managersFilter(globs)(NAMES));
    }));

  // Going back after each wrong guess would take longer than any time limit.
  test.for(["*a".repeat(40), "{*a,a*}".repeat(30), "{a,a}".repeat(45)])("stay cheap: %s", (start) => {
    const name = "a".repeat(45);
    const selects = tableFilter([`${start}*b`]);
    expect([selects(`${name}.t`), selects(`${name}b.t`)]).toEqual([false, true]);
  });
});

describe("layouts", () => {
  const dc = fc.constantFrom("dc1", "dc2", "us east", "a=b", "a,b", "100%");
  const node = fc.record({ dc, version: fc.constantFrom("6.2.3", "2025.1.0", "2025.10.1", "") });
  const sightings = fc.array(fc.array(node, { maxLength: 4 }), { maxLength: 14, size: "max" });
  const recordOf = (seen) =>
    seen.reduce((record, nodes, hour) => writeLayouts(readLayouts(record), nodes, NOW + hour * HOUR), undefined);

  test("give the nodes as they were last seen, or nothing where that is too long ago", () =>
    holds(sightings, (seen) => {
      const layouts = readLayouts(recordOf(seen));
      expect(layouts.length).toBeLessThanOrEqual(10);
      for (const hour of seen.keys()) {
        const layout = layoutAt(layouts, NOW + hour * HOUR);
        const nodes = seen.slice(0, hour + 1).findLast(({ length }) => length);
        if (layout) expect(layout).toEqual(layoutOf(nodes, layout.since));
        else expect(!nodes || (layouts.length === 10 && hour < seen.length - 1)).toBe(true);
      }
    }));

  test("are not written again for the same nodes, or when two copies are read as one", () =>
    holds(sightings, (seen) => {
      const record = recordOf(seen);
      const nodes = seen.findLast(({ length }) => length)?.toReversed();
      expect(writeLayouts(readLayouts(record, record), nodes, NOW + 99 * HOUR)).toBe(record);
    }));

  test("call a snapshot short only if it has fewer nodes than the cluster had both before and after it", () =>
    holds(upTo(5, 1), upTo(5, 1), upTo(5, 1), (before, after, nodes) => {
      const seen = [before, after].map((count) => Array(count).fill({ dc: "dc1", version: "6.2" }));
      const expected = expectedNodes({ takenAt: NOW + HOUR / 2, nodes }, undefined, readLayouts(recordOf(seen)));
      expect(nodes < expected).toBe(nodes < Math.min(before, after));
    }));
});

describe("a pin", () => {
  const limit = fc.oneof(upTo(50), fc.constant(null));
  const properties = fc.record(
    { retention: limit, retention_days: limit, dc: fc.constant(["a"]) },
    { requiredKeys: [] },
  );
  const pins = fc.array(fc.record({ targetId: fc.uuid() }), { maxLength: 3 });
  const pinned = (own, by) => heldTask({ properties: own, labels: withPins({ team: "dba" }, by) });

  test("keeps every snapshot in Manager, and gives the task back as it was", () =>
    holds(properties, pins, (own, by) => {
      const task = pinned(own, by);
      const sent = JSON.parse(JSON.stringify(addPin(task)));
      expect(retentionOf(sent.properties)).toEqual(by.length ? { count: Infinity, days: Infinity } : retentionOf(own));
      expect(pinnersOf(sent)).toEqual([...new Set(by.map(({ targetId }) => targetId))].sort());
      expect(Object.values(sent.labels).join("")).not.toContain(",");
      expect(stripPin(sent)).toEqual(task);
    }));

  test("is gone once someone has set a retention by hand, which then stands", () =>
    holds(properties, pins, fc.constantFrom("retention", "retention_days"), upTo(9, 1), (own, by, field, value) => {
      const sent = addPin(pinned(own, by));
      const edited = { ...sent.properties, [field]: value };
      const read = stripPin({ ...sent, properties: edited });
      expect([isPinned(read), read.labels, read.properties]).toEqual([false, { team: "dba" }, edited]);
    }));
});
