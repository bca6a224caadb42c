import { baseOf, viewName, withoutViews, withTableChanged, withViews } from "../contents.ts";
import { failure } from "../errors.ts";
import { splitTable } from "../filters.ts";
import { allNodes } from "../nodes.ts";
import { loadTables } from "./load.ts";
import type { Unit } from "./plan.ts";
import { alter, RESTORE_STAGES, type Restore, type RestoreStage, type Steps, stagePause } from "./work.ts";

export const REFUSED_STATEMENT = "imitated refusal of the statement (potentially executed: false)";

/** Waits at the stage's gate. `cause` fails the run if a control says so, or the nodes are not all there. */
function* pass({ manager, registration }: Restore, stage: RestoreStage, cause: string): Steps {
  const fails = yield stagePause(stage);
  const { mode } = manager.nodesOf(registration);
  if (fails || mode === "unreachable" || mode === (stage === "REPAIR" ? "degraded" : "cqldown")) throw failure(cause);
}

function setTombstoneGc(restore: Restore, modeOf: (unit: Unit) => string): void {
  for (const unit of restore.work.units) {
    alter(restore, (contents) => withTableChanged(contents, unit.name, { tombstoneGc: modeOf(unit) }));
  }
}

const firstTable = ({ work }: Restore) => work.units[0]?.name ?? "";

const firstView = ({ work }: Restore) => work.views.map(viewName)[0] ?? "views";

const STAGES: Partial<Record<RestoreStage, (restore: Restore) => Steps>> = {
  *DROP_VIEWS(restore) {
    yield* pass(restore, "DROP_VIEWS", `drop ${firstView(restore)}: ${REFUSED_STATEMENT}`);
    alter(restore, (contents) => withoutViews(contents, restore.work.views));
  },
  *DISABLE_TGC(restore) {
    yield* pass(restore, "DISABLE_TGC", `disable ${firstTable(restore)} tombstone_gc: ${REFUSED_STATEMENT}`);
    setTombstoneGc(restore, () => "disabled");
  },
  DATA: loadTables,
  *REPAIR(restore) {
    const { work, target, manager } = restore;
    const { clock } = manager.conditions;
    const hosts = allNodes(target.nodes).map(({ address }) => address);
    const datacenters = Object.keys(target.nodes.datacenters);
    const tables = work.units.map(({ name }) => name);
    const repair = { datacenters, hosts, tables, host: "", intensity: 0, parallel: 0 };
    work.repair = { target: repair, startedAt: clock.now() };
    const { keyspace, table } = splitTable(firstTable(restore));
    const job = `master ${hosts[0]} keyspace ${keyspace} table ${table} command 1`;
    yield* pass(restore, "REPAIR", `see more errors in logs: ${job}: status FAILED`);
    work.repair = { ...work.repair, endedAt: clock.now() };
  },
  *ENABLE_TGC(restore) {
    yield* pass(restore, "ENABLE_TGC", `enable ${firstTable(restore)} tombstone_gc: ${REFUSED_STATEMENT}`);
    setTombstoneGc(restore, ({ tombstoneGc }) => tombstoneGc);
  },
  *RECREATE_VIEWS(restore) {
    const { work } = restore;
    alter(restore, (contents) => {
      const withBase = work.views.filter((view) => contents.tables.has(baseOf(view)));
      return withViews(contents, withBase);
    });
    work.viewStatus = "STARTED";
    yield* pass(restore, "RECREATE_VIEWS", `recreate ${firstView(restore)}: ${REFUSED_STATEMENT}`);
    work.viewStatus = "SUCCESS";
  },
};

/** Goes on from the stage reached. Nothing is rolled back if it stops or fails. */
export function* restoreTables(restore: Restore): Steps {
  const { work, manager } = restore;
  const stages = RESTORE_STAGES.slice(RESTORE_STAGES.indexOf(work.stage as RestoreStage)).filter(
    (stage) => manager.conditions.release.restoreHandlesViews || stage === "DATA",
  );
  for (const stage of stages) {
    work.stage = stage;
    yield* STAGES[stage]?.(restore) ?? [];
  }
}
