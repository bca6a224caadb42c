import { createHash } from "node:crypto";

export const fingerprint = (value: unknown): string =>
  createHash("sha1").update(JSON.stringify(value)).digest("base64url").slice(0, 16);
