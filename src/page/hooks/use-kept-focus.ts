import { useLayoutEffect } from "preact/hooks";

/** In a browser without `moveBefore`, a row that moves loses focus. This gives it back after each render. */
export function useKeptFocus(): void {
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (focused instanceof HTMLElement && document.activeElement === document.body)
      focused.focus({ preventScroll: true });
  });
}
