import { useEffect, useRef } from "preact/hooks";

/** Calls back when a value differs from that of the render before, and so not at the first. */
export function useChange(value: unknown, onChange: () => void): void {
  const seen = useRef(value);
  useEffect(() => {
    if (value !== seen.current) onChange();
    seen.current = value;
  });
}
