import { invalid, quote } from "../errors.ts";

export const NIL_UUID = "00000000-0000-0000-0000-000000000000";

const CANONICAL_UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Manager's database driver takes any 32 hex digits, with hyphens between any pairs. */
export function asUuid(text: string): string | undefined {
  if (CANONICAL_UUID.test(text)) return text;
  if (!/^-*(?:[0-9a-f]{2}-*){16}$/i.test(text)) return undefined;
  const digits = text.replaceAll("-", "").toLowerCase();
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export function parseUuid(text: string): string {
  const uuid = asUuid(text);
  if (!uuid) throw invalid(`invalid UUID ${quote(text)}`);
  return uuid;
}

export function parseBool(text: string): boolean {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(text)) return false;
  throw invalid(`strconv.ParseBool: parsing ${quote(text)}: invalid syntax`);
}

export function parseInteger(text: string): number {
  if (!/^[+-]?\d+$/.test(text)) throw invalid(`strconv.Atoi: parsing ${quote(text)}: invalid syntax`);
  if (Math.abs(Number(text)) >= 2 ** 63) throw invalid(`strconv.Atoi: parsing ${quote(text)}: value out of range`);
  return Number(text);
}

/** A slice as Go prints it. */
export const printList = (items: string[]) => `[${items.join(" ")}]`;
