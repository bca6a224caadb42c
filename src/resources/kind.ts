/** The names of a Kubernetes kind. */
export interface Kind {
  group: string;
  version: string;
  kind: string;
  plural: string;
}

export const apiVersionOf = ({ group, version }: Kind): string => `${group}/${version}`;

export const crdNameOf = ({ plural, group }: Kind): string => `${plural}.${group}`;
