import { type Request, Router } from "express";
import { NotFound } from "../controllers/cluster/request-errors.ts";
import type { SchemaStatement } from "../manager/snapshot-wire.ts";
import { keyOf, parseKey } from "../resources/names.ts";
import { breathing, mapPiecewise } from "../shared/breathing.ts";
import { someOf } from "../shared/text.ts";
import type { KnownSnapshot } from "../snapshots/describe.ts";
import { findSource, locate } from "../snapshots/holdings.ts";
import { Impossible } from "../snapshots/setbacks.ts";
import { userTables } from "../snapshots/tables.ts";
import { bucketsOf } from "../tasks/model.ts";
import { isUuid } from "../tasks/plan/registration.ts";
import { tableFilter } from "../values/globs.ts";
import { parseGlobs, parseLocations } from "../values/lists.ts";
import { parseTime } from "../values/start-date.ts";
import { timeOfTag } from "../values/tag.ts";
import { ValueError } from "../values/value-error.ts";
import { isAtLeast } from "../values/version.ts";
import type { Auth } from "./auth.ts";
import { HttpError } from "./http-error.ts";
import { flagParameter, parsedParameter, textParameter } from "./parameters.ts";
import type { SchemaView, SnapshotList } from "./recovery-shapes.ts";
import type { Service } from "./service.ts";
import { listSnapshots, snapshotView } from "./snapshot-list.ts";
import { admitter, CLUSTER } from "./started.ts";
import { Turns } from "./turns.ts";

const MOST_BUCKETS = 10;
const LONGEST_PATTERN = 256;

export function snapshotRoutes(service: Service, auth: Auth): Router {
  const router = Router();
  const admit = admitter(service, auth);
  const listers = new Turns(4, "listings for one user");

  const list = async (request: Request) => {
    const { name, user, uses, fleet } = await admit(request, "read");
    const buckets = parsedParameter(request, "location", readBuckets);
    // Any bucket that the nodes may read can be named.
    if (buckets) await auth.admit(request, "act", name);
    const before = parsedParameter(request, "before", parseTime) ?? Infinity;
    const isWanted = parsedParameter(request, "table", readTableFilter);
    parsedParameter(request, "tag", timeOfTag);
    const clusterId = parsedParameter(request, "clusterId", readClusterId);
    const from = parsedParameter(request, "from", (text) => readName(text, name.namespace));
    if (buckets ? from : clusterId) throw new HttpError(400, "clusterId goes with location, and from does not");
    if (from?.namespace === name.namespace) await auth.admit(request, "read", from);

    const manager = uses.newManagerClient();
    const target = await locate(uses, manager, await fleet.find(name));
    const source = from ? await findSource(uses, manager, target, from) : target;
    const query = {
      viaId: target.id,
      source,
      place: buckets && { buckets, clusterId },
      refresh: flagParameter(request, "refresh"),
    };
    return {
      uses,
      manager,
      target,
      before,
      isWanted,
      ...(await listers.take(user.username, () => listSnapshots(uses, manager, query))),
    };
  };

  router.get(`${CLUSTER}/snapshots`, async (request, response) => {
    const { snapshots, listedAt, warnings, before, isWanted } = await list(request);
    const backup = textParameter(request, "backup");
    const items = await breathing(
      mapPiecewise(snapshots, (snapshot) => {
        const matches = snapshot.takenAt < before && snapshot.backup === (backup ?? snapshot.backup);
        return matches && (!isWanted || snapshot.tables.some(isWanted)) ? snapshotView(snapshot) : [];
      }),
    );
    if (snapshots.length && items.flat().length === 0) warnings.push(describeMiss(snapshots));
    response.json({ items: items.flat(), listedAt, warnings } satisfies SnapshotList);
  });

  router.get(`${CLUSTER}/snapshots/:tag/schema`, async (request, response) => {
    const { uses, manager, target, snapshots, isWanted } = await list(request);
    const snapshot = snapshots.find(({ tag }) => tag === request.params.tag);
    if (!snapshot) throw new NotFound(`the listing of ${keyOf(target.cluster)} has no snapshot ${request.params.tag}`);
    const version = await uses.directory.version();
    if (isAtLeast(version, 3, 7, 0) === false)
      throw new Impossible(
        "OldManager",
        `Manager ${version} cannot read a schema from the bucket; that takes 3.7 or later`,
      );
    const schema = await manager.recovery.readSchema(target.id, snapshot.buckets[0] ?? "", snapshot);
    const statements = isWanted ? schema.filter((statement) => isAbout(statement, isWanted)) : schema;
    if (isWanted && statements.length === 0) throw new NotFound(`the schema of ${snapshot.tag} has no such table`);
    response.json({ tag: snapshot.tag, cql: statements.map(({ cql }) => `${cql}\n`).join("\n") } satisfies SchemaView);
  });

  return router;
}

/** A table, and the views and indexes on it. */
function isAbout({ type, keyspace, name, cql }: SchemaStatement, isWanted: (table: string) => boolean): boolean {
  const base = type === "table" ? `${keyspace}.${name}` : /\b(?:FROM|ON)\s+("?\w+"?\."?\w+"?)/.exec(cql)?.[1];
  return ["table", "view", "index"].includes(type) && isWanted(base?.replaceAll('"', "") ?? "");
}

function readTableFilter(text: string): (table: string) => boolean {
  if (text.length > LONGEST_PATTERN) throw new ValueError(`is too long; the limit is ${LONGEST_PATTERN} characters`);
  return tableFilter(parseGlobs([text]));
}

function readBuckets(text: string): string[] {
  const buckets = bucketsOf({ location: parseLocations([text]) });
  if (buckets.length > MOST_BUCKETS) throw new ValueError(`names too many buckets; the limit is ${MOST_BUCKETS}`);
  return buckets;
}

function readClusterId(text: string): string {
  if (!isUuid(text)) throw new ValueError("is not a cluster's id in Manager");
  return text.toLowerCase();
}

function readName(text: string, namespace: string) {
  const name = parseKey(text.includes("/") ? text : `${namespace}/${text}`);
  if (!name) throw new ValueError("is not a cluster's name; expected name or namespace/name");
  return name;
}

function describeMiss(snapshots: KnownSnapshot[]): string {
  const backups = [...new Set(snapshots.flatMap(({ backup }) => backup ?? []))];
  const tables = userTables(snapshots[0]?.tables ?? []);
  const hints = [
    backups.length && `they are of ${someOf(backups)}`,
    tables.length && `the newest holds ${someOf(tables)}`,
  ];
  return [`none of the ${snapshots.length} snapshots passes the filters`, ...hints].filter(Boolean).join("; ");
}
