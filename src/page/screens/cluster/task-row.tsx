import { useRef } from "preact/hooks";
import { isTrouble, type RunView, type TaskAction, type TaskView } from "../../../api/shapes.ts";
import { DAY_MS } from "../../../shared/time.ts";
import { Badge, MEANING } from "../../components/verdicts.tsx";
import { Button, Note, Progress, Table } from "../../components/widgets.tsx";
import { count } from "../../count.ts";
import { isAskedFor, isOwn, mention, shortIdOf } from "../../tasks.ts";
import { formatMoment, formatSpan, now } from "../../time.ts";
import { type History, runUnderWay } from "./history-reader.ts";
import { kindOf, stretchOf } from "./lanes.ts";
import { TaskTimes } from "./task-times.tsx";
import { Lane, type LaneProps, MARK_NAMES } from "./timeline.tsx";

interface TaskRowProps extends LaneProps {
  /** The cluster's error is shown once, above its tasks. */
  clusterError: string | null;
  isOld: boolean;
  whyOff: string | undefined;
  onSteer(action: TaskAction, row: HTMLElement | null): void;
}

const LISTED_RUNS = 10;

export function TaskRow({ task, history, collisions, scale, clusterError, isOld, whyOff, onSteer }: TaskRowProps) {
  const row = useRef<HTMLLIElement>(null);
  return (
    <li ref={row} class="task" data-old={isOld}>
      <div class="about">
        <h3>{task.name || "(no name)"}</h3>
        <p>
          <Badge verdict={task.verdict} isOld={isOld} />
          <span class="dim">{task.type}</span>
        </p>
      </div>
      <div class="story">
        <Lane task={task} history={history} collisions={collisions} scale={scale} />
        {!isOld && runUnderWay(history) && (
          <Progress label={`Progress of ${mention(task)}`} percent={history?.percent} />
        )}
        <Notes task={task} history={history} collisions={collisions} clusterError={clusterError} />
        <TaskTimes task={task} />
        <Details task={task} history={history} />
      </div>
      {isAskedFor(task) ? (
        <Acts task={task} whyOff={whyOff} onSteer={(action) => onSteer(action, row.current)} />
      ) : (
        <p class="dim maker">
          {task.source === "sctool" ? "Made with sctool" : "Made by the Operator"} <code>{shortIdOf(task)}</code>
        </p>
      )}
    </li>
  );
}

function Acts({
  task,
  whyOff,
  onSteer,
}: Pick<TaskRowProps, "task" | "whyOff"> & { onSteer(action: TaskAction): void }) {
  const subject = mention(task);
  const barred = whyOff ?? (task.id ? undefined : "Manager is not known to hold this task.");
  return (
    <div class="acts">
      <Button
        label="Run"
        subject={subject}
        whyOff={barred ?? (task.verdict === "running" ? "It is running." : undefined)}
        onPress={() => onSteer("run")}
      />
      {isOwn(task) && (
        <Button
          label={task.disabled ? "Resume" : "Pause"}
          subject={subject}
          whyOff={barred ?? (task.suspended ? "Its ScyllaTaskPolicy suspends it; change it there." : undefined)}
          onPress={() => onSteer(task.disabled ? "resume" : "pause")}
        />
      )}
      {task.guarded && <Button label="Release" subject={subject} whyOff={barred} onPress={() => onSteer("confirm")} />}
    </div>
  );
}

function Notes({
  task,
  history,
  collisions,
  clusterError,
}: Pick<TaskRowProps, "task" | "history" | "collisions" | "clusterError">) {
  const collision = collisions && describeFirstCollision(collisions);
  return (
    <>
      {task.verdict === "overdue" && <Note kind="trouble">{`overdue: ${whyOverdue(history)}`}</Note>}
      {task.error && task.error !== clusterError && (
        <Note kind={isTrouble(task.verdict) ? "trouble" : "plain"}>{task.error}</Note>
      )}
      {task.notice && <Note kind="notice">{task.notice}</Note>}
      {task.lostId && (
        <Note kind="notice">
          Manager lost this task; its earlier snapshots are filed under the id <code>{task.lostId}</code>
        </Note>
      )}
      {collision && <Note kind="notice">{collision}</Note>}
      {history?.error && !clusterError && <Note kind="notice">{`past runs cannot be read: ${history.error}`}</Note>}
    </>
  );
}

function whyOverdue(history: History | undefined): string {
  const startedAt = runUnderWay(history)?.startedAt;
  const hang = startedAt && now() - Date.parse(startedAt);
  return hang ? `a run has been going for ${formatSpan(hang)}` : MEANING.overdue;
}

function describeFirstCollision(collisions: Map<number, TaskView>): string | undefined {
  const [first] = [...collisions].sort(([a], [b]) => a - b);
  if (!first) return undefined;
  const [at, other] = first;
  const soon = [...collisions.keys()].filter((start) => start < now() + 7 * DAY_MS).length;
  const total = soon > 1 ? `; ${count(soon, "collision")} within a week` : "";
  return `collides with ${mention(other)} on ${formatMoment(at)}${total}`;
}

function Details({ task, history }: Pick<TaskRowProps, "task" | "history">) {
  const { id, historyKnown } = task;
  const runs = history?.runs.slice(0, LISTED_RUNS) ?? [];
  return (
    <details>
      <summary>Runs and id</summary>
      {runs.length > 0 && (
        <Table class="runs" columns={["Started", "Took", "Outcome"]}>
          {runs.map((run) => (
            <RunRow key={run.id} run={run} />
          ))}
        </Table>
      )}
      <p class="dim">
        {id ? (
          <>
            Task id <code>{id}</code>
          </>
        ) : historyKnown ? (
          "Manager does not hold this task."
        ) : (
          "Its id is unknown."
        )}
      </p>
    </details>
  );
}

function RunRow({ run }: { run: RunView }) {
  const { from, to } = stretchOf(run, now());
  const hasTimes = !Number.isNaN(from);
  return (
    <tr>
      <td>{hasTimes && formatMoment(from)}</td>
      <td>{hasTimes && formatSpan(to - from)}</td>
      <td>{[MARK_NAMES[kindOf(run)], run.cause].filter(Boolean).join(": ")}</td>
    </tr>
  );
}
