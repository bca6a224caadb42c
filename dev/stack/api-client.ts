import { Pool } from "undici";

export interface RequestOptions {
  /** Defaults to the administrator's. */
  token?: string;
  /** Defaults to JSON, or to a merge patch for PATCH. */
  contentType?: string;
}

export interface ApiResponse {
  status: number;
  // biome-ignore lint/suspicious/noExplicitAny: any Kubernetes object; the caller knows which it asked for.
  body: any;
}

/** A string body is sent as it is, anything else as JSON. No status throws. */
export type ApiRequest = (
  method: string,
  path: string,
  body?: unknown,
  options?: RequestOptions,
) => Promise<ApiResponse>;

export function createApiClient(
  url: string,
  ca: string,
  adminToken: string,
): { request: ApiRequest; close(): Promise<void> } {
  const pool = new Pool(url, { connect: { ca }, connections: 64 });
  const request: ApiRequest = async (method, path, body, options = {}) => {
    const contentType =
      options.contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json");
    const response = await pool.request({
      method,
      path,
      headers: { authorization: `Bearer ${options.token ?? adminToken}`, "content-type": contentType },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const isJson = String(response.headers["content-type"]).includes("json");
    return { status: response.statusCode, body: await (isJson ? response.body.json() : response.body.text()) };
  };
  return { request, close: () => pool.destroy() };
}

/** The body of a successful response; any other throws the API server's message. */
export function bodyOf(response: ApiResponse): ApiResponse["body"] {
  if (response.status < 300) return response.body;
  throw new Error(`Kubernetes answered ${response.status}: ${response.body?.message ?? response.body}`);
}

export async function createIfAbsent(request: ApiRequest, collection: string, object: unknown): Promise<void> {
  const response = await request("POST", collection, object);
  if (response.status !== 409) bodyOf(response);
}

export async function serverSideApply(
  request: ApiRequest,
  path: string,
  object: unknown,
): Promise<ApiResponse["body"]> {
  const contentType = "application/apply-patch+yaml";
  return bodyOf(await request("PATCH", `${path}?fieldManager=local-stack&force=true`, object, { contentType }));
}

export function ensureNamespace(request: ApiRequest, name: string): Promise<void> {
  return createIfAbsent(request, "/api/v1/namespaces", { metadata: { name } });
}
