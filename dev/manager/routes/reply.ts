import { randomBytes } from "node:crypto";
import { parseRequest } from "../errors.ts";
import type { Body } from "../go/json.ts";

export interface ApiRequest {
  hasLeft(): boolean;
  method: string;
  /** Still percent-encoded, without the query. */
  pathname: string;
  query: URLSearchParams;
  body: Body;
}

export interface Reply {
  status: number;
  location?: string;
  /** Sent as JSON content. */
  text?: string;
}

export type Handlers = Record<string, () => Reply | Promise<Reply>>;

export const API_PREFIX = "/api/v1";

export const EMPTY: Reply = { status: 200 };

export const json = (value: unknown, status = 200): Reply => ({ status, text: `${JSON.stringify(value)}\n` });

export const errorReply = (status: number, message: string) =>
  json({ message, details: "", trace_id: randomBytes(16).toString("base64url") }, status);

export function parameter<T>({ query }: ApiRequest, name: string, parse: (text: string) => T): T | undefined {
  const text = query.get(name);
  return text ? parseRequest(() => parse(text)) : undefined;
}
