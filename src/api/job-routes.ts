import { promisify } from "node:util";
import { json, type Request, type Response, Router } from "express";
import { previewBackup } from "../controllers/backup/preview.ts";
import { Conflict, NotFound } from "../controllers/cluster/request-errors.ts";
import { abandonRestore } from "../controllers/restore/abandon.ts";
import { askedAttempt } from "../controllers/restore/phases.ts";
import { previewRestore } from "../controllers/restore/preview.ts";
import type { User } from "../kubernetes/access.ts";
import { KubernetesError } from "../kubernetes/api.ts";
import { jobsOf } from "../kubernetes/jobs.ts";
import type { Job, JobStatus } from "../resources/job.ts";
import { hasEnded } from "../resources/job.ts";
import type { Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf, parseKey } from "../resources/names.ts";
import { isMapping } from "../shared/json.ts";
import { formatTime } from "../shared/time.ts";
import { locate } from "../snapshots/holdings.ts";
import type { ReadSpec } from "../tasks/desired/job-specs.ts";
import { readBackupSpec, readRestoreSpec } from "../tasks/desired/job-specs.ts";
import { quote } from "../values/value-error.ts";
import type { Auth } from "./auth.ts";
import { forbidden, tokenOf } from "./auth.ts";
import { HttpError } from "./http-error.ts";
import { flagParameter } from "./parameters.ts";
import type { JobView, RestorePreview } from "./recovery-shapes.ts";
import type { Service } from "./service.ts";
import { admitter, CLUSTER } from "./started.ts";
import { Turns } from "./turns.ts";

const MOST_LISTED = 100;
const readBody = promisify(json({ type: () => true, limit: 2 ** 20 }));

const jobView = <Spec, Status extends JobStatus>(job: Job<Spec, Status>): JobView<Spec, Status> => ({
  namespace: job.namespace,
  name: job.name,
  createdAt: formatTime(job.createdAt),
  spec: job.spec,
  status: job.status,
  ended: hasEnded(job.status) && job.status.observedGeneration === job.generation,
});

export function jobRoutes(service: Service, auth: Auth): Router {
  const router = Router();
  const admit = admitter(service, auth);
  const checkers = new Turns(2, "dry runs for one user");
  const require = async (
    user: User,
    kind: Kind,
    verb: "create" | "patch" | "delete",
    { namespace, name }: ObjectName,
  ) => {
    if (!(await service.access.allowsKind(user, kind, { verb, namespace, name: verb === "create" ? undefined : name })))
      throw forbidden(user, `${verb} ${kind.kind}s in the namespace ${namespace}`);
  };

  const create = async <Spec, Status extends JobStatus>(
    request: Request,
    response: Response,
    plural: "backups" | "restores",
    read: (spec: unknown) => ReadSpec<Spec>,
    isDryRun: boolean,
  ) => {
    const { name: cluster, user, uses, fleet } = await admit(request, "read");
    const { kind } = uses.jobs[plural];
    await require(user, kind, "create", cluster);
    await readBody(request, response);
    const { name, asked } = readRequest(request.body ?? {}, cluster);
    const { spec, problems } = read(asked);
    if (problems) throw new HttpError(400, problems.map(({ message }) => message).join("; "));
    // Whoever posts means a cluster that is there. An object from Git may come before its cluster.
    const found = await fleet.findLive(cluster);
    const job = await uses.callers
      .create<Spec, Status>(tokenOf(request) ?? "", kind, name, asked as Spec, isDryRun)
      .catch(asRefusal(kind));
    return { job, spec, uses, user, cluster: found };
  };

  for (const plural of ["backups", "restores"] as const) {
    router.get(`${CLUSTER}/${plural}`, async (request, response) => {
      const { name, user, uses } = await admit(request, "read");
      const objects = uses.jobs[plural];
      const newest = jobsOf<Job<{ cluster: string }, JobStatus>>(objects, name).sort(
        (a, b) => b.createdAt - a.createdAt,
      );
      const mayCreate = await service.access.allowsKind(user, objects.kind, {
        verb: "create",
        namespace: name.namespace,
      });
      response.json({ items: newest.slice(0, MOST_LISTED).map(jobView), mayCreate });
    });

    router.get(`${CLUSTER}/${plural}/:job`, async (request, response) => {
      const { name, uses } = await admit(request, "read");
      response.json(jobView(await findJob<Job<{ cluster: string }, JobStatus>>(uses.jobs[plural], request, name)));
    });
  }

  router.post(`${CLUSTER}/backups`, async (request, response) => {
    const isDryRun = flagParameter(request, "dryRun");
    const { job, spec, uses, user, cluster } = await create(request, response, "backups", readBackupSpec, isDryRun);
    if (!isDryRun) return void response.status(201).json(jobView(job));
    const cause = await checkers.take(user.username, () => previewBackup(uses, cluster, spec));
    response.json(jobView({ ...job, status: { message: cause && `not checked with Manager: ${cause}` } }));
  });

  router.post(`${CLUSTER}/restores`, async (request, response) => {
    const isDryRun = flagParameter(request, "dryRun");
    const { job, spec, uses, user, cluster } = await create(request, response, "restores", readRestoreSpec, isDryRun);
    if (!isDryRun) return void response.status(201).json(jobView(job));
    const manager = uses.newManagerClient();
    const status = await checkers.take(user.username, async () =>
      previewRestore(uses, manager, await locate(uses, manager, cluster), spec, keyOf(job)),
    );
    const pinned = { ...job.spec, snapshot: status.snapshotTag, before: undefined };
    response.json({ namespace: job.namespace, name: job.name, spec: pinned, status } satisfies RestorePreview);
  });

  router.post(`${CLUSTER}/restores/:job/continue`, async (request, response) => {
    const { name, user, uses } = await admit(request, "read");
    const { restores } = uses.jobs;
    await require(user, restores.kind, "patch", jobName(request, name));
    const job = await findJob(restores, request, name);
    if (job.status.phase !== "Failed") throw new Conflict(`the ScyllaRestore ${keyOf(job)} has not failed`);
    if (job.status.reason === "Abandoned") throw new Conflict(`the ScyllaRestore ${keyOf(job)} was abandoned`);
    const attempt = Math.max(askedAttempt(job.spec), (job.status.attempt ?? 1) + 1);
    const patched = await uses.callers
      .patchSpec(tokenOf(request) ?? "", restores.kind, job, { attempt })
      .catch(asRefusal(restores.kind));
    response.status(202).json(jobView(patched));
  });

  router.post(`${CLUSTER}/restores/:job/abandon`, async (request, response) => {
    const { name, user, uses } = await admit(request, "act");
    const restore = jobName(request, name);
    await require(user, uses.jobs.restores.kind, "delete", restore);
    response.json(await abandonRestore(uses, name, restore, flagParameter(request, "dryRun")));
  });

  return router;
}

