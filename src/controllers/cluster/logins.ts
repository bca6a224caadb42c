import { decodeSecret, SecretError, type Secrets, type SecretValues } from "../../kubernetes/secrets.ts";
import type { ClusterSecret, DatabaseCredentials } from "../../manager/wire.ts";
import type { Policy, PolicySpec } from "../../resources/policy.ts";
import { LABEL, readList, withLabels, writeList } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Database } from "../../tasks/plan/database.ts";
import type { Change } from "../../tasks/plan/diff.ts";
import type { Notice } from "../../tasks/status/report.ts";

/** One Secret that a policy can name. */
interface Login {
  field: string;
  secretName(spec: PolicySpec): string | undefined;
  /** The Secret's keys, by what Manager takes them for. */
  keys: Partial<Record<keyof DatabaseCredentials, string>>;
  /** Manager never shows credentials, so this label holds the version of their Secret. */
  label: string;
}

const LOGINS: Record<ClusterSecret, Login> = {
  cql_creds: {
    field: "cql.credentialsSecret",
    secretName: ({ cql }) => cql?.credentialsSecret,
    keys: { username: "username", password: "password" },
    label: LABEL.credentialsVersion,
  },
  ssl_user_cert: {
    field: "cql.tlsSecret",
    secretName: ({ cql }) => cql?.tlsSecret,
    keys: { ssl_user_cert_file: "tls.crt", ssl_user_key_file: "tls.key" },
    label: LABEL.tlsVersion,
  },
  alternator_creds: {
    field: "alternator.credentialsSecret",
    secretName: ({ alternator }) => alternator?.credentialsSecret,
    keys: { alternator_access_key_id: "accessKeyId", alternator_secret_access_key: "secretAccessKey" },
    label: LABEL.alternatorVersion,
  },
};
const PARTS = Object.keys(LOGINS) as ClusterSecret[];

/** Per part: absent where the policy names no Secret, and an error where the one it names cannot be used. */
export type LoginSecrets = Partial<Record<ClusterSecret, SecretValues<string> | SecretError>>;

/** One write to the registration. */
export interface LoginWrite {
  part: ClusterSecret;
  /** In the policy. */
  field: string;
  version: string | undefined;
  /** Absent to take the part away. */
  values?: DatabaseCredentials;
  apply(registration: Registration): Registration;
}

export async function readLoginSecrets(secrets: Secrets, policy: Policy | undefined): Promise<LoginSecrets> {
  if (!policy) return {};
  const read = async ({ secretName, keys }: Login) => {
    const name = secretName(policy.spec);
    try {
      return name ? await secrets.readForPolicy({ namespace: policy.namespace, name }, Object.values(keys)) : undefined;
    } catch (error) {
      if (error instanceof SecretError) return error;
      throw error;
    }
  };
  return Object.fromEntries(await Promise.all(PARTS.map(async (part) => [part, await read(LOGINS[part])])));
}

export const loginNotice = (part: ClusterSecret, message: string): Notice => ({
  reason: part === "alternator_creds" ? "AlternatorError" : "CqlError",
  message,
});

export const loginErrors = (secrets: LoginSecrets): Notice[] =>
  PARTS.flatMap((part) => {
    const secret = secrets[part];
    return secret instanceof SecretError ? loginNotice(part, secret.message) : [];
  });

/** The parts that were sent to Manager, and that someone has deleted there. */
export const lostLogins = ({ labels }: Pick<Registration, "labels">, present: ClusterSecret[]): ClusterSecret[] =>
  PARTS.filter((part) => part !== "ssl_user_cert" && labels[LOGINS[part].label] && !present.includes(part));

/** A Secret that cannot be used leaves what Manager has in place. */
export const planLogins = (secrets: LoginSecrets, held: Registration | undefined, lost: Set<string>): LoginWrite[] =>
  PARTS.flatMap((part) => {
    const secret = secrets[part];
    if (secret instanceof SecretError) return [];
    const isForcedOff = part === "ssl_user_cert" && (held?.forceTlsDisabled || held?.forceNonSslPort);
    const isStale = held?.labels[LOGINS[part].label] !== secret?.version;
    return isStale || (secret && (isForcedOff || lost.has(part))) ? loginWrite(part, secret) : [];
  });

/** A later ScyllaCluster of the same name may be someone else's. Those that its own policy names are then sent anew. */
export const inheritedLoginRemovals = ({ labels }: Registration, inherited: Database["inheritedSecrets"]) =>
  PARTS.filter((part) => inherited === "all" || (inherited !== undefined && LOGINS[part].label in labels)).map((part) =>
    loginWrite(part, undefined),
  );

export const describeLoginWrite = ({ field, values }: LoginWrite): Change => ({
  field,
  to: values ? "set" : "removed",
});

export const loginRenames = (current: PolicySpec = {}, proposed: PolicySpec = {}): Change[] =>
  Object.values(LOGINS)
    .map(({ field, secretName }) => ({ field, from: secretName(current), to: secretName(proposed) }))
    .filter(({ from, to }) => from !== to);

function loginWrite(part: ClusterSecret, secret: SecretValues<string> | undefined): LoginWrite {
  const { field, keys, label } = LOGINS[part];
  const isTls = part === "ssl_user_cert";
  // `echo name > file` leaves a line end, which is never part of a user name or a password.
  const value = (base64 = "") => (isTls ? base64 : decodeSecret(base64).replace(/\r?\n$/, ""));
  return {
    part,
    field,
    version: secret?.version,
    values: secret && Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, value(secret.data[key])])),
    apply(registration) {
      const labelled = { ...registration, labels: withLabels(registration.labels, { [label]: secret?.version }) };
      return isTls ? withTls(labelled, secret !== undefined) : labelled;
    },
  };
}

function withTls(registration: Registration, isOn: boolean): Registration {
  const { labels, forceTlsDisabled, forceNonSslPort } = registration;
  const before = labels[LABEL.tlsFlagsBefore] ?? writeList([forceTlsDisabled, forceNonSslPort].map(String));
  const [wasDisabled, wasNonSsl] = readList(before);
  return {
    ...registration,
    forceTlsDisabled: !isOn && wasDisabled === "true",
    forceNonSslPort: !isOn && wasNonSsl === "true",
    labels: withLabels(labels, { [LABEL.tlsFlagsBefore]: isOn ? before : undefined }),
  };
}
