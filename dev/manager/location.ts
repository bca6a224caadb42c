import { invalid, quote } from "./errors.ts";
import type { Release } from "./version.ts";

export interface Location {
  /** Empty if it serves every datacenter that has none of its own. */
  dc: string;
  provider: string;
  bucket: string;
}

export function parseLocation(text: string, release: Release): Location {
  const [, dc = "", provider, bucket] = /^(?:([\w.-]+):)?([a-z0-9]+):([a-z0-9.-]+)$/.exec(text) ?? [];
  const context = `invalid location ${quote(text)}`;
  if (!provider || !bucket) {
    throw invalid(`${context}, the format is [dc:]<provider>:<path> ex. s3:my-bucket, the path must be DNS compliant`);
  }
  const known = ["s3", "gcs", "azure"].includes(provider) || (provider === "localstorage" && release.localStorage);
  if (!known) throw invalid(`${context}: unrecognised provider ${quote(provider)}`);
  return { dc, provider, bucket };
}

/** The same under any datacenter prefix. */
export const bucketKey = ({ provider, bucket }: Location) => `${provider}:${bucket}`;

export const formatLocation = (location: Location) => (location.dc && `${location.dc}:`) + bucketKey(location);

export const locationOf = (locations: Location[], datacenter: string) =>
  locations.findLast(({ dc }) => dc === datacenter) ?? locations.findLast(({ dc }) => dc === "");

/** Keeps the first of the locations that share a key. */
export const distinctBy = (locations: Location[], key: (location: Location) => string) =>
  locations.filter((location, index) => locations.findIndex((other) => key(other) === key(location)) === index);
