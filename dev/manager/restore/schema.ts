import { type Contents, withoutKeyspaces } from "../contents.ts";
import { failure, quote } from "../errors.ts";
import { describeSchema, STRATEGY, type Statement } from "../statements.ts";
import { REFUSED_STATEMENT } from "./tables.ts";
import { alter, dataPause, loadOf, type Restore, type Steps } from "./work.ts";

/** Why ScyllaDB would refuse a statement of the schema `source`. */
function refusalOf({ manager, registration }: Restore, source: Contents, { type, keyspace }: Statement) {
  const nodes = manager.nodesOf(registration);
  const refused = (cause: string) => `${cause} (potentially executed: false)`;
  if (nodes.mode === "unreachable" || nodes.mode === "cqldown") return "gocql: no hosts available in the pool";
  const exists = nodes.contents.keyspaces.has(keyspace);
  if (type !== "keyspace") return exists ? undefined : refused(`Can't find a keyspace ${keyspace}`);
  if (exists) return refused(`Cannot add existing keyspace ${quote(keyspace)}`);
  const unknown = Object.keys(source.keyspaces.get(keyspace) ?? {}).find((dc) => !Object.hasOwn(nodes.datacenters, dc));
  return unknown && refused(`Unrecognized strategy option {${unknown}} passed to ${STRATEGY}`);
}

/** A failure drops the keyspaces that this run made. Manager's death does not. */
function* replay(restore: Restore, source: Contents): Steps {
  const statements = describeSchema(source);
  const created: string[] = [];
  if (statements.length === 0 && (yield dataPause(0, 0))) throw failure(REFUSED_STATEMENT);
  for (const [index, statement] of statements.entries()) {
    const { name, keyspace, type, cql, apply } = statement;
    const fails = yield dataPause(index, statements.length);
    const refusal = fails ? REFUSED_STATEMENT : refusalOf(restore, source, statement);
    if (refusal) {
      alter(restore, (contents) => withoutKeyspaces(contents, created));
      throw failure(`create ${name} (${keyspace}) with ${cql}: ${refusal}`);
    }
    alter(restore, apply);
    if (type === "keyspace") created.push(name);
  }
}

/** The way of older releases, in which nothing is checked. */
function* copySstables(restore: Restore, source: Contents): Steps {
  if (yield dataPause(0, 0)) throw failure("failed to restore sstables of system_schema. See logs for more info");
  for (const { apply } of describeSchema(source)) alter(restore, apply);
}

/** Every run makes the whole schema of the source, whichever tables the backup took. */
export function* restoreSchema(restore: Restore): Steps {
  const { work, target, manager, run } = restore;
  const { schemaOwner, sources } = target;
  work.stage = "DATA";
  for (const { contents, clusterId } of schemaOwner ? [schemaOwner] : sources.map(({ snapshot }) => snapshot)) {
    yield* (schemaOwner ? replay : copySstables)(restore, contents);
    manager.conditions.schemaLoads.push(loadOf(restore, clusterId));
  }
  const times = { startedAt: run.startedAt, endedAt: manager.conditions.clock.now() };
  for (const { name, size } of work.units) work.loaded.set(name, { table: name, bytes: size, host: "", ...times });
}
