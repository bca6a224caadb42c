import type { TaskView } from "../../../api/shapes.ts";
import { Moment } from "../../components/widgets.tsx";

const Time = ({ label, time }: { label: string; time: string }) => (
  <span>
    {`${label} `}
    <Moment time={time} />
  </span>
);

export function LastSuccess({ task: { lastSuccess, historyKnown } }: { task: TaskView }) {
  if (lastSuccess) return <Time label="Last success" time={lastSuccess} />;
  return <span>{historyKnown ? "No success yet" : "Last success unknown"}</span>;
}

export function TaskTimes({ task }: { task: TaskView }) {
  const { lastFailure, deadline, maxAge, historyKnown } = task;
  const [nextRun] = task.nextRuns;
  return (
    <p class="times">
      <LastSuccess task={task} />
      {lastFailure && <Time label="Last failure" time={lastFailure} />}
      {nextRun ? (
        <Time label="Next run" time={nextRun} />
      ) : (
        <span>{historyKnown ? "No run is scheduled" : "Next run unknown"}</span>
      )}
      {deadline && <Time label={maxAge ? `Deadline (maxAge ${maxAge})` : "Deadline"} time={deadline} />}
    </p>
  );
}
