import type { SnapshotView } from "../../../../api/shapes.ts";
import { Button, Moment, RelativeTime, Table } from "../../../components/widgets.tsx";
import { count, formatSize, someOf } from "../../../count.ts";
import { now } from "../../../time.ts";
import { MarkBadge, marksOf } from "./marks.tsx";

export type SnapshotAct = "schema" | "restore";

const LISTED_KEYSPACES = 4;

interface SnapshotTableProps {
  snapshots: SnapshotView[];
  whyNotRestore: string | undefined;
  onAct(act: SnapshotAct, snapshot: SnapshotView): void;
}

export const SnapshotTable = ({ snapshots, ...acts }: SnapshotTableProps) => (
  <Table class="snapshots" columns={["Taken", "Backup", "Holds", "Purged", "Actions"]}>
    {snapshots.map((snapshot) => (
      <SnapshotRow key={`${snapshot.clusterId} ${snapshot.tag}`} snapshot={snapshot} {...acts} />
    ))}
  </Table>
);

function SnapshotRow({
  snapshot,
  whyNotRestore,
  onAct,
}: Omit<SnapshotTableProps, "snapshots"> & { snapshot: SnapshotView }) {
  const { tag, takenAt, backup, location, size, nodes, keyspaces, hasSchema, broken } = snapshot;
  return (
    <tr>
      <th scope="row">
        <Moment time={takenAt} />
        <p class="marks">
          <code class="dim">{tag}</code>
          {marksOf(snapshot).map((mark) => (
            <MarkBadge key={mark.label} mark={mark} />
          ))}
        </p>
      </th>
      <td data-label="Backup">
        {backup ?? <span class="dim">unknown</span>}
        <p class="dim">{location.join(", ")}</p>
      </td>
      <td data-label="Holds">
        {`${formatSize(size)} on ${count(nodes, "node")}`}
        <p class="dim">{someOf(keyspaces, LISTED_KEYSPACES) || "no user table"}</p>
      </td>
      <td data-label="Purged">
        <Purge snapshot={snapshot} />
      </td>
      <td class="buttons">
        <Button
          label="Schema"
          subject={`of ${tag}`}
          whyOff={hasSchema ? undefined : "It was taken without its schema."}
          onPress={() => onAct("schema", snapshot)}
        />
        <Button
          label="Restore"
          subject={tag}
          whyOff={whyNotRestore ?? (broken ? "Files are missing from it; choose another snapshot." : undefined)}
          onPress={() => onAct("restore", snapshot)}
        />
      </td>
    </tr>
  );
}

function Purge({ snapshot: { purgeAt, pinned } }: { snapshot: SnapshotView }) {
  if (!purgeAt) return <span class="dim">{pinned ? "not while pinned" : "not planned"}</span>;
  return Date.parse(purgeAt) > now() ? <RelativeTime time={purgeAt} /> : "any time now";
}
