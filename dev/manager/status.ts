import { hostId } from "./databases.ts";
import { failure, quote } from "./errors.ts";
import type { Manager, Registration } from "./manager.ts";
import { allNodes, liveNodes, type Nodes } from "./nodes.ts";

const SILENT = {
  status: "DN",
  ssl: false,
  alternator_status: "",
  alternator_rtt_ms: 0,
  alternator_cause: "",
  cql_status: "",
  cql_rtt_ms: 0,
  cql_cause: "",
  rest_status: "",
  rest_rtt_ms: 0,
  rest_cause: "",
  total_ram: 0,
  uptime: 0,
  cpu_count: 0,
  scylla_version: "",
  agent_version: "",
};

const ANSWERING = {
  ...SILENT,
  status: "UN",
  rest_status: "UP",
  total_ram: 8 * 2 ** 30,
  uptime: 86_400,
  cpu_count: 2,
};

function cqlStatus({ mode, refusesPassword }: Nodes): string {
  if (mode === "cqldown") return "TIMEOUT";
  return refusesPassword ? "UNAUTHORIZED" : "UP";
}

/** The answer to `GET /cluster/{c}/status`. */
export function clusterStatus(manager: Manager, registration: Registration) {
  const nodes = manager.nodesOf(registration);
  if (nodes.mode === "unreachable") {
    throw failure(`get cluster ${quote(registration.cluster.id)} status: status: ${manager.refusal(nodes)}`);
  }
  const live = new Set(liveNodes(nodes).map(({ address }) => address));
  const answering = {
    ...ANSWERING,
    cql_status: cqlStatus(nodes),
    scylla_version: nodes.database.scyllaVersion,
    agent_version: manager.conditions.release.version,
  };
  return allNodes(nodes).map(({ dc, address }) => ({
    dc,
    host_id: hostId(nodes.database, address),
    host: address,
    ...(live.has(address) ? answering : SILENT),
  }));
}
