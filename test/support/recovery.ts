import { startScratchOperator } from "../../dev/stack/scratch-operator.ts";
import { NIGHTLY, openSite } from "./stack.ts";

export const ALL_TABLES = ["ks1.t1", "ks1.t2", "ks2.t1", "ks2.t2"];

/** The objects of one of our kinds, in a site's namespace. */
export function objectsOf(site, kind, expect, namespace = site.namespace) {
  const apiVersion = "scylla-task-sync.dev/v1alpha1";
  const path = (name = "") => `/apis/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`;
  const objects = {
    create: (name, spec) => site.send("POST", path(), { apiVersion, kind, metadata: { name }, spec }),
    edit: (name, spec) => site.send("PATCH", path(name), { spec }),
    remove: (name) => site.send("DELETE", path(name)),
    read: (name) => site.send("GET", path(name)),

    /** Waits until the status of the present spec matches, and returns it. */
    async shows(name, expected) {
      let status;
      const read = async () => {
        const object = await objects.read(name);
        status = object.status;
        return status?.observedGeneration === object.metadata.generation ? status : { behind: status };
      };
      await expect.poll(read).toMatchObject(typeof expected === "string" ? { phase: expected } : expected);
      return status;
    },
  };
  return objects;
}

/** A running service, the cluster `db` with a nightly backup that has run, and the empty cluster `new`. */
export async function openRecoverySite(stack, context, { backups = [NIGHTLY], nights = 1, simulator, env } = {}) {
  const site = await openSite(stack, context, simulator);
  const { manager } = site;
  manager.emptyDatabase(site.key("new"));
  await site.create({ backups });
  await site.create({ name: "new" });
  await site.start(typeof env === "function" ? env(site) : env);
  await Promise.all([site.inSync(), site.inSync("new")]);
  Object.assign(site, {
    backups: objectsOf(site, "ScyllaBackup", context.expect),
    restores: objectsOf(site, "ScyllaRestore", context.expect),
    tags: (name = "db") => manager.snapshots(site.key(name)).map(({ tag }) => tag),
    loaded: (name = "new") =>
      manager
        .loads(site.key(name))
        .map(({ table }) => table)
        .sort(),
    suspension: (name = "new") =>
      site.sctool("GET", `/cluster/${manager.cluster(site.key(name)).id}/suspended/details`),
    view: async (name = "db") => (await site.api("GET", `/v1/clusters/${site.key(name)}`)).body,
    async night(name = "db") {
      await manager.runScheduled(site.key(name));
      return site.tags(name).at(-1);
    },
  });
  for (let night = 0; night < nights; night++) await site.night();
  return site;
}

/** As above, with drills allowed in the site's namespace, and a stand-in that brings their clusters up. */
export async function openDrillSite(stack, context, env) {
  const site = await openRecoverySite(stack, context, {
    env: ({ namespace }) => ({ DRILL_NAMESPACES: namespace, ...env }),
  });
  const { namespace, manager } = site;
  const operator = startScratchOperator(site.kube, manager, namespace);
  context.onTestFinished(operator.close);
  const collections = {
    "/api/v1": ["persistentvolumeclaims"],
    "/apis/scylla.scylladb.com/v1": ["scyllaclusters"],
    "/apis/scylla-task-sync.dev/v1alpha1": ["scyllarestores", "scyllataskpolicies"],
  };
  const labelled = async (root, plural) => {
    const { items } = await site.send(
      "GET",
      `${root}/namespaces/${namespace}/${plural}?labelSelector=scylla-task-sync.dev/scratch`,
    );
    return items.map(({ metadata }) => `${plural}/${metadata.name}`);
  };
  return Object.assign(site, {
    operator,
    drills: objectsOf(site, "ScyllaRestoreDrill", context.expect),
    drillSpec: { from: { cluster: "db" }, template: { spec: (await site.read("new")).spec } },
    /** What is left of scratch clusters, in Kubernetes and in Manager. */
    async leftovers() {
      const lists = Object.entries(collections).flatMap(([root, plurals]) =>
        plurals.map((plural) => labelled(root, plural)),
      );
      return [
        ...(await Promise.all(lists)).flat(),
        ...manager.clusters().flatMap(({ name }) => (name.includes("/drill-") ? name : [])),
      ];
    },
  });
}
