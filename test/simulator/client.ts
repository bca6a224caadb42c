import { request } from "undici";

/** A body that is a string is sent as it is. */
export async function send(origin, method, path, body?, dispatcher?) {
  const response = await request(new URL(path, origin), {
    method,
    body: typeof body === "string" || body == null ? body : JSON.stringify(body),
    dispatcher,
  });
  const text = await response.body.text();
  return { status: response.statusCode, headers: response.headers, text, body: parseOrKeep(text) };
}

function parseOrKeep(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text || null;
  }
}
