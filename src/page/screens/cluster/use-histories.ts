import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { TaskView } from "../../../api/shapes.ts";
import { useSession } from "../../hooks/use-session.ts";
import { type History, HistoryReader } from "./history-reader.ts";

type HistoriesById = Map<TaskView["id"], History>;

export interface Histories {
  reader: HistoryReader;
  /** Undefined until the task's runs were read. */
  historyOf(task: TaskView): History | undefined;
}

const NO_RUNS: History = { runs: [], isCut: false };
const UNKNOWN_RUNS: History = { runs: [], isCut: true, error: "Manager has not been read" };

export function useHistories(clusterKey: string): Histories {
  const { api } = useSession();
  const [known, setKnown] = useState<HistoriesById>(new Map());
  const reader = useMemo(() => {
    const read: HistoriesById = new Map();
    let frame = 0;
    return new HistoryReader(api, clusterKey, (task, history) => {
      read.set(task.id, history);
      // Each change has every collision worked out again, so answers that come within one frame make one change.
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => setKnown(new Map(read)));
    });
  }, [api, clusterKey]);
  useLayoutEffect(() => () => reader.want([]), [reader]);

  const historyOf = useCallback(
    (task: TaskView) => {
      if (task.id) return known.get(task.id);
      return task.historyKnown ? NO_RUNS : UNKNOWN_RUNS;
    },
    [known],
  );
  return { reader, historyOf };
}
