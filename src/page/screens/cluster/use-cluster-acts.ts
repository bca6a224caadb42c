import { useState } from "preact/hooks";
import { describeTask, type TaskAction, type TaskView } from "../../../api/shapes.ts";
import type { Question } from "../../components/confirm-dialog.tsx";
import { useActs } from "../../hooks/use-acts.ts";
import { useSession } from "../../hooks/use-session.ts";

const ACTS: Record<TaskAction, { verb: string; done: string; consequence?: string }> = {
  run: {
    verb: "Run",
    done: "Started",
    consequence: "It starts now, outside its schedule, and puts load on the nodes.",
  },
  pause: { verb: "Pause", done: "Paused", consequence: "A run under way stops, and none starts until it is resumed." },
  confirm: {
    verb: "Release",
    done: "Released",
    consequence: "Manager then purges the snapshots that the guard has kept.",
  },
  resume: { verb: "Resume", done: "Resumed" },
};

/** What the buttons of a cluster do. `question` is the latest that the user was asked to confirm. */
export function useClusterActs(clusterKey: string, refresh: () => Promise<void>) {
  const { api } = useSession();
  const { isActing, act } = useActs(refresh);
  const [question, setQuestion] = useState<Question>();

  function steer(task: TaskView, action: TaskAction): void {
    const { verb, done, consequence } = ACTS[action];
    const subject = `${describeTask(task)} of ${clusterKey}`;
    const proceed = () =>
      act(`${verb} ${subject}`, async () => {
        await api.steer(clusterKey, task, action);
        return { kind: "done", message: `${done} ${subject}.` };
      });
    if (consequence) setQuestion({ verb, subject, consequence, onConfirm: proceed });
    else proceed();
  }

  const resync = () =>
    act(`Resync ${clusterKey}`, async () => {
      const { verdict } = await api.resync(clusterKey);
      return verdict === "error"
        ? { kind: "trouble", message: `The resync of ${clusterKey} ended, but it is still not in sync.` }
        : { kind: "done", message: `${clusterKey} is in sync.` };
    });

  return { isActing, question, steer, resync };
}
