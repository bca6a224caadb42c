import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import type { TaskView } from "../../../api/shapes.ts";
import { linkTo, type Route } from "../../route.ts";
import { identityOf } from "../../tasks.ts";

interface Hold {
  view: string;
  row: HTMLElement;
  /** Each task that was acted on, as it was before. */
  before: Map<string, TaskView>;
}

export interface HeldRow {
  hold(task: TaskView, row: HTMLElement): void;
  /** What to sort and filter a task as. */
  standIn(task: TaskView): TaskView;
}

/** Keeps the row that was acted on under the pointer, so that the next click cannot land on another task. */
export function useHeldRow(route: Route): HeldRow {
  const view = linkTo(route);
  const [latest, setLatest] = useState<Hold>();
  const { row, before } = (latest?.view === view && latest) || {};
  useLayoutEffect(() => setLatest(undefined), [view]);
  useLayoutEffect(() => row && keepHeightsAbove(row), [row]);

  const top = row?.getBoundingClientRect().top;
  useLayoutEffect(() => {
    if (row?.isConnected && top !== undefined && top >= 0 && top < innerHeight) scrollBack(row, top);
  });

  return {
    hold: (task, row) => setLatest({ view, row, before: new Map([[identityOf(task), task], ...(before ?? [])]) }),
    standIn: useCallback((task) => before?.get(identityOf(task)) ?? task, [before]),
  };
}

/** At the top of the page, no scrolling can make up for what shrinks. Returns the undoing. */
function keepHeightsAbove(row: HTMLElement): () => void {
  const above = [...document.querySelectorAll<HTMLElement>(".overview, .toolbar, .task")].filter(
    (element) => row.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING,
  );
  const heights = above.map((element) => element.getBoundingClientRect().height);
  for (const [index, element] of above.entries()) element.style.minHeight = `${heights[index]}px`;
  return () => {
    for (const element of [...above, document.body]) element.style.minHeight = "";
  };
}

function scrollBack(row: HTMLElement, top: number): void {
  const shift = row.getBoundingClientRect().top - top;
  if (Math.abs(shift) < 1) return;
  // A short page has no room to scroll in.
  document.body.style.minHeight = `${scrollY + shift + innerHeight}px`;
  scrollBy(0, shift);
}
