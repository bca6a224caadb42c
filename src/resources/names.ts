export interface ObjectName {
  namespace: string;
  name: string;
}

export const keyOf = ({ namespace, name }: ObjectName): string => `${namespace}/${name}`;

const KEY = /^([a-z0-9][-a-z0-9]{0,62})\/([a-z0-9][-a-z0-9.]{0,252})$/;

/** Nothing, for a text that no Kubernetes object could have as its namespace and name. */
export function parseKey(key: string): ObjectName | undefined {
  const [, namespace, name] = KEY.exec(key) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}
