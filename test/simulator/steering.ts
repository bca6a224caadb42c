import { expect } from "vitest";

// The recording's paths under `/_`, which steered its imitated ScyllaDB and S3, as controls of the simulator.

const KEYSPACES = { ks1: ["t1", "t2"], ks2: ["t1", "t2"], system_traces: ["events"] };
const twoDatacenters = (subnet) => ({ dc1: [`${subnet}.1`, `${subnet}.2`], dc2: [`${subnet}.3`, `${subnet}.4`] });
const DATACENTERS = {
  source: twoDatacenters("127.77.1"),
  target: twoDatacenters("127.77.2"),
  other: { dcx: ["127.77.3.1", "127.77.3.2"] },
};

/** In the order of a restore. Each has the fault that struck it, and what that fault matched. */
const STAGE_FAULTS = [
  ["DROP_VIEWS", /^cql \^DROP/],
  ["DISABLE_TGC", /^cql disabled/],
  ["DATA", /^(download|load|cql CREATE)/],
  ["REPAIR", /^repair/],
  ["ENABLE_TGC", /^cql ALTER/],
  ["RECREATE_VIEWS", /^view_build/],
] as const;

/** By operation and key. A file that is cut short is no damage that Manager could see. */
const BUCKET_DAMAGES = [
  [/^corrupt backup\/meta/, "unreadable-manifest"],
  [/^move backup\/meta.*\.tmp/, "temporary-manifest"],
  [/^(move|delete) backup\/meta/, "missing-manifest"],
  [/^(move|delete) .*Data\.db/, "missing-file"],
  [/^delete backup\/schema/, "missing-schema"],
  [/^put /, "orphaned-files"],
  [/^move \^aside/, undefined],
] as const;

export const instantOf = (tag) => Date.parse(tag.replace(/^sm_(....)(..)(..)(..)(..)(..)UTC$/, "$1-$2-$3T$4:$5:$6Z"));

function nodeMode({ down = [], cqlDown = [] }) {
  if (down.length > 0) return down.length === 1 ? "degraded" : "unreachable";
  return cqlDown.length > 0 ? "cqldown" : "up";
}

export class Steering {
  private readonly faults = new Map();
  private loadsSeen = 0;

  constructor(
    private readonly simulator,
    private readonly ids,
  ) {
    for (const [name, datacenters] of Object.entries(DATACENTERS)) {
      simulator.setTopology({ datacenters, keyspaces: KEYSPACES }, name);
    }
  }

  /** Only the source begins with a schema. */
  registered(name) {
    if (name !== "source") this.simulator.emptyDatabase(name);
  }

  follow(exchange) {
    const { method, path, body } = this.ids.translate(exchange.request);
    const [, kind, name] = path.split("/");
    if (kind === "_restart") this.simulator.restart();
    else if (kind === "_fault") this.setFault(name, body);
    else if (name === "requests") this.checkBucketRequests(exchange);
    else if (kind === "_bucket") this.editBucket(body);
    else if (method === "GET") this.checkDatabase(name, exchange);
    else this.editCluster(name, body);
  }

  private setFault(name, { mode, match }) {
    const { simulator, faults } = this;
    if (name === "bucket") return simulator.setBucket("backups", mode ? "denied" : "ok");
    if (name === "bucket_write") return simulator.setBucket("backups", mode ? "read-only" : "ok");
    const hasRepairTask = simulator
      .clusters()
      .some(({ id }) => simulator.tasks(id).some(({ type }) => type === "repair"));
    if (name === "upload" || (name === "repair" && hasRepairTask)) return simulator.setRunMode(mode || "normal");
    // A view that reports that it is building holds its stage.
    faults.set(name, { text: `${name} ${match}`, mode: name === "view_build" && mode ? "hold" : mode });
    const firstStage = (wanted) =>
      STAGE_FAULTS.find(([, pattern]) =>
        [...faults.values()].some(({ text, mode }) => mode === wanted && pattern.test(text)),
      )?.[0];
    simulator.failRestore("target", firstStage("fail"));
    simulator.holdRestore("target", firstStage("hold"));
  }

  private editCluster(name, body) {
    const { simulator } = this;
    const [, dropped, what] = /^DROP (TABLE|KEYSPACE) (.+)/.exec(body.cql) ?? [];
    if (dropped) simulator[dropped === "TABLE" ? "dropTable" : "dropKeyspace"](name, what);
    if (body.down || body.cqlDown) simulator.setNodes(nodeMode(body), name);
    if (body.auth) simulator.setPassword(name, "p");
    if (!body.schema) return;
    simulator.replaceDatabase(name);
    for (const table of Object.keys(simulator.database(name).tables)) simulator.truncateTable(name, table);
  }

  private editBucket({ op, match = "", replace = {}, limit }) {
    const { simulator } = this;
    const tags = simulator.snapshots().map(({ tag }) => tag);
    const [[from, to] = []] = Object.entries<string>(replace);
    if (op === "list") return expect(tags).toEqual([]);
    if (op === "copy") return simulator.copySnapshot(tags[0], to);
    if (from?.startsWith("sm_")) return this.age(instantOf(from) - instantOf(to));
    if (match === "backup/meta/" && !limit) return simulator.removeSnapshots();
    const found = BUCKET_DAMAGES.find(([pattern]) => pattern.test(`${op} ${match} ${to}`));
    // A data file belongs to every snapshot, and one stray file to none.
    const struck = tags.filter((tag) => !match.includes("sm_") || match.includes(tag)).slice(op === "put" ? -1 : 0);
    if (found) for (const tag of struck) simulator.damageSnapshot(tag, found[1]);
  }

  /** The recording aged one snapshot. Here all age, which changes only the tags of those that a count keeps. */
  private age(ms) {
    const before = this.simulator.snapshots();
    this.simulator.ageSnapshots(ms);
    for (const [index, { tag }] of this.simulator.snapshots().entries()) this.ids.set(before[index].tag, tag);
  }

  private checkBucketRequests({ step, note, response: { body } }) {
    const counts = { list: body.LIST, head: body.HEAD, get: body.GET };
    if (note !== "reset the counters") expect.soft(this.simulator.bucketRequests(), `step ${step}`).toEqual(counts);
    this.simulator.clearRequests();
  }

  private checkDatabase(name, { step, response: { body } }) {
    const { tables, views } = this.simulator.database(name);
    const modes = (entries) => Object.fromEntries(entries.map(([name, table]) => [name, table.tombstone_gc]));
    const recorded = Object.entries<{ kind: string }>(body.tables).filter(([name]) => !name.startsWith("system"));
    expect.soft({ modes: modes(Object.entries(tables)), views }, `step ${step}`).toEqual({
      modes: modes(recorded.filter(([, { kind }]) => kind === "table")),
      views: recorded.filter(([, { kind }]) => kind !== "table").map(([name]) => name.replace(/_index$/, "")),
    });
    const loads = this.simulator.loads().length;
    const triedToLoad = body.calls_since_last_look?.some((call) => call.startsWith("REST load"));
    // A load that the recording failed left no call, and here fails only half-way.
    if (!triedToLoad && !this.faults.get("load")?.mode)
      expect.soft(loads, `step ${step}: tables loaded`).toBe(this.loadsSeen);
    this.loadsSeen = loads;
  }
}
