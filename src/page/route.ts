import { keyOf, parseKey, VERDICTS, type Verdict } from "../api/shapes.ts";
import { COVERS, type Cover } from "./cover.ts";

/** What is shown. It lives in the URL's fragment, so every view has a link. */
export interface Route {
  cluster?: string;
  search?: string;
  verdict?: Verdict;
  protection?: Cover;
  page?: number;
  /** How far the timeline reaches to each side of now, if not a week. */
  span?: "day";
  /** What of a cluster is shown, if not its tasks. */
  view?: "snapshots";
  table?: string;
  /** In the browser's time zone, as a `datetime-local` input has it. */
  before?: string;
}

export function currentRoute(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  const cluster = parseKey(fields.get("cluster") ?? "");
  return {
    cluster: cluster && keyOf(cluster),
    search: fields.get("search") ?? undefined,
    verdict: VERDICTS.find((verdict) => verdict === fields.get("verdict")),
    protection: COVERS.find((cover) => cover === fields.get("protection")),
    page: Number.parseInt(fields.get("page") ?? "", 10) || undefined,
    span: fields.get("span") === "day" ? "day" : undefined,
    view: fields.get("view") === "snapshots" ? "snapshots" : undefined,
    table: fields.get("table") ?? undefined,
    before: fields.get("before") ?? undefined,
  };
}

export function linkTo(route: Route): string {
  const fields = Object.entries(route).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return `#${new URLSearchParams(fields).toString().replaceAll("%2F", "/")}`;
}

/** Unlike a filter, a page is a step that Back undoes. */
export function turnTo(page: number): void {
  location.hash = linkTo({ ...currentRoute(), page: page > 1 ? page : undefined });
}

/** Changes a filter in place, so that Back leaves the view instead of undoing each keystroke. */
export function refine(change: Route): void {
  history.replaceState(null, "", linkTo({ ...currentRoute(), ...change }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
