import { keyOf, type ProofView } from "../../../api/shapes.ts";
import { SECOND_MS } from "../../../shared/time.ts";
import { Badge } from "../../components/verdicts.tsx";
import { Fact, Moment } from "../../components/widgets.tsx";
import { DRILL_LOOKS } from "../../drills.ts";
import { formatSpan } from "../../time.ts";

const When = ({ time }: { time: string | null }) =>
  time ? <Moment time={time} /> : <span class="dim">none on record</span>;

export function Proof({ proof, isOld }: { proof: ProofView; isOld: boolean }) {
  const { listedAt, validatedAt, restoredAt, restoreSeconds, drill } = proof;
  return (
    <section class="card proof" aria-label="Proof">
      <dl>
        <Fact term="Last listed in the bucket">
          <When time={listedAt} />
        </Fact>
        <Fact term="Last validated">
          <When time={validatedAt} />
        </Fact>
        <Fact term="Last restored">
          <When time={restoredAt} />
          {restoreSeconds !== null && (
            <>
              , in <b>{formatSpan(restoreSeconds * SECOND_MS)}</b>
            </>
          )}
        </Fact>
      </dl>
      {drill && (
        <p>
          <Badge {...DRILL_LOOKS[drill.state]} isOld={isOld} />
          {` Drill ${keyOf(drill)}: ${drill.message}`}
        </p>
      )}
    </section>
  );
}
