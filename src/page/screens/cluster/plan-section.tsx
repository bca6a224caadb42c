import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type ChangeView, describeTask, type PlanView, taskKey } from "../../../api/shapes.ts";
import { Button, Callout, Note, Table } from "../../components/widgets.tsx";
import { count } from "../../count.ts";
import { formatSpan } from "../../time.ts";
import { usePlan } from "./use-plan.ts";

const LISTED_STEPS = 50;

export function PlanSection({ clusterKey, syncedAt }: { clusterKey: string; syncedAt: string | null }) {
  const { data, error, loadedAt, reload } = usePlan(clusterKey, syncedAt);
  const [isChecking, setIsChecking] = useState(false);
  const check = () => {
    setIsChecking(true);
    reload().then(() => setIsChecking(false));
  };
  const age = `${formatSpan(Date.now() - loadedAt)} ago`;
  const title = data && !error ? `What a sync would do, as of ${age}` : "What a sync would do";
  return (
    <section class="card plan" aria-label="Plan">
      <div class="toolbar">
        <h2>Plan</h2>
        <span class="dim">{title}</span>
        <Button label="Check again" whyOff={isChecking ? "It is being read." : undefined} onPress={check} />
      </div>
      <div class="body">
        {error ? (
          <Callout kind="trouble">The plan cannot be read: {error}</Callout>
        ) : data ? (
          <Steps plan={data} age={age} />
        ) : (
          <p class="dim">Reading…</p>
        )}
      </div>
    </section>
  );
}

function Steps({
  plan: { error, notices, registration, tasks, warnings, orphanedBackups },
  age,
}: {
  plan: PlanView;
  age: string;
}) {
  const steps = tasks.filter(
    ({ action, retired, error }) => error || (action !== "none" && !(action === "keep" && retired)),
  );
  const registers = registration.action !== "none";
  const cautions = [...[...warnings, ...orphanedBackups].map(({ message }) => message), ...notices];
  const unlisted = steps.length - LISTED_STEPS;
  return (
    <>
      {error && <Callout kind="trouble">{error}</Callout>}
      {cautions.slice(0, LISTED_STEPS).map((warning) => (
        <Callout key={warning} kind="notice">
          {warning}
        </Callout>
      ))}
      {registers && (
        <Step action={registration.action} subject="the cluster's registration" changes={registration.changes} />
      )}
      {steps.slice(0, LISTED_STEPS).map((task) => (
        <Step key={task.id ?? taskKey(task)} action={task.action} subject={describeTask(task)} changes={task.changes}>
          {task.error && <Note kind="trouble">{task.error}</Note>}
          {task.notice && <Note kind="notice">{task.notice}</Note>}
          {task.runsAtOnce && <Note kind="notice">it runs as soon as it is written</Note>}
        </Step>
      ))}
      {unlisted > 0 && <p class="dim">And {count(unlisted, "more task")}; scylla-task-sync plan lists them all.</p>}
      {!error && !registers && steps.length === 0 && (
        <p>{`Nothing to do as of ${age}: Manager held what the spec asks for.`}</p>
      )}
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
        {action === "none" ? "no change" : action}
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
