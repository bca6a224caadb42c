import { currentRoute, linkTo } from "./route.ts";

const STORED_AS = "scylla-task-sync.token";

export const storedToken = (): string | null => sessionStorage.getItem(STORED_AS);
export const storeToken = (token: string): void => sessionStorage.setItem(STORED_AS, token.trim());
export const forgetToken = (): void => sessionStorage.removeItem(STORED_AS);

/** Moves a link's token out of the address bar and the tab's history. */
export function takeTokenFromLink(): void {
  // A token in base64 may hold a plus, which a query would read as a space.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token === null) return;
  history.replaceState(null, "", linkTo(currentRoute()));
  storeToken(token);
}
