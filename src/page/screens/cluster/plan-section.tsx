import type { ComponentChildren } from "preact";
import { type ChangeView, describeTask, type PlanView, taskKey } from "../../../api/shapes.ts";
import { Callout, Note, Table } from "../../components/widgets.tsx";
import { count } from "../../count.ts";
import type { Answer } from "../../hooks/use-request.ts";
import { formatClock } from "../../time.ts";

const LISTED_STEPS = 50;

export function PlanSection({ plan: { data, error, loadedAt } }: { plan: Answer<PlanView> }) {
  const title = data && !error ? `What a sync would do, as of ${formatClock(loadedAt)}` : "What a sync would do";
  return (
    <section class="card plan" aria-label="Plan">
      <div class="toolbar">
        <h2>Plan</h2>
        <span class="dim">{title}</span>
      </div>
      <div class="body">
        {error ? (
          <Callout kind="trouble">The plan cannot be read: {error}</Callout>
        ) : data ? (
          <Steps plan={data} />
        ) : (
          <p class="dim">Reading…</p>
        )}
      </div>
    </section>
  );
}

function Steps({ plan: { error, notices, registration, tasks, orphanedBackups } }: { plan: PlanView }) {
  const steps = tasks.filter(({ action }) => action !== "none");
  const registers = registration.action !== "none";
  const warnings = [...orphanedBackups.map(({ message }) => message), ...notices];
  const unlisted = steps.length - LISTED_STEPS;
  return (
    <>
      {error && <Callout kind="trouble">{error}</Callout>}
      {warnings.slice(0, LISTED_STEPS).map((warning) => (
        <Callout key={warning} kind="notice">
          {warning}
        </Callout>
      ))}
      {registers && (
        <Step action={registration.action} subject="the cluster's registration" changes={registration.changes} />
      )}
      {steps.slice(0, LISTED_STEPS).map((task) => (
        <Step key={taskKey(task)} action={task.action} subject={describeTask(task)} changes={task.changes}>
          {task.error && <Note kind="trouble">{task.error}</Note>}
          {task.notice && <Note kind="notice">{task.notice}</Note>}
          {task.runsAtOnce && <Note kind="notice">it runs as soon as it is written</Note>}
        </Step>
      ))}
      {unlisted > 0 && <p class="dim">And {count(unlisted, "more task")}; scylla-task-sync plan lists them all.</p>}
      {!error && !registers && steps.length === 0 && <p>Nothing to do: Manager holds what the spec asks for.</p>}
    </>
  );
}

interface StepProps {
  action: string;
  subject: string;
  changes: ChangeView[];
  children?: ComponentChildren;
}

const Step = ({ action, subject, changes, children }: StepProps) => (
  <div class="step">
    <h3>
      <span class="action" data-action={action}>
        {action}
      </span>
      {` ${subject}`}
    </h3>
    {children}
    {changes.length > 0 && (
      <Table class="changes" columns={["Field", "In Manager", "After the sync"]}>
        {changes.map(({ field, from, to }) => (
          <tr key={field}>
            <td>{field}</td>
            <ValueCell value={from} />
            <ValueCell value={to} />
          </tr>
        ))}
      </Table>
    )}
  </div>
);

const ValueCell = ({ value }: { value: unknown }) => (
  <td>{value === undefined ? <span class="dim">–</span> : <code>{JSON.stringify(value)}</code>}</td>
);
