import { useListener } from "./use-listener.ts";

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  if (document.querySelector("dialog[open]")) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
}

export const useSearchKey = (): void => useListener("keydown", focusSearch);
