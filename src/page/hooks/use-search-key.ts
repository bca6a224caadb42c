import { useListener } from "./use-listener.ts";

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
}

export const useSearchKey = (): void => useListener("keydown", focusSearch);
