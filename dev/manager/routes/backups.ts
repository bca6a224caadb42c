import { deleteBackups } from "../backup/delete.ts";
import { listBackups, listFiles } from "../backup/list.ts";
import { backupSchema } from "../backup/schema.ts";
import type { Manager, Registration } from "../manager.ts";
import { type ApiRequest, EMPTY, type Handlers, json } from "./reply.ts";

/** `path` is what follows `/backups`. */
export function routeBackups(
  manager: Manager,
  { query }: ApiRequest,
  registration: Registration,
  path: string,
): Handlers | undefined {
  const { release } = manager.conditions;
  const remove = () => {
    deleteBackups(manager, registration, query);
    return EMPTY;
  };
  const clearNodes = () => {
    manager.connect(registration);
    return EMPTY;
  };
  switch (path) {
    case "":
      return { GET: () => json(listBackups(manager, registration, query)), DELETE: remove };
    case "files":
      return { GET: () => json(listFiles(manager, registration, query)) };
    case "schema":
      return release.schemaEndpoint ? { GET: () => json(backupSchema(manager, registration, query)) } : undefined;
    case "local_snapshots":
      return release.localSnapshots ? { DELETE: clearNodes } : undefined;
    default:
      return undefined;
  }
}
