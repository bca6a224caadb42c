import type { Content } from "./dom.ts";
import type { Feed } from "./feed.ts";
import type { Route } from "./route.ts";

export interface Screen {
  title: string;
  feed: Feed<unknown>;
  render(route: Route): Content;
  /** Stops asking the service for more. */
  close?(): void;
}
