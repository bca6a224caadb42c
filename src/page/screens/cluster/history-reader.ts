import type { RunView, TaskView } from "../../../api/shapes.ts";
import { DAY_MS, MINUTE_MS } from "../../../shared/time.ts";
import type { Api } from "../../api.ts";
import { describeFailure } from "../../failure.ts";
import { delay, now } from "../../time.ts";
import { kindOf } from "./lanes.ts";

export interface History {
  /** Newest first. */
  runs: RunView[];
  /** Older runs exist, or may. */
  isCut: boolean;
  error?: string;
  /** Of the run that is under way. */
  percent?: number | null;
  /** On the browser's clock. */
  readAt?: number;
}

/** Together these keep the page at half of the API's 100 requests a second. */
const READERS = 3;
const READER_PAUSE_MS = 60;
const KEPT_MS = MINUTE_MS;
/** Nothing else tells the service soon that a run has ended. */
const KEPT_WHILE_RUNNING_MS = 4000;
const RETRY_MS = 10_000;
const SPARE_RUNS = 100;
const MAX_RUNS = 1000;

/** A new run changes one of these. */
const stateOf = ({ id, verdict, error, lastSuccess, lastFailure, nextRuns }: TaskView) =>
  JSON.stringify([id, verdict, error, lastSuccess, lastFailure, nextRuns[0]]);

/** Past runs. Each task's history costs a call to Manager, so only those on the screen are read. */
export class HistoryReader {
  readonly #asked = new Map<TaskView["id"], { state: string; until: number }>();
  #wanted: TaskView[] = [];
  #readers = 0;

  constructor(
    private readonly api: Api,
    private readonly cluster: string,
    private readonly onRead: (task: TaskView, history: History) => void,
  ) {}

  /** Replaces what was wanted before. */
  want(tasks: TaskView[]): void {
    // Two tasks of one name share an id.
    const distinct = new Map(tasks.map((task) => [task.id, task]));
    this.#wanted = [...distinct.values()].filter((task) => {
      const asked = this.#asked.get(task.id);
      return task.id && (asked?.state !== stateOf(task) || Date.now() > asked.until);
    });
    while (this.#readers < READERS && this.#wanted.length > 0) this.#readWanted();
  }

  expire(): void {
    this.#asked.clear();
  }

  async #readWanted(): Promise<void> {
    this.#readers++;
    for (let task = this.#wanted.shift(); task; task = this.#wanted.shift()) {
      await Promise.all([this.#read(task), delay(READER_PAUSE_MS)]);
    }
    this.#readers--;
  }

  async #read(task: TaskView): Promise<void> {
    const asked = { state: stateOf(task), until: Infinity };
    this.#asked.set(task.id, asked);
    const limit = Math.min(MAX_RUNS, runsInAWeek(task) + SPARE_RUNS);
    const history: History = await this.api.runs(this.cluster, task, limit).then(
      (runs) => ({ runs, isCut: runs.length === limit }),
      (error) => ({ runs: [], isCut: true, error: describeFailure(error) }),
    );
    const run = runUnderWay(history);
    // Without it the bar only says that the run goes on.
    if (run) history.percent = (await this.api.run(this.cluster, task, run).catch(() => undefined))?.percent;
    if (this.#asked.get(task.id) !== asked) return;
    asked.until = Date.now() + keptFor(history);
    this.onRead(task, { ...history, readAt: Date.now() });
  }
}

export const runUnderWay = (history: History | undefined): RunView | undefined =>
  history?.runs.slice(0, 1).find((run) => kindOf(run) === "running");

function keptFor(history: History): number {
  if (history.error) return RETRY_MS;
  return runUnderWay(history) ? KEPT_WHILE_RUNNING_MS : KEPT_MS;
}

function runsInAWeek({ nextRuns }: TaskView): number {
  const last = nextRuns.at(-1);
  return last && nextRuns.length > 1
    ? Math.ceil((nextRuns.length * 7 * DAY_MS) / Math.abs(Date.parse(last) - now()))
    : 0;
}
