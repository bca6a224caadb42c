import { CREDENTIALS, decodeCluster, maskedCredentials, wireCluster } from "../cluster.ts";
import { parseRequest, quote, wrap } from "../errors.ts";
import { parseBool } from "../go/scalars.ts";
import type { Manager, Registration } from "../manager.ts";
import { API_PREFIX, type ApiRequest, EMPTY, type Handlers, json, parameter } from "./reply.ts";

const rethrowAs = (context: string) => (error: unknown) => Promise.reject(wrap(context, error));

export function clustersHandlers(manager: Manager, request: ApiRequest): Handlers {
  const { release } = manager.conditions;
  return {
    GET: () =>
      json(
        manager.all().map(({ cluster, credentials }) => ({
          ...wireCluster(cluster, release),
          ...maskedCredentials(credentials, release),
        })),
      ),
    POST: async () => {
      const sent = parseRequest(() => decodeCluster(request.body, release));
      const id = await manager.putCluster(sent).catch(rethrowAs("create cluster"));
      return { status: 201, location: `${API_PREFIX}/cluster/${id}` };
    },
  };
}

export function clusterHandlers(manager: Manager, request: ApiRequest, registration: Registration): Handlers {
  const { release } = manager.conditions;
  const { id } = registration.cluster;
  return {
    GET: () => json(wireCluster(registration.cluster, release)),
    PUT: async () => {
      const sent = parseRequest(() => decodeCluster(request.body, release));
      sent.cluster.id = id;
      await manager.putCluster(sent).catch(rethrowAs(`update cluster ${quote(id)}`));
      const echo = { ...wireCluster(sent.cluster, release), ...sent.credentials };
      return json({ ...echo, without_repair: sent.withoutRepair || undefined });
    },
    DELETE: () => {
      // A parameter that is false, or that this release does not know, leaves a plain deletion of the cluster.
      const keys = Object.entries(CREDENTIALS)
        .filter(([name]) => name !== "alternator_creds" || release.alternatorCredentials)
        .flatMap(([name, pair]) => (parameter(request, name, parseBool) ? pair : []));
      if (keys.length === 0) manager.deleteCluster(registration);
      for (const key of keys) delete registration.credentials[key];
      return EMPTY;
    },
  };
}
