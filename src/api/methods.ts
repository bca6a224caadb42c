import { Router } from "express";
import { HttpError } from "./http-error.ts";

const METHODS = { get: ["GET", "HEAD"], post: ["POST"], delete: ["DELETE"] };

/** Answers 405 on a path of the contract, for a method that it does not list. */
export function refuseOtherMethods(paths: Record<string, object>): Router {
  const router = Router();
  for (const [template, item] of Object.entries(paths)) {
    const allowed = Object.entries(METHODS).flatMap(([key, methods]) => (key in item ? methods : []));
    const allow = allowed.join(", ");
    router.all(template.replace(/\{(\w+)\}/g, ":$1"), ({ method }, _response, next) => {
      if (!allowed.includes(method)) throw new HttpError(405, `this endpoint takes ${allow}`, { Allow: allow });
      next("router");
    });
  }
  return router;
}
