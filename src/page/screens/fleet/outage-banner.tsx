import type { ClusterView } from "../../../api/shapes.ts";
import { Callout } from "../../components/widgets.tsx";
import { count } from "../../count.ts";
import { isCutOff } from "./troubles.ts";

const LISTED_CAUSES = 3;

export function OutageBanner({ clusters }: { clusters: ClusterView[] }) {
  const cutOff = clusters.filter(isCutOff);
  if (cutOff.length === 0) return null;
  const causes = [...new Set(cutOff.map(({ error }) => error))].slice(0, LISTED_CAUSES);
  return (
    <Callout kind="trouble">
      <strong>{`Manager cannot be read for ${count(cutOff.length, "cluster")}. `}</strong>
      {`Their rows show what was last seen. The cause: ${causes.join("; ")}`}
    </Callout>
  );
}
