import { useState } from "preact/hooks";
import { type ClusterView, keyOf, type SnapshotView } from "../../../../api/shapes.ts";
import { Form } from "../../../components/fields.tsx";
import { ListingFooter } from "../../../components/listing-controls.tsx";
import { Button, Callout, RelativeTime } from "../../../components/widgets.tsx";
import { count } from "../../../count.ts";
import { useChange } from "../../../hooks/use-change.ts";
import { type ListingRules, useListing } from "../../../hooks/use-listing.ts";
import { type Route, refine } from "../../../route.ts";
import type { Jobs } from "../jobs/use-jobs.ts";
import { RestoreDialog } from "./restore-dialog.tsx";
import { SchemaDialog } from "./schema-dialog.tsx";
import { type SnapshotAct, SnapshotTable } from "./snapshot-table.tsx";
import { useSnapshots } from "./use-snapshots.ts";

const RULES: ListingRules<SnapshotView> = {
  noun: "snapshot",
  pageSize: 25,
  textOf: ({ tag, backup }) => `${tag} ${backup}`,
  namesOf: ({ tag }) => [tag],
  has: () => true,
  passes: ({ takenAt }, { before }) => !(Date.parse(takenAt) >= Date.parse(before ?? "")),
};

const NONE: SnapshotView[] = [];

interface SnapshotSectionProps {
  cluster: ClusterView;
  jobs: Jobs | undefined;
  route: Route;
  whyNotRestore: string | undefined;
  onRestoring(targetKey: string): void;
}

export function SnapshotSection({ cluster, jobs, route, whyNotRestore, onRestoring }: SnapshotSectionProps) {
  const { table } = route;
  const { list, error, isLoading, refresh } = useSnapshots(cluster, jobs, table);
  const listing = useListing(list?.items ?? NONE, route, RULES);
  const [chosen, setChosen] = useState<{ act: SnapshotAct; snapshot: SnapshotView }>();
  const onClose = () => setChosen(undefined);
  return (
    <section class="card" aria-label="Snapshots" aria-busy={isLoading}>
      <div class="toolbar listed">
        <h2>Snapshots</h2>
        <span class="dim" role="status">
          {list && `${count(list.items.length, "snapshot")}${table ? ` with ${table}` : ""}. `}
          {isLoading ? "Reading…" : <ListedAt time={list?.listedAt} />}
        </span>
        <Button
          label="Read the buckets again"
          whyOff={isLoading ? "They are being read." : undefined}
          onPress={refresh}
        />
      </div>
      <SnapshotFilters route={route} />
      {error && (
        <Callout kind="trouble">{`${list ? "This list may be out of date" : "The snapshots cannot be listed"}: ${error}`}</Callout>
      )}
      {list?.warnings.map((warning) => (
        <Callout key={warning} kind="notice">
          {warning}
        </Callout>
      ))}
      {listing.shown.length > 0 && (
        <SnapshotTable
          snapshots={listing.shown}
          whyNotRestore={whyNotRestore}
          onAct={(act, snapshot) => setChosen({ act, snapshot })}
        />
      )}
      {list?.items.length ? <ListingFooter listing={listing} /> : null}
      {chosen?.act === "schema" && (
        <SchemaDialog clusterKey={keyOf(cluster)} tag={chosen.snapshot.tag} table={table} onClose={onClose} />
      )}
      {chosen?.act === "restore" && (
        <RestoreDialog
          source={cluster}
          snapshot={chosen.snapshot}
          table={table}
          onStarted={onRestoring}
          onClose={onClose}
        />
      )}
    </section>
  );
}

const ListedAt = ({ time }: { time: string | null | undefined }) =>
  time ? (
    <>
      Buckets read in full <RelativeTime time={time} />.
    </>
  ) : null;

/** The table is sent to the service, so it is applied with Enter, and not at each key. */
function SnapshotFilters({ route: { table = "", before = "" } }: { route: Route }) {
  const [typed, setTyped] = useState(table);
  useChange(table, () => setTyped(table));
  const apply = (text: string) => refine({ table: text.trim(), page: undefined });
  return (
    <Form class="toolbar narrowing" onSubmit={() => apply(typed)}>
      <input
        class="search"
        id="search"
        type="search"
        value={typed}
        placeholder="keyspace.table  ( / )"
        aria-label="Only snapshots with the table"
        autocomplete="off"
        spellcheck={false}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          if (!value) apply("");
        }}
      />
      <button type="submit">Filter</button>
      <label class="dim">
        Taken before{" "}
        <input
          type="datetime-local"
          value={before}
          onChange={({ currentTarget }) => refine({ before: currentTarget.value, page: undefined })}
        />
      </label>
    </Form>
  );
}
