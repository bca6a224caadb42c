import type { PlanView, TaskAction, TaskView } from "../../../api/shapes.ts";
import type { Acts } from "../../hooks/use-acts.ts";
import { useSession } from "../../hooks/use-session.ts";
import { mention } from "../../tasks.ts";

export type Act = TaskAction | "delete";

const ACTS: Record<Act, { verb: string; done: string; consequence?: string }> = {
  run: {
    verb: "Run",
    done: "Started",
    consequence: "It starts now, outside its schedule, and puts load on the nodes.",
  },
  pause: { verb: "Pause", done: "Paused", consequence: "A run under way stops, and none starts until it is resumed." },
  resume: { verb: "Resume", done: "Resumed" },
  confirm: {
    verb: "Release",
    done: "Released",
    consequence: "Manager then purges the snapshots that the guard has kept. They cannot be got back.",
  },
  delete: { verb: "Delete", done: "Deleted", consequence: "This cannot be undone." },
};

/** What the buttons of a cluster and of its tasks do. */
export function useClusterActs(clusterKey: string, { act, setQuestion }: Acts) {
  const { api } = useSession();

  /** Read afresh, since the user gives up snapshots on its word. */
  const readCost = async (task: TaskView, action: "confirm" | "delete") =>
    action === "delete"
      ? [(await api.delete(clusterKey, task, { dryRun: true })).message]
      : costOfRelease(task, await api.plan(clusterKey));

  function steer(task: TaskView, action: Act): void {
    const { verb, done, consequence } = ACTS[action];
    const subject = `${mention(task)} of ${clusterKey}`;
    const onConfirm = () =>
      act(`${verb} ${subject}`, async () => {
        if (action === "delete") await api.delete(clusterKey, task, { dryRun: false });
        else await api.steer(clusterKey, task, action);
        return { kind: "done", message: `${done} ${subject}.` };
      });
    if (!consequence) onConfirm();
    else if (action === "confirm" || action === "delete") {
      act(`Counting the snapshots of ${subject}`, async () => {
        const consequences = [...(await readCost(task, action)), consequence];
        setQuestion({ verb, subject, consequences, isFinal: true, onConfirm });
        return undefined;
      });
    } else setQuestion({ verb, subject, consequences: [consequence], onConfirm });
  }

  const resync = () =>
    act(`Resync ${clusterKey}`, async () => {
      const { inSync } = await api.resync(clusterKey);
      return inSync
        ? { kind: "done", message: `${clusterKey} is in sync.` }
        : { kind: "trouble", message: `The resync of ${clusterKey} ended, but it is still not in sync.` };
    });

  return { steer, resync };
}

function costOfRelease({ id, name, error }: TaskView, plan: PlanView): string[] {
  const guard = plan.tasks.find((planned) => planned.id === id && planned.guarded)?.error ?? error;
  const warnings = plan.warnings.filter(({ task }) => task === name).map(({ message }) => message);
  const uncounted = `The plan gives no count of the snapshots at stake${plan.error ? `: ${plan.error}` : "."}`;
  return [guard ?? [], warnings.length ? warnings : uncounted].flat();
}
