import { promisify } from "node:util";
import { type Request, Router, raw } from "express";
import { releaseTasks } from "../controllers/cluster/release.ts";
import { Conflict, NotFound } from "../controllers/cluster/request-errors.ts";
import { unknownTask } from "../controllers/cluster/task-actions.ts";
import { startTask } from "../controllers/start-task.ts";
import type { User } from "../kubernetes/access.ts";
import type { Proposal } from "../manifests/proposal.ts";
import { LARGE_WEIGHT } from "../resources/limits.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { ClusterSpec } from "../resources/scylla-cluster.ts";
import { describeTask, SHOWN_TYPES, TASK_TYPES } from "../resources/task-types.ts";
import { weightOf } from "../tasks/desired/desired-tasks.ts";
import type { Run } from "../tasks/model.ts";
import { isRunning } from "../tasks/model.ts";
import { SUCCESSORS } from "../tasks/plan/handover.ts";
import { isUuid } from "../tasks/plan/registration.ts";
import { quote } from "../values/value-error.ts";
import type { Auth } from "./auth.ts";
import { clusterView, taskView } from "./cluster-view.ts";
import { previewDeletion } from "./deletion-view.ts";
import { viewHandover } from "./handover-view.ts";
import { choiceParameter, countParameter, flagParameter, taskName } from "./parameters.ts";
import type { PreviewUses } from "./preview.ts";
import { preview } from "./preview.ts";
import { MAX_BODY_BYTES, ProposalReader } from "./proposal-reader.ts";
import { findRuns, runProgressView, viewRuns } from "./runs.ts";
import type { Service } from "./service.ts";
import { TASK_ACTIONS } from "./shapes.ts";
import { admitter, CLUSTER } from "./started.ts";
import { Turns } from "./turns.ts";

const TASK = `${CLUSTER}/tasks/:type/:task`;

const DEFAULT_RUN_COUNT = 5;
const RUNS_PER_CLUSTER = 20_000;
const readBody = promisify(raw({ type: () => true, limit: MAX_BODY_BYTES }));

