import type { RestoreStatus } from "../../../../api/shapes.ts";
import { count, someOf } from "../../../count.ts";

const LISTED_TABLES = 20;

export const RestoreChecks = ({
  status: { tables = [], tableCount = tables.length, checks = [] },
}: {
  status: RestoreStatus;
}) => (
  <div class="checks">
    <p>
      <b>{`${count(tableCount, "table")}: `}</b>
      {someOf(tables, LISTED_TABLES, tableCount)}
    </p>
    <ul>
      {checks.map((check) => (
        <li key={check}>{check}</li>
      ))}
    </ul>
  </div>
);
