// Search, filters and paging, for the fleet's clusters and for a cluster's tasks.
import { VERDICTS, type Verdict } from "../api/shapes.ts";
import { type Content, h, type Shape } from "./dom.ts";
import { type Route, refine } from "./route.ts";
import { icon, MEANING } from "./verdicts.ts";
import { button, count } from "./widgets.ts";

export interface ListingRules<Item> {
  noun: string;
  pageSize: number;
  textOf(item: Item): string;
  has(item: Item, verdict: Verdict): boolean;
}

export interface Listing<Item> {
  shown: Item[];
  filters: Shape;
  search: Shape;
  footer: Content;
}

export function list<Item>(items: Item[], route: Route, rules: ListingRules<Item>): Listing<Item> {
  const { verdict, search = "" } = route;
  const words = search.toLowerCase().match(/\S+/g);
  const found = words ? items.filter((item) => includesAll(rules.textOf(item).toLowerCase(), words)) : items;
  const chosen = verdict ? found.filter((item) => rules.has(item, verdict)) : found;
  const pages = Math.ceil(chosen.length / rules.pageSize);
  const page = Math.max(1, Math.min(route.page ?? 1, pages));
  const from = (page - 1) * rules.pageSize;
  const shown = chosen.slice(from, from + rules.pageSize);

  const filters = VERDICTS.map((each) => filter(each, found.filter((item) => rules.has(item, each)).length, route));
  const range = `${from + 1}–${from + shown.length} of ${count(chosen.length, rules.noun)}`;
  return {
    shown,
    filters: h("div.filters", { role: "group", "aria-label": `Filter ${rules.noun}s by verdict` }, filters),
    search: searchBox(`Search ${rules.noun}s`, search),
    footer: [pages > 1 && pager(page, pages, range), items.length > 0 && pages === 0 && noMatch(rules.noun)],
  };
}

const includesAll = (text: string, words: string[]) => words.every((word) => text.includes(word));

function filter(verdict: Verdict, amount: number, route: Route): Shape {
  const isOn = route.verdict === verdict;
  const onclick = () => refine({ verdict: isOn ? undefined : verdict, page: undefined });
  return h(
    "button.filter",
    { "data-verdict": amount ? verdict : "none", "aria-pressed": isOn, title: MEANING[verdict], onclick },
    h("span.label", {}, icon(verdict), verdict),
    " ",
    h("b", {}, amount.toLocaleString("en")),
  );
}

const searchBox = (label: string, value: string) =>
  h("input.search", {
    id: "search",
    type: "search",
    value,
    placeholder: `${label}  ( / )`,
    "aria-label": label,
    autocomplete: "off",
    spellcheck: false,
    oninput: ({ target }) => refine({ search: (target as HTMLInputElement).value, page: undefined }),
  });

function pager(page: number, pages: number, range: string): Shape {
  const turn = (label: string, to: number) => button(label, () => refine({ page: to }), to < 1 || to > pages);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span", { role: "status" }, range),
    turn("Previous", page - 1),
    turn("Next", page + 1),
  );
}

const noMatch = (noun: string) =>
  h(
    "p.empty",
    { role: "status" },
    `No ${noun} matches. `,
    button("Show all", () => refine({ search: undefined, verdict: undefined })),
  );
