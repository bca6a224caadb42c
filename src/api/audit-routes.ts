import { type Request, type Response, Router } from "express";
import pLimit from "p-limit";
import { keyOf } from "../resources/names.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import { DAY_MS, formatTime, HOUR_MS, phase, SECOND_MS } from "../shared/time.ts";
import { parseInterval } from "../values/duration.ts";
import { parseTime } from "../values/start-date.ts";
import { ValueError } from "../values/value-error.ts";
import { auditCluster } from "./audit-cluster.ts";
import type { AuditPage } from "./audit-shapes.ts";
import type { Auth } from "./auth.ts";
import type { Reported } from "./fleet.ts";
import { continueAfter, readContinue, scopeOf } from "./fleet-routes.ts";
import { countParameter, parsedParameter, textParameter } from "./parameters.ts";
import type { ApiUses, Service } from "./service.ts";
import { admitter, CLUSTER, requireStarted } from "./started.ts";
import { Turns } from "./turns.ts";

const DEFAULT_SINCE = "90d";
const LONGEST_DAYS = 366;
/** For all callers together, and each has one call to Manager under way. */
const CLUSTERS_AT_ONCE = 8;
/** A page takes up no more clusters after this, so that a slow Manager still lets the progress bar move. */
const PAGE_MS = 5 * SECOND_MS;

function readSince(text: string): number {
  const now = Date.now();
  const expected = "expected a duration such as 90d, a date such as 2030-01-31, or an RFC 3339 time";
  const since = /^(\d+[dhms])+$/.test(text)
    ? now - phase(now, SECOND_MS) - parseInterval(text) * SECOND_MS
    : parseTime(/^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T00:00:00Z` : text, expected);
  if (since > now - SECOND_MS) throw new ValueError(`is not in the past; ${expected}`);
  // Later pages name the time that the first one began at.
  if (since < now - LONGEST_DAYS * DAY_MS - HOUR_MS)
    throw new ValueError(`is too long ago; the limit is ${LONGEST_DAYS} days`);
  return since;
}

const sinceOf = (request: Request) => parsedParameter(request, "since", readSince) ?? readSince(DEFAULT_SINCE);

/** No scratch cluster has a backup, so one that does cannot leave the report by its name and label. */
const isOfDrill = ({ isScratch, spec }: ScyllaCluster) => isScratch === true && !Object(spec.backups).length;

export function auditRoutes(service: Service, auth: Auth): Router {
  const router = Router();
  const admit = admitter(service, auth);
  const auditors = new Turns(1, "reports for one user");
  const inTurn = pLimit(CLUSTERS_AT_ONCE);

  /** Of the first of the clusters, as many as there is time for. */
  async function audit(uses: ApiUses, clusters: Reported[], since: number, response: Response) {
    const until = Date.now();
    const isWanted = (index: number) => !response.closed && (index === 0 || Date.now() < until + PAGE_MS);
    const audits = await Promise.all(
      clusters.map((reported, index) => inTurn(async () => isWanted(index) && auditCluster(uses, reported, since))),
    );
    const items = audits.filter((item) => item !== false);
    return { since: formatTime(since), until: formatTime(until - phase(until, SECOND_MS)), items };
  }

  router.get("/v1/report", async (request, response) => {
    const user = await auth.identify(request);
    const since = sinceOf(request);
    const limit = countParameter(request, "limit", { min: 1, max: 200, default: 50 });
    const after = readContinue(textParameter(request, "continue"));
    const { fleet, uses } = requireStarted(service);
    const { includes, unlisted } = await scopeOf(fleet, auth, user, textParameter(request, "namespace"));
    const follows = (last: string, cluster: ScyllaCluster, key: string) =>
      key > last && includes(cluster) && !isOfDrill(cluster);

    const audited = await auditors.take(user.username, async () => {
      const clusters: Reported[] = [];
      for await (const reported of fleet.list((cluster, key) => follows(after, cluster, key)))
        if (clusters.push(reported) === limit) break;
      return audit(uses, clusters, since, response);
    });
    const last = audited.items.at(-1);
    const lastKey = last && keyOf(last);
    const rest = [...uses.clusters.watcher.items].filter(([key, cluster]) => lastKey && follows(lastKey, cluster, key));
    response.json({
      ...audited,
      unlistedNamespaces: unlisted,
      continue: last && rest.length ? continueAfter(last) : null,
      remaining: rest.length,
    } satisfies AuditPage);
  });

  router.get(`${CLUSTER}/report`, async (request, response) => {
    const { name, user, uses, fleet } = await admit(request, "read");
    const since = sinceOf(request);
    const cluster = await fleet.find(name);
    const reported = { cluster, report: await fleet.reportOf(cluster) };
    const audited = await auditors.take(user.username, () => audit(uses, [reported], since, response));
    response.json({ ...audited, unlistedNamespaces: [], continue: null, remaining: 0 } satisfies AuditPage);
  });

  return router;
}