export function clusterRoutes(service: Service, auth: Auth): Router {
  const router = Router();
  const proposals = new ProposalReader();
  const proposers = new Turns(4, "plans for one user");
  const large = new Turns(1, "requests by one user about large clusters");
  const inTurnIfLarge = <Result>(user: User, specs: (ClusterSpec | undefined)[], work: () => Promise<Result>) =>
    specs.some((spec) => weightOf(spec) > LARGE_WEIGHT) ? large.take(user.username, work) : work();
  const admit = admitter(service, auth);

  router.get(CLUSTER, async (request, response) => {
    const { name, user, fleet } = await admit(request, "read");
    const asked = countParameter(request, "nextRuns", { min: 0, max: 500, default: DEFAULT_RUN_COUNT });
    const cluster = await fleet.find(name);
    await inTurnIfLarge(user, [cluster.spec], async () => {
      const [report, mayAct] = await Promise.all([
        fleet.reportOf(cluster),
        service.access.allows(user, { verb: "patch", ...name }),
      ]);
      const runCount = Math.min(asked, Math.floor(RUNS_PER_CLUSTER / report.tasks.length));
      response.json({ ...(await clusterView(cluster, report, Date.now(), runCount)), mayAct });
    });
  });

  router.post(`${CLUSTER}/resync`, async (request, response) => {
    const { name, fleet } = await admit(request, "act");
    const waits = flagParameter(request, "wait");
    const cluster = await fleet.findLive(name);
    if (waits) {
      response.json(await clusterView(cluster, await fleet.syncAndWait(cluster), Date.now(), DEFAULT_RUN_COUNT));
    } else {
      await fleet.resync(cluster);
      response.status(202).json({ queued: 1 });
    }
  });

  const plan = (user: User, uses: PreviewUses, name: ObjectName, proposal: Proposal = {}) =>
    inTurnIfLarge(user, [proposal.cluster, uses.clusters.watcher.items.get(keyOf(name))?.spec], () =>
      preview(uses, name, proposal),
    );

  router.get(`${CLUSTER}/plan`, async (request, response) => {
    const { name, user, uses } = await admit(request, "read");
    response.json(await plan(user, uses, name));
  });

  router.post(`${CLUSTER}/plan`, async (request, response) => {
    const { name, user, uses } = await admit(request, "read");
    await proposers.take(user.username, async () => {
      await readBody(request, response);
      response.json(await plan(user, uses, name, await proposals.read(request.body, name)));
    });
  });

  router.get(`${CLUSTER}/handover`, async (request, response) => {
    const { name, user, uses, fleet } = await admit(request, "read");
    const to = choiceParameter(request, "to", SUCCESSORS) ?? "service";
    const cluster = await fleet.findLive(name);
    response.json(await inTurnIfLarge(user, [cluster.spec], () => viewHandover(uses, cluster, to)));
  });

  router.post(`${CLUSTER}/handover`, async (request, response) => {
    const { name, uses } = await admit(request, "act");
    response.json({ released: await releaseTasks(uses, name) });
  });

  router.post(`${CLUSTER}/tasks/validation/:task/run`, async (request, response) => {
    const { name, uses, fleet } = await admit(request, "act");
    const cluster = await fleet.findLive(name);
    const manager = uses.newManagerClient();
    const asked = { type: "validation", name: String(request.params.task) } as const;
    const { at, task } = await findRuns(manager, { cluster, report: await fleet.reportOf(cluster) }, asked);
    if (!at || task.madeBy !== "policy") throw new Conflict(`${describeTask(task)} is not a ScyllaTaskPolicy's`);
    if (isRunning({ runs: { status: task.status ?? "" } }))
      throw new Conflict(`${describeTask(task)} is running already`);
    const runId = await startTask(manager, at[0], { ...at[1], name: task.name }, { continues: false });
    await uses.syncs.sync(keyOf(name));
    response.status(202).json({ ...taskView(task, Date.now(), DEFAULT_RUN_COUNT), runId });
  });

  for (const action of TASK_ACTIONS) {
    router.post(`${TASK}/${action}`, async (request, response) => {
      const { name, user, controller, fleet } = await admit(request, "act");
      const asked = taskName(request, TASK_TYPES);
      const { task, ...result } = await controller.act(await fleet.findLive(name), {
        ...asked,
        action,
        username: user.username,
      });
      if (!task) throw unknownTask(name, asked);
      response
        .status(action === "run" ? 202 : 200)
        .json({ ...taskView(task, Date.now(), DEFAULT_RUN_COUNT), ...result });
    });
  }

  router.delete(TASK, async (request, response) => {
    const { name, user, controller, uses, fleet } = await admit(request, "act");
    const isDryRun = flagParameter(request, "dryRun");
    const cluster = await fleet.findLive(name);
    const deletion = await previewDeletion(uses, cluster, taskName(request, TASK_TYPES));
    if (!isDryRun)
      await controller.act(cluster, {
        type: deletion.type,
        name: deletion.id,
        action: "delete",
        username: user.username,
      });
    response.json({ ...deletion, deleted: !isDryRun });
  });

  const admitToRuns = async (request: Request) => {
    const { name, uses, fleet } = await admit(request, "read");
    const [cluster, manager] = [await fleet.find(name), uses.newManagerClient()];
    const found = await findRuns(
      manager,
      { cluster, report: await fleet.reportOf(cluster) },
      taskName(request, SHOWN_TYPES),
    );
    return { ...found, manager, catchUp: (latest?: Run) => fleet.catchUp(name, found.task, latest) };
  };

  router.get(`${TASK}/runs`, async (request, response) => {
    const { at, manager, catchUp } = await admitToRuns(request);
    const limit = countParameter(request, "limit", { min: 1, max: 1000, default: 20 });
    const runs = at ? await manager.listRuns(...at, limit) : [];
    await catchUp(runs[0]);
    response.json({ items: at ? await viewRuns(manager, at, runs) : [] });
  });

  router.get(`${TASK}/runs/:run`, async (request, response) => {
    const { at, task, manager, catchUp } = await admitToRuns(request);
    const id = String(request.params.run);
    const run = at && isUuid(id) ? await manager.readRun(...at, id) : undefined;
    if (!run) throw new NotFound(`${describeTask(task)} has no run ${quote(id)}`);
    if (isRunning({ runs: { status: task.status ?? "" } })) await catchUp(run);
    response.json(runProgressView(run, task.type));
  });

  return router;
}