function jobName({ params }: Request, { namespace }: ObjectName): ObjectName {
  const name = parseKey(`${namespace}/${params.job}`);
  if (!name) throw new HttpError(404, "no object can have that name");
  return name;
}

async function findJob<Item extends Job<{ cluster: string }, JobStatus>>(
  objects: { kind: Kind; readLive(name: ObjectName): Promise<Item | undefined> },
  request: Request,
  cluster: ObjectName,
): Promise<Item> {
  const name = jobName(request, cluster);
  const job = await objects.readLive(name);
  if (job?.spec.cluster !== cluster.name)
    throw new NotFound(`there is no ${objects.kind.kind} ${keyOf(name)} for ${cluster.name}`);
  return job;
}

function readRequest(body: unknown, cluster: ObjectName): { name: ObjectName; asked: object } {
  const stamp = formatTime(Date.now()).replace(/\D/g, "").slice(0, 14);
  const {
    name = `${cluster.name}-${stamp.slice(0, 8)}-${stamp.slice(8)}`,
    spec = {},
    ...rest
  } = isMapping(body) ? body : { body };
  if (Object.keys(rest).length || !isMapping(spec))
    throw new HttpError(400, 'the body must be of the form { "name": "…", "spec": { … } }');
  if ((spec.cluster ?? cluster.name) !== cluster.name)
    throw new HttpError(400, "spec.cluster is not the cluster in the path; leave it out");
  const key = typeof name === "string" ? parseKey(`${cluster.namespace}/${name}`) : undefined;
  if (!key)
    throw new HttpError(
      400,
      `name ${quote(String(name))} is not valid; expected lower-case letters, digits, dashes and dots`,
    );
  return { name: key, asked: { cluster: cluster.name, ...spec } };
}

/** The API server's word on the caller's own request is passed on. */
const asRefusal =
  (kind: Kind) =>
  (error: unknown): never => {
    if (!(error instanceof KubernetesError) || error.status < 400 || error.status >= 500) throw error;
    if (error.status === 404)
      throw new Conflict(`the CRD of ${kind.kind} is not installed; apply the chart's crds folder`);
    throw new HttpError(error.status === 422 ? 400 : error.status, error.message);
  };
