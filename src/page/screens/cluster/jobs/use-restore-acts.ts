import type { RestoreView } from "../../../../api/shapes.ts";
import type { CqlProps } from "../../../components/cql.tsx";
import type { Acts } from "../../../hooks/use-acts.ts";
import { useSession } from "../../../hooks/use-session.ts";

export interface RestoreActs {
  whyNotContinue: string | undefined;
  whyNotAbandon: string | undefined;
  onContinue(restore: RestoreView): void;
  onAbandon(name: string): void;
}

export const undoOf = (name: string, statements: string[]): CqlProps => ({
  name: `undo-${name}`,
  text: `${statements.join("\n")}\n`,
});

/** One that failed in its checks has nothing to go on from. */
export const verbToGoOn = ({ status }: RestoreView): string => (status.startedAt ? "Continue" : "Retry");

/** What can be done about a restore that has failed. */
export function useRestoreActs(
  clusterKey: string,
  { act, setQuestion }: Acts,
): Pick<RestoreActs, "onContinue" | "onAbandon"> {
  const { api } = useSession();
  const subjectOf = (name: string) => `restore "${name}" into ${clusterKey}`;

  function onContinue(restore: RestoreView): void {
    const [verb, subject] = [verbToGoOn(restore), subjectOf(restore.name)];
    const consequence = restore.status.startedAt
      ? "It goes on from where it stopped, with the same snapshot. The cluster's other tasks wait meanwhile."
      : "It is checked again, and starts if the checks pass.";
    const onConfirm = () =>
      act(`${verb} ${subject}`, async () => {
        await api.continueRestore(clusterKey, restore.name);
        return { kind: "done", message: `The ${subject} goes on.` };
      });
    setQuestion({ verb, subject, consequences: [consequence], onConfirm });
  }

  function onAbandon(name: string): void {
    const subject = subjectOf(name);
    const onConfirm = () =>
      act(`Abandon ${subject}`, async () => {
        await api.abandonRestore(clusterKey, name, { dryRun: false });
        return { kind: "done", message: `Abandoned ${subject}.` };
      });
    act(`Reading what the ${subject} has changed`, async () => {
      const { cql, snapshotTag } = await api.abandonRestore(clusterKey, name, { dryRun: true });
      const consequences = [
        `It can then never be continued. What it has loaded stays, and backups may purge ${snapshotTag} again.`,
        cql.length
          ? "Nothing will put back the views and tombstone_gc. Save this CQL, and run it yourself:"
          : "It has changed no view and no tombstone_gc, so there is no CQL to run.",
      ];
      setQuestion({
        verb: "Abandon",
        subject,
        consequences,
        cql: cql.length ? undoOf(name, cql) : undefined,
        isFinal: true,
        onConfirm,
      });
      return undefined;
    });
  }
  return { onContinue, onAbandon };
}
