import { decodeSecret, SecretError, type Secrets, type SecretValues } from "../../kubernetes/secrets.ts";
import type { CqlCredentials } from "../../manager/wire.ts";
import type { Policy } from "../../resources/policy.ts";
import { LABEL, readList, withLabels, writeList } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Database } from "../../tasks/plan/database.ts";
import type { Change } from "../../tasks/plan/diff.ts";

/** Per part: undefined where the policy names no Secret, and an error where the one it names cannot be used. */
export interface CqlSecrets {
  credentials?: SecretValues<"username" | "password"> | SecretError;
  tls?: SecretValues<"tls.crt" | "tls.key"> | SecretError;
}

/** One write to the registration. Manager never shows credentials, so a label holds the version of their Secret. */
export interface CqlWrite {
  part: keyof CqlSecrets;
  version: string | undefined;
  /** Absent to take the part away. */
  values?: CqlCredentials;
  apply(registration: Registration): Registration;
}

export async function readCqlSecrets(secrets: Secrets, policy: Policy | undefined): Promise<CqlSecrets> {
  const { credentialsSecret, tlsSecret } = policy?.spec.cql ?? {};
  if (!policy || !(credentialsSecret || tlsSecret)) return {};
  const read = async <Key extends string>(name: string | undefined, keys: Key[]) => {
    try {
      return name ? await secrets.readForPolicy({ namespace: policy.namespace, name }, keys) : undefined;
    } catch (error) {
      if (error instanceof SecretError) return error;
      throw error;
    }
  };
  const [credentials, tls] = await Promise.all([
    read(credentialsSecret, ["username", "password"]),
    read(tlsSecret, ["tls.crt", "tls.key"]),
  ]);
  return { credentials, tls };
}

export const cqlErrors = ({ credentials, tls }: CqlSecrets): string[] =>
  [credentials, tls].flatMap((part) => (part instanceof SecretError ? [part.message] : []));

/** A Secret that cannot be used leaves what Manager has in place. */
export function planCql(secrets: CqlSecrets, held: Registration | undefined, credentialsLost: boolean): CqlWrite[] {
  const { credentials, tls } = secrets;
  const writes: CqlWrite[] = [];
  if (!(credentials instanceof SecretError)) {
    const isStale = held?.labels[LABEL.credentialsVersion] !== credentials?.version;
    if (isStale || (credentialsLost && credentials)) writes.push(credentialsWrite(credentials));
  }
  if (!(tls instanceof SecretError)) {
    const isForcedOff = tls && (held?.forceTlsDisabled || held?.forceNonSslPort);
    if (held?.labels[LABEL.tlsVersion] !== tls?.version || isForcedOff) writes.push(tlsWrite(tls));
  }
  return writes;
}

/** A later ScyllaCluster of the same name may be someone else's. Those that its own policy names are then sent anew. */
export function inheritedCqlRemovals({ labels }: Registration, inherited: Database["inheritedSecrets"]): CqlWrite[] {
  const removes = (label: string) => inherited === "all" || (inherited !== undefined && label in labels);
  return [
    ...(removes(LABEL.credentialsVersion) ? [credentialsWrite(undefined)] : []),
    ...(removes(LABEL.tlsVersion) ? [tlsWrite(undefined)] : []),
  ];
}

export const describeCqlWrite = ({ part, values }: CqlWrite): Change => ({
  field: `cql.${part}Secret`,
  to: values ? "set" : "removed",
});

function credentialsWrite(secret: SecretValues<"username" | "password"> | undefined): CqlWrite {
  // `echo name > file` leaves a line end, which is never part of a user name or a password.
  const text = (base64: string) => decodeSecret(base64).replace(/\r?\n$/, "");
  return {
    part: "credentials",
    version: secret?.version,
    values: secret && { username: text(secret.data.username), password: text(secret.data.password) },
    apply: (registration) => ({
      ...registration,
      labels: withLabels(registration.labels, { [LABEL.credentialsVersion]: secret?.version }),
    }),
  };
}

function tlsWrite(secret: SecretValues<"tls.crt" | "tls.key"> | undefined): CqlWrite {
  return {
    part: "tls",
    version: secret?.version,
    values: secret && { certificate: secret.data["tls.crt"], key: secret.data["tls.key"] },
    apply(registration) {
      const { labels, forceTlsDisabled, forceNonSslPort } = registration;
      const before = labels[LABEL.tlsFlagsBefore] ?? writeList([forceTlsDisabled, forceNonSslPort].map(String));
      const [wasDisabled, wasNonSsl] = readList(before);
      return {
        ...registration,
        forceTlsDisabled: !secret && wasDisabled === "true",
        forceNonSslPort: !secret && wasNonSsl === "true",
        labels: withLabels(labels, { [LABEL.tlsVersion]: secret?.version, [LABEL.tlsFlagsBefore]: secret && before }),
      };
    },
  };
}
