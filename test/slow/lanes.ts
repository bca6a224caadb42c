import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { startApiProxy } from "../../dev/soak/api-proxy.ts";
import { ownRedis } from "../support/faults.ts";
import { ALL_TABLES, objectsOf } from "../support/recovery.ts";
import { NIGHTLY, openSite } from "../support/stack.ts";

// One service works on many lanes at once, each with a source, a target and an object of its own. A fault strikes the
// first lane at its first write, the second at its second, and so on. So one kill falls between each two steps.

const PATIENCE_MS = 150_000;
const POLL_MS = 150;

async function startManagerProxy(manager, gate) {
  const agent = new http.Agent({ keepAlive: true });
  const server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { method, headers, url: path } = request;
    const upstream = http.request({ host: "127.0.0.1", port: manager.port, method, path, headers, agent });
    upstream.on("response", async (reply) => {
      reply.on("error", () => response.destroy());
      if (await gate(request)) reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      else response.destroy();
    });
    request.pipe(upstream.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/api/v1`,
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}

/** The objects of a kind by name, from one list that all lanes share. */
function sharedList(objects) {
  let next;
  return () => {
    next ??= sleep(POLL_MS).then(async () => {
      next = undefined;
      return new Map((await objects.read("")).items.map((item) => [item.metadata.name, item]));
    });
    return next;
  };
}

class Lane {
  /** The service's writes to Manager and to the object's status, since `arm()`. */
  writes = [];
  isArmed = false;
  isStruck = false;

  constructor(track, number, strikeAt, strike) {
    Object.assign(this, { track, strikeAt, strike, manager: track.manager, expect: track.expect });
    [this.name, this.source, this.target] = ["job", "source", "target"].map((role) => `${role}-${number}`);
    this.backup = { ...NIGHTLY, retention: 1, location: [`s3:vault-${number}`] };
    this.spec = { cluster: this.target, from: { cluster: this.source } };
    this.key = track.key(this.target);
  }

  async open() {
    const { track, manager } = this;
    manager.emptyDatabase(this.key);
    await Promise.all([track.create({ name: this.source, backups: [this.backup] }), this.createTarget()]);
    await this.until(() => this.expect([this.retention(), Boolean(manager.cluster(this.key))]).toEqual([1, true]));
    await this.night();
    [this.tag] = this.tags();
    return this;
  }

  createTarget = () => this.track.create({ name: this.target });
  night = () => this.manager.runScheduled(this.track.key(this.source));
  tags = () => this.manager.snapshots(this.track.key(this.source)).map(({ tag }) => tag);
  retention = () => this.track.task("nightly", this.source)?.properties.retention;
  restoreTasks = () => this.track.tasks(this.target).filter(({ type }) => type === "restore");
  suspension = () => this.track.sctool("GET", `/cluster/${this.manager.cluster(this.key).id}/suspended/details`);

  arm() {
    this.isArmed = true;
  }

  /**
   * A strike after which the object gets no further until `thaw()`. A turn that waited for the API server would keep
   * other lanes from their own, so there the reply is lost, and so is each read of the object.
   */
  freeze(isToKubernetes) {
    this.isCutOff = isToKubernetes;
    const thawed = new Promise((resolve) => {
      this.thaw = () => {
        this.isCutOff = false;
        resolve(true);
      };
    });
    return !isToKubernetes && thawed;
  }

  /** Whether the write's reply gets through. */
  async pass({ method, url }, isToKubernetes) {
    if (method === "GET") return !(isToKubernetes && this.isCutOff);
    // With retention 1, a run of the source's takes the snapshot unless it is pinned.
    const tasks = this.restoreTasks();
    const isLoaded = tasks.some(({ properties, last_success }) => properties.restore_tables && last_success);
    if (!isLoaded && tasks.some(({ status }) => status !== "NEW")) await this.night();
    if (!this.isArmed || this.writes.push(`${method} ${url}`) !== this.strikeAt) return true;
    this.isStruck = true;
    return this.strike(this, isToKubernetes);
  }

  async until(check) {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
      try {
        return await check();
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }

  /** Waits for the present spec to have a status that `fits`, or an end, and returns that. */
  reaches(fits = () => false, kind = "restores") {
    return this.until(async () => {
      const { status, metadata } = (await this.track.lists[kind]()).get(this.name);
      const isThere = fits(status ?? {}) || ["Succeeded", "Failed", "Checked"].includes(status?.phase);
      if (isThere && status.observedGeneration === metadata.generation) return status;
      throw new Error(`it stays at ${status?.phase}: ${status?.message}`);
    });
  }

  async ends(expected, kind) {
    const status = await this.reaches(undefined, kind);
    this.expect(status, status.message).toMatchObject(expected);
    return status;
  }

  /** Nothing here prompts a sync, and the service does not sweep. */
  isReleased() {
    return this.until(async () => {
      this.expect(this.restoreTasks().filter(({ enabled }) => enabled)).toEqual([]);
      this.expect(await this.suspension()).toEqual({});
    });
  }

  async isRestored() {
    const { expect, manager, key } = this;
    await this.ends({ phase: "Succeeded", snapshotTag: this.tag });
    expect(await this.suspension()).toEqual({});
    const loads = manager.loads(key).map(({ table, snapshotTag, intoData }) => [table, snapshotTag, intoData]);
    expect(loads.sort()).toEqual(ALL_TABLES.map((table) => [table, this.tag, false]));
    expect(manager.schemaLoads(key)).toHaveLength(1);
    expect(manager.database(key)).toEqual(manager.database(this.track.key(this.source)));
    expect(this.restoreTasks().map(({ enabled, success_count }) => !enabled && success_count)).toEqual([1, 1]);
    await this.until(() => expect(this.retention()).toBe(1));
  }
}

/** A site with a Redis of its own, whose service reaches Manager and the API server through gates. */
export async function openTrack(stack, context, { replicas = 1, simulator } = {}) {
  const [site, redis] = await Promise.all([openSite(stack, context, simulator), ownRedis(context)]);
  const { manager, kube } = site;
  const { expect } = context;
  const lanes = [];
  const laneOf = (name = "") => lanes[/-(\d+)$/.exec(name)?.[1]];
  const clusterIn = (url) => manager.cluster(/\/cluster\/([^/]+)\//.exec(url)?.[1] ?? "")?.name;
  const objectIn = (url) => /\/(job-\d+)/.exec(url)?.[1];
  const [toManager, toKube] = await Promise.all([
    startManagerProxy(manager, (request) => laneOf(clusterIn(request.url))?.pass(request, false) ?? true),
    startApiProxy(kube, (request) => laneOf(objectIn(request.url))?.pass(request, true) ?? true),
  ]);
  for (const proxy of [toManager, toKube]) context.onTestFinished(proxy.close);
  const env = {
    MANAGER_URL: toManager.url,
    REDIS_URL: redis.url,
    // Frozen syncs keep their slots, and a busy machine lowers the limit to an eighth of this.
    CONCURRENCY: "1024",
    KUBECONFIG: await kube.writeKubeconfig({ server: toKube.url }),
  };
  const [restores, backups] = ["ScyllaRestore", "ScyllaBackup"].map((kind) => objectsOf(site, kind, expect));

  const track = Object.assign(site, {
    ...{ expect, redis, restores, backups },
    lists: { restores: sharedList(restores), backups: sharedList(backups) },
    startReplica: () => site.start(env),

    openLane(strikeAt, strike) {
      lanes.push(new Lane(track, lanes.length, strikeAt, strike));
      return lanes.at(-1).open();
    },

    /**
     * Plays each story once to count its writes, and then once for each of them. `strike` is called when that write has
     * been acted on, and says whether its reply arrives. `meanwhile` is called when every lane is struck or done,
     * with a function that thaws them.
     */
    async strikeEachWrite(stories, strike, meanwhile = () => {}) {
      const play = async (story, lane) => {
        try {
          await story(lane);
        } catch (error) {
          error.message = `${story.name}, ${lane.name}, struck at ${lane.writes[lane.strikeAt - 1]}: ${error.message}`;
          throw error;
        } finally {
          lane.isDone = true;
        }
      };
      const lanesFor = async (story) => {
        const calm = await track.openLane();
        await play(story, calm);
        return Promise.all(calm.writes.map(async (_, at) => [story, await track.openLane(at + 1, strike)]));
      };
      const games = (await Promise.all(stories.map(lanesFor))).flat();
      const played = Promise.allSettled(games.map(([story, lane]) => play(story, lane)));
      while (!games.every(([, lane]) => lane.isStruck || lane.isDone)) await sleep(POLL_MS);
      const struck = games.filter(([, lane]) => lane.isStruck).length;
      await meanwhile(() => lanes.forEach((lane) => void lane.thaw?.()));

      expect((await played).flatMap(({ reason }) => reason?.message ?? [])).toEqual([]);
      // The number of status writes varies a little with timing, so the last lanes may end before their turn.
      expect(struck).toBeGreaterThan(0.7 * games.length);
      for (const { output } of site.services) expect(output()).not.toMatch(/"level":"(error|fatal)"|^\s+at /m);
      await context.annotate(`${struck} of ${games.length} lanes were struck`);
    },
  });
  await Promise.all(Array.from({ length: replicas }, track.startReplica));
  return track;
}
