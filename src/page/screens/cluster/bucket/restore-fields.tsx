import { useLayoutEffect } from "preact/hooks";
import type { ClusterView, RestoreSpec, SnapshotView } from "../../../../api/shapes.ts";
import { ChoiceField, FlagField, itemsOf, TextField } from "../../../components/fields.tsx";
import { useAttempt } from "../../../hooks/use-attempt.ts";
import { useSession } from "../../../hooks/use-session.ts";

type Into = NonNullable<RestoreSpec["into"]>;

export interface RestoreInput {
  target: string;
  into: Into;
  tables: string;
  merge: boolean;
  allowIncomplete: boolean;
}

export const specOf = (
  source: ClusterView,
  { tag }: SnapshotView,
  input: RestoreInput,
): Omit<RestoreSpec, "cluster"> => ({
  from: { cluster: source.name },
  snapshot: tag,
  into: input.into,
  keyspace: itemsOf(input.tables),
  merge: (input.into === "ExistingTables" && input.merge) || undefined,
  allowIncomplete: input.allowIncomplete || undefined,
});

const INTO_HINTS: Record<Into, string> = {
  EmptyCluster: "Makes the whole schema, then loads the tables. Refused if the target has a keyspace.",
  ExistingTables: "Only loads them. Create a dropped table first, from the snapshot's schema.",
};

interface RestoreFieldsProps {
  source: ClusterView;
  snapshot: SnapshotView;
  input: RestoreInput;
  onChange(change: Partial<RestoreInput>): void;
}

export function RestoreFields({ source, snapshot, input, onChange }: RestoreFieldsProps) {
  const { api } = useSession();
  const { result: neighbours = [], error, start } = useAttempt<ClusterView[]>();
  useLayoutEffect(() => void start(() => api.fleet(source.namespace)), [api, source.namespace]);
  const others = neighbours.filter(({ name, scratch }) => name !== source.name && !scratch);
  const isExisting = input.into === "ExistingTables";
  return (
    <>
      <div class="pair">
        <ChoiceField
          label="Target"
          hint={
            error ? `The other clusters cannot be listed: ${error}` : `A cluster in the namespace ${source.namespace}.`
          }
          value={input.target}
          choices={[
            [source.name, `${source.name} (this cluster)`],
            ...others.map(({ name }): [string, string] => [name, name]),
          ]}
          onChange={(target) => onChange({ target })}
        />
        <ChoiceField<Into>
          label="Into"
          hint={INTO_HINTS[input.into]}
          value={input.into}
          choices={[
            ["EmptyCluster", "An empty cluster"],
            ["ExistingTables", "Existing tables"],
          ]}
          onChange={(into) => onChange({ into })}
        />
      </div>
      <TextField
        label="Keyspaces or tables"
        hint={`Such as shop, shop.orders or !shop.cache, with commas between them.${isExisting ? "" : " Leave it empty for all."}`}
        required={isExisting}
        value={input.tables}
        onChange={(tables) => onChange({ tables })}
      />
      {isExisting && (
        <FlagField
          label="Merge into tables that hold data"
          hint="Newer writes and deletions win, so this is no rollback."
          value={input.merge}
          onChange={(merge) => onChange({ merge })}
        />
      )}
      {snapshot.complete === false && (
        <FlagField
          label="Go on though it lacks a node"
          value={input.allowIncomplete}
          onChange={(allowIncomplete) => onChange({ allowIncomplete })}
        />
      )}
    </>
  );
}
