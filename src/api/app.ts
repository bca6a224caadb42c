import express, { type Express } from "express";
import contract from "../../openapi/openapi.json" with { type: "json" };
import type { Log } from "../shared/log.ts";
import { isLoopback } from "../shared/loopback.ts";
import { auditRoutes } from "./audit-routes.ts";
import { Auth } from "./auth.ts";
import { clusterRoutes } from "./cluster-routes.ts";
import { refuseOutsideContract } from "./contract-guard.ts";
import { fleetRoutes } from "./fleet-routes.ts";
import { HttpError, sendErrors } from "./http-error.ts";
import { jobRoutes } from "./job-routes.ts";
import { Metrics } from "./metrics.ts";
import { pageRoutes } from "./page-routes.ts";
import type { Service } from "./service.ts";
import { snapshotRoutes } from "./snapshot-routes.ts";

export interface AppOptions {
  /** Only this machine can reach the port, so /metrics, which names every cluster, needs no token. */
  isLoopbackOnly: boolean;
}

export function createApp(service: Service, { isLoopbackOnly }: AppOptions, log: Log): Express {
  const auth = new Auth(service.access);
  const app = express().disable("x-powered-by").disable("etag");
  app.use((_request, response, next) => {
    response.set({ "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff" });
    next();
  });
  app.use(refuseOutsideContract());

  app.get("/healthz", (_request, response) => {
    response.json({ status: "ok" });
  });
  app.get("/readyz", (_request, response) => {
    const reason = service.whyNotReady();
    if (reason) throw new HttpError(503, reason);
    response.json({ status: "ok" });
  });
  app.get("/openapi.json", (_request, response) => {
    response.json(contract);
  });
  app.get("/metrics", async (request, response) => {
    // A page on another site can point its own name at loopback, but the browser then sends that name as the Host.
    if (!isLoopbackOnly || !isLoopback(request.hostname ?? "")) await auth.admitScraper(request);
    response.type(Metrics.contentType).send(await service.renderMetrics());
  });

  app.use(
    pageRoutes(),
    fleetRoutes(service, auth),
    clusterRoutes(service, auth),
    snapshotRoutes(service, auth),
    jobRoutes(service, auth),
    auditRoutes(service, auth),
  );
  app.use(() => {
    throw new HttpError(404, "there is no such endpoint; /openapi.json lists them");
  });
  return app.use(sendErrors(log));
}
