import { NO_SCHEMA_FILE, readSchemaFile } from "../bucket-reader.ts";
import { failure, invalid, within } from "../errors.ts";
import { NIL_UUID, parseUuid } from "../go/scalars.ts";
import { bucketKey, parseLocation } from "../location.ts";
import type { Manager, Registration } from "../manager.ts";
import { liveNodes } from "../nodes.ts";
import { describeSchema } from "../statements.ts";
import { isTag } from "../tags.ts";

/** A database that demands a password has a role, whose row names no keyspace. */
const ROLE = { cql_stmt: "CREATE ROLE app WITH LOGIN = true AND SUPERUSER = false;", name: "app", type: "role" };

function idParameter(query: URLSearchParams, name: string): string | undefined {
  const id = within(`parse ${name}`, () => parseUuid(query.get(name) || NIL_UUID));
  return id === NIL_UUID ? undefined : id;
}

/** The answer to `GET /cluster/{c}/backups/schema`. */
export function backupSchema(manager: Manager, registration: Registration, query: URLSearchParams) {
  const { release, buckets } = manager.conditions;
  const [tag, locationText] = [query.get("snapshot_tag"), query.get("location")];
  if (!tag) throw invalid("no snapshot_tag specified");
  if (!isTag(tag)) throw invalid(`${tag} is not a snapshot tag`);
  if (!locationText) throw invalid("no location specified");
  const location = within("parse location", () => parseLocation(locationText, release));
  const filter = {
    tag,
    clusterId: idParameter(query, "query_cluster_id"),
    taskId: idParameter(query, "query_task_id"),
  };

  const snapshot = within("get schema", () => {
    const [node] = liveNodes(manager.connect(registration));
    if (buckets.state(location.bucket) === "denied") {
      throw failure(
        `get schema file path: list directory ${bucketKey(location)}/backup/schema/cluster on host ${node?.address}: ` +
          "giving up after 2 attempts: agent [HTTP 500] Forbidden: Forbidden\n\tstatus code: 403, request id: , host id: ",
      );
    }
    const found = readSchemaFile(buckets, location, filter);
    if (!found) throw failure(NO_SCHEMA_FILE);
    return found;
  });
  const rows = describeSchema(snapshot.contents).map(({ cql, keyspace, name, type }) => ({
    cql_stmt: `${cql};`,
    keyspace,
    name,
    type,
  }));
  return { schema: snapshot.source.password === undefined ? rows : [...rows, ROLE] };
}
