import { describeTask, isTrouble, type RunView, type TaskAction, type TaskView } from "../../../api/shapes.ts";
import { Badge, MEANING } from "../../components/verdicts.tsx";
import { Button, Note, RelativeTime, Table } from "../../components/widgets.tsx";
import { count } from "../../count.ts";
import { formatMoment, formatSpan, now } from "../../time.ts";
import type { History } from "./history-reader.ts";
import { kindOf, stretchOf } from "./lanes.ts";
import { Lane, type LaneProps, MARK_NAMES } from "./timeline.tsx";

interface TaskRowProps extends LaneProps {
  /** The cluster's error is shown once, above its tasks. */
  clusterError: string | null;
  isOld: boolean;
  mayAct: boolean;
  onSteer(action: TaskAction): void;
}

const LISTED_RUNS = 10;

export function TaskRow({ task, history, collisions, scale, clusterError, isOld, mayAct, onSteer }: TaskRowProps) {
  const isOff = !mayAct || !task.id;
  const subject = describeTask(task);
  return (
    <li class="task" data-old={isOld}>
      <div class="about">
        <h3>{task.name || "(no name)"}</h3>
        <p>
          <Badge verdict={task.verdict} isOld={isOld} />
          <span class="dim">{task.type}</span>
        </p>
      </div>
      <div class="story">
        <Lane task={task} history={history} collisions={collisions} scale={scale} />
        <Notes task={task} history={history} collisions={collisions} clusterError={clusterError} />
        <Details task={task} history={history} />
      </div>
      <div class="acts">
        <Button
          label="Run"
          subject={subject}
          isOff={isOff || task.verdict === "running"}
          onPress={() => onSteer("run")}
        />
        <Button
          label={task.disabled ? "Resume" : "Pause"}
          subject={subject}
          isOff={isOff || task.suspended}
          onPress={() => onSteer(task.disabled ? "resume" : "pause")}
        />
      </div>
    </li>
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
      {collision && <Note kind="notice">{collision}</Note>}
      {history?.error && !clusterError && <Note kind="notice">{`past runs cannot be read: ${history.error}`}</Note>}
    </>
  );
}

function whyOverdue(history: History | undefined): string {
  const [latest] = history?.runs ?? [];
  const hang = latest?.startedAt && kindOf(latest) === "running" && now() - Date.parse(latest.startedAt);
  return hang ? `a run has been going for ${formatSpan(hang)}` : MEANING.overdue;
}

function describeFirstCollision(collisions: Map<number, TaskView>): string | undefined {
  const [first] = [...collisions].sort(([a], [b]) => a - b);
  if (!first) return undefined;
  const [at, other] = first;
  const total = collisions.size > 1 ? `; ${count(collisions.size, "collision")} ahead` : "";
  return `collides with ${describeTask(other)} on ${formatMoment(at)}${total}`;
}

function Details({ task, history }: Pick<TaskRowProps, "task" | "history">) {
  const { id, lastSuccess, maxAge } = task;
  const [nextRun] = task.nextRuns;
  const runs = history?.runs.slice(0, LISTED_RUNS) ?? [];
  return (
    <details>
      <summary>
        {lastSuccess ? (
          <>
            Last success <RelativeTime time={lastSuccess} />
          </>
        ) : (
          "No success yet"
        )}
        {maxAge && ` (objective: ${maxAge})`}
        {nextRun ? (
          <>
            {" · next "}
            <RelativeTime time={nextRun} />
            {`, ${formatMoment(Date.parse(nextRun))}`}
          </>
        ) : (
          " · no run is scheduled"
        )}
      </summary>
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
        ) : (
          "Manager does not hold this task."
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
