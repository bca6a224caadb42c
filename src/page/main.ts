import { Api } from "./api.ts";
import { ClusterScreen } from "./cluster-screen.ts";
import { type Content, draw, h } from "./dom.ts";
import type { Feed } from "./feed.ts";
import { fleetScreen } from "./fleet-screen.ts";
import { currentRoute, linkTo } from "./route.ts";
import type { Screen } from "./screen.ts";
import { forgetToken, storedToken, storeToken, takeTokenFromLink } from "./session.ts";
import { signInForm } from "./sign-in.ts";
import { formatClock, formatSpan } from "./time.ts";
import { button, byId } from "./widgets.ts";

const TICK_MS = 1000;

let session: { api: Api; fleet: Screen } | undefined;
let screen: Screen | undefined;
let rejection: string | undefined;
/** Where the fleet was left, to come back to. */
const fleetPlace = { link: "#", scrollY: 0 };
let isDrawQueued = false;

function redraw(): void {
  if (isDrawQueued) return;
  isDrawQueued = true;
  requestAnimationFrame(() => {
    isDrawQueued = false;
    render();
  });
}

function render(): void {
  const feed = screen?.feed;
  document.title = `${feed?.isStale ? "Not current · " : ""}${screen?.title ?? "Sign in"} · scylla-task-sync`;
  draw(byId("session"), feed && [freshness(feed), button("Sign out", () => signOut())]);
  draw(byId("stale"), feed?.isStale && staleWarning(feed));
  const isLoading = feed && !feed.data && !feed.error;
  const content = screen?.render(currentRoute()) ?? signInForm(rejection, signIn);
  draw(byId("main"), [content, isLoading && h("p.empty", {}, "Loading…")]);
}

function freshness({ data, isStale, loadedAt }: Feed<unknown>): Content {
  if (!data) return null;
  const age = isStale ? `${formatSpan(Date.now() - loadedAt)} old` : `Updated ${formatClock(loadedAt)}`;
  return h("span.freshness", { "data-stale": isStale }, age);
}

function staleWarning(feed: Feed<unknown>): Content {
  const { data, error, loadedAt } = feed;
  const headline = data ? `Not current: this is how things stood at ${formatClock(loadedAt)}. ` : "Nothing to show. ";
  const cause = error ? `The last request failed: ${error}.` : "Waiting for the service to answer.";
  return h(
    "p",
    {},
    h("span", {}, h("strong", {}, headline), cause),
    button("Try again", () => feed.load()),
  );
}

function signIn(token: string): void {
  storeToken(token);
  navigate();
}

function signOut(reason?: string): void {
  rejection = reason;
  forgetToken();
  navigate();
}

function openSession(token: string): typeof session {
  // A late refusal of an earlier token must not end this session.
  const api: Api = new Api(token, (reason) => session?.api === api && signOut(reason));
  return { api, fleet: fleetScreen(api, redraw) };
}

function navigate(): void {
  takeTokenFromLink();
  const [token, route, before] = [storedToken(), currentRoute(), screen];
  if (before && before === session?.fleet) fleetPlace.scrollY = scrollY;
  if (token !== session?.api.token) {
    session = token ? openSession(token) : undefined;
    screen = undefined;
  }
  if (session && !route.cluster) {
    screen = session.fleet;
    fleetPlace.link = linkTo(route);
  } else if (session && route.cluster && screen?.title !== route.cluster) {
    screen = new ClusterScreen(session.api, route.cluster, fleetPlace.link, redraw);
  }
  if (screen !== before) before?.close?.();
  render();
  if (screen && screen === before) return;
  screen?.feed.load();
  scrollTo(0, screen === session?.fleet ? fleetPlace.scrollY : 0);
  document.querySelector<HTMLElement>(screen ? "h1" : "#token")?.focus({ preventScroll: true });
}

/** A hidden tab asks for nothing, and is marked as not current until it has caught up. */
function tick(): void {
  if (screen?.feed.isStale) render();
  if (!document.hidden) screen?.feed.loadIfDue();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});
document.addEventListener("visibilitychange", tick);
setInterval(tick, TICK_MS);
navigate();
