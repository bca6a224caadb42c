import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import supertest from "supertest";
import { assert } from "vitest";
import contract from "../../openapi/openapi.json" with { type: "json" };

const ajv = addFormats(new Ajv({ allErrors: true, allowUnionTypes: true }));
ajv.addKeyword("components").addSchema({ components: contract.components }, "contract");

export const OPERATIONS = Object.entries(contract.paths).flatMap(([template, { parameters: _, ...methods }]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    method: method.toUpperCase(),
    template,
    pattern: new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}$`),
  })),
);

function promisedResponse(method, path, status) {
  const { responses } = contract.components;
  const atPath = OPERATIONS.filter(({ pattern }) => pattern.test(path.split("?")[0]));
  const operation = atPath.find((candidate) => candidate.method === method);
  if (!operation) return { 404: responses.NotFound, 405: responses.MethodNotAllowed }[status];
  const response = operation.responses[status];
  return response?.$ref ? responses[response.$ref.split("/").at(-1)] : response;
}

export function assertInContract(method, path, { status, type, headers, body, text }) {
  const what = `${method} ${path} answered ${status} ${text?.slice(0, 300)}`;
  const promised = promisedResponse(method, path, status);
  assert(promised?.content[type], `${what}; the contract has no such answer as ${type}`);
  for (const name of Object.keys(promised.headers ?? {}))
    assert(headers[name.toLowerCase()], `${what} with no ${name}`);
  const { schema } = promised.content[type];
  const validate = schema.$ref ? ajv.getSchema(`contract${schema.$ref}`) : ajv.compile(schema);
  assert(validate(type === "text/plain" ? text : body), `${what}: ${ajv.errorsText(validate.errors)}`);
  if (status >= 400) assert.equal(body.status, status);
}

/** Calls a URL or an Express app, and holds every answer to the contract. */
export function contractClient(target, token, { ca } = {}) {
  const send = async (method, path, { body, headers = {} } = {}) => {
    const request = supertest(target)[method.toLowerCase()](path).ca(ca).set(headers);
    if (token) request.auth(token, { type: "bearer" });
    const response = await request.send(body);
    assertInContract(method, path, response);
    return response;
  };
  return {
    send,
    get: (path, headers) => send("GET", path, { headers }),
    post: (path, body, headers) => send("POST", path, { body, headers }),
  };
}

/** The series of one metric, as `{ ...labels, value }`. Throws on a line that is not in Prometheus's text format. */
export function seriesOf(text, metric) {
  const label = /(\w+)="((?:[^"\\]|\\[\\"n])*)"/g;
  const sample = new RegExp(`^(?<name>\\w+)(?:\\{(?<labels>(?:${label.source},?)*)\\})? (?<value>[-+.\\de]+)$`);
  const unquote = (value) => value.replace(/\\(.)/g, (_, character) => (character === "n" ? "\n" : character));
  return text
    .split("\n")
    .filter((line) => line && !/^# (HELP|TYPE) /.test(line))
    .flatMap((line) => {
      const { name, labels = "", value } = sample.exec(line)?.groups ?? assert.fail(`not a sample: ${line}`);
      const pairs = [...labels.matchAll(label)].map(([, key, quoted]) => [key, unquote(quoted)]);
      return name === `scylla_task_sync_${metric}` ? [{ ...Object.fromEntries(pairs), value: Number(value) }] : [];
    });
}
