import { expect, test } from "vitest";
import { ID, withRestores } from "./fixture.ts";

test("a schema and then its tables make an empty database like its source", async () => {
  const { simulator, addRestore, tag } = await withRestores();
  expect(simulator.database("ns/new")).toEqual({ keyspaces: [], tables: {}, views: [] });
  const schema = await addRestore({ restore_schema: true });
  expect(simulator.database("ns/new").tables["ks2.t1"]).toEqual({ size: 0, tombstone_gc: "repair" });
  const tables = await addRestore();
  expect(simulator.database("ns/new")).toEqual(simulator.database("ns/db"));

  const from = { cluster: "ns/new", snapshotTag: tag, sourceClusterId: ID };
  expect(simulator.schemaLoads()).toEqual([{ ...from, taskId: schema.id, runId: (await schema.latest()).run.id }]);
  const runId = (await tables.latest()).run.id;
  expect(simulator.loads("ns/new")).toEqual(
    ["ks1.t1", "ks1.t2", "ks2.t1", "ks2.t2"].map((table) => ({
      ...from,
      table,
      taskId: tables.id,
      runId,
      intoData: false,
    })),
  );
  expect(simulator.loads("ns/db")).toEqual([]);
});
