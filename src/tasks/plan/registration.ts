import { createHash } from "node:crypto";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { isAtLeast } from "../../values/version.ts";
import { isInherited, LABEL, type Owner, ownerLabels, withLabels } from "../labels.ts";
import type { Registration } from "../model.ts";
import { databaseLabelOf } from "./database.ts";
import type { Change } from "./diff.ts";

/** Fixed for good: ids derived from it own snapshots. */
const ID_NAMESPACE = Buffer.from("6f1d3c0e8a5b4e27b9d47c52a1e0f3b8", "hex");

/** A version 5 UUID. Later candidates serve when Manager holds the earlier ones under other names. */
export function derivedId(instance: string, key: string, candidate = 0): string {
  const name = [instance, key, ...(candidate ? [candidate] : [])].join("\n");
  const bytes = createHash("sha1").update(ID_NAMESPACE).update(name).digest();
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString("hex", 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** A derived id that is not this cluster's own is another's, however it came into status. */
export function isAnothersId(id: string, instance: string, key: string): boolean {
  return (
    id[14] === "5" && !FIRST_CANDIDATES.some((candidate) => derivedId(instance, key, candidate) === id.toLowerCase())
  );
}

const FIRST_CANDIDATES = [0, 1, 2, 3];

export const isUuid = (text: string): boolean => /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);

/** What Manager should hold for a cluster. Port, TLS flags and other labels stay as they were found. */
export function desiredRegistration(
  cluster: ObjectName,
  { id, token, owner, held }: { id: string; token: string; owner: Owner; held?: Registration },
): Registration {
  const isRecreated = held && isInherited(held.labels, owner);
  return {
    forceTlsDisabled: true,
    forceNonSslPort: true,
    ...held,
    id,
    name: keyOf(cluster),
    host: `${cluster.name}-client.${cluster.namespace}.svc`,
    token,
    labels: withLabels(held?.labels ?? {}, {
      ...(isRecreated && { [LABEL.database]: databaseLabelOf(held.labels) }),
      ...ownerLabels(owner),
    }),
  };
}

/** A changed token is named, and never shown. */
export function registrationChanges(held: Registration | undefined, desired: Registration): Change[] {
  const changes: Change[] = [
    ...(held ? [{ field: "name", from: held.name, to: desired.name }] : []),
    { field: "host", from: held?.host, to: desired.host },
    ...[LABEL.ownerUid, LABEL.instance].map((name) => ({
      field: `labels.${name}`,
      from: held?.labels[name],
      to: desired.labels[name],
    })),
  ].filter(({ from, to }) => from !== to);
  return held?.token === desired.token ? changes : [...changes, { field: "authToken" }];
}

export function foreignOwnerError({ labels }: Registration, instance: string): string | undefined {
  const holder = labels[LABEL.instance];
  if (holder === undefined || holder === instance) return undefined;
  return (
    `the registration in Manager belongs to another instance of scylla-task-sync, ${JSON.stringify(holder)}; ` +
    `removing its label ${LABEL.instance} hands it over to this one`
  );
}

/** A version that is no release passes. */
export function oldManagerError(version: string): string | undefined {
  if (isAtLeast(version, 3, 3, 2) !== false) return undefined;
  const fault = isAtLeast(version, 3, 3, 1)
    ? "can report a backup as done without its schema"
    : "drops the labels that mark our tasks";
  return `Manager ${version} ${fault}; upgrade it to version 3.3.2 or later`;
}
