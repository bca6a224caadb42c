import { type Request, Router } from "express";
import contract from "../../openapi/openapi.json" with { type: "json" };
import { quote } from "../values/value-error.ts";
import { HttpError } from "./http-error.ts";

interface Parameter {
  $ref?: string;
  name?: string;
  in?: string;
}

interface Operation {
  operationId?: string;
  parameters?: Parameter[];
  requestBody?: unknown;
}

type PathItem = Partial<Record<keyof typeof METHODS, Operation>> & Pick<Operation, "parameters">;

const METHODS = { get: ["GET", "HEAD"], post: ["POST"], delete: ["DELETE"] };
/** Some clients send `{}` or `null` where they have nothing to say. */
const LONGEST_EMPTY_BODY = 4;

/** On a path of the contract, refuses a method, a parameter or a body that it does not list. */
export function refuseOutsideContract(): Router {
  const router = Router();
  for (const [template, item] of Object.entries<PathItem>({ ...contract.paths, "/": { get: {} } })) {
    const operations = new Map(
      Object.entries(METHODS).flatMap(([key, methods]) => {
        const operation = item[key as keyof typeof METHODS];
        return operation ? methods.map((method) => [method, operation] as const) : [];
      }),
    );
    const allow = [...operations.keys()].join(", ");
    router.all(template.replace(/\{(\w+)\}/g, ":$1"), (request, _response, next) => {
      const operation = operations.get(request.method);
      if (!operation) throw new HttpError(405, `this endpoint takes ${allow}`, { Allow: allow });
      if (template.startsWith("/v1/")) refuseUnknownInput(request, operation, item);
      next("router");
    });
  }
  return router;
}

/** A misspelt or misplaced dryRun that was ignored would do the real thing. */
function refuseUnknownInput(request: Request, operation: Operation, item: PathItem): void {
  const shared: Record<string, Parameter> = contract.components.parameters;
  const known = [...(item.parameters ?? []), ...(operation.parameters ?? [])]
    .map((parameter) => shared[parameter.$ref?.split("/").at(-1) ?? ""] ?? parameter)
    .flatMap((parameter) => (parameter.in === "query" ? (parameter.name ?? []) : []));
  const takes = known.length ? `the query parameters ${known.join(", ")}` : "no query parameter";
  const unknown = Object.keys(request.query).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new HttpError(400, `${quote(unknown)} is not known; this endpoint takes ${takes}`);
  if (!operation.requestBody && Number(request.get("content-length")) > LONGEST_EMPTY_BODY)
    throw new HttpError(400, `this endpoint takes no body, and ${takes}`);
}
