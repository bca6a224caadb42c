import type { TaskView } from "../../../api/shapes.ts";
import { Badge } from "../../components/verdicts.tsx";
import { Button, Note } from "../../components/widgets.tsx";
import { mention } from "../../tasks.ts";
import { LastSuccess } from "./task-times.tsx";

interface RetiredSectionProps {
  tasks: TaskView[];
  whyOff: string | undefined;
  onDelete(task: TaskView): void;
}

export function RetiredSection({ tasks, whyOff, onDelete }: RetiredSectionProps) {
  if (tasks.length === 0) return null;
  return (
    <section class="card retired" aria-label="Retired backups">
      <div class="toolbar">
        <h2>Retired backups</h2>
        <span class="dim">Kept for their snapshots</span>
      </div>
      <ul>
        {tasks.map((task) => (
          <li key={task.id} class="task">
            <div class="about">
              <h3>{task.name}</h3>
              <p>
                <Badge verdict={task.verdict} isOld={false} />
              </p>
            </div>
            <div class="story">
              <p>{task.notice}</p>
              <Note kind="plain">
                <LastSuccess task={task} /> · Task id <code>{task.id}</code>
              </Note>
            </div>
            <div class="acts">
              <Button label="Delete" subject={mention(task)} whyOff={whyOff} onPress={() => onDelete(task)} />
            </div>
          </li>
        ))}
      </ul>
    </section>
  );
}
