import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Verdict } from "../../api/shapes.ts";
import type { Route } from "../route.ts";
import { useKeptFocus } from "./use-kept-focus.ts";

export interface ListingRules<Item> {
  noun: string;
  pageSize: number;
  textOf(item: Item): string;
  /** An item that is searched for by one of these comes first. */
  namesOf(item: Item): string[];
  /** For a phrase that means more than its words do. */
  testFor?(phrase: string): ((item: Item) => boolean) | undefined;
  has(item: Item, verdict: Verdict): boolean;
  /** The route's filters other than the verdict. */
  passes?(item: Item, route: Route): boolean;
}

export interface Listing<Item = unknown> {
  noun: string;
  search: string;
  verdict: Verdict | undefined;
  /** What the search found, before any filter. */
  found: Item[];
  /** How many of those have a verdict. */
  amountOf(verdict: Verdict): number;
  /** How many items pass both the search and the filters. */
  matches: number;
  page: number;
  pages: number;
  /** How many matches lie before this page. */
  offset: number;
  shown: Item[];
}

const itself = <Item>(item: Item) => item;

/** Searches, filters and pages a list as the route says. An item is found and filtered as its `standIn` would be. */
export function useListing<Item>(
  items: Item[],
  route: Route,
  rules: ListingRules<Item>,
  standIn: (item: Item) => Item = itself,
): Listing<Item> {
  useKeptFocus();
  useTopOfPage(route.page);
  const { verdict, search = "" } = route;
  const found = useMemo(() => find(items, search, rules, standIn), [items, search, rules, standIn]);

  const chosen = found.filter(
    (item) => (!verdict || rules.has(standIn(item), verdict)) && (rules.passes?.(item, route) ?? true),
  );
  const pages = Math.ceil(chosen.length / rules.pageSize);
  const page = Math.max(1, Math.min(route.page ?? 1, pages));
  const offset = (page - 1) * rules.pageSize;
  return {
    noun: rules.noun,
    search,
    verdict,
    found,
    amountOf: (wanted) => found.filter((item) => rules.has(item, wanted)).length,
    matches: chosen.length,
    page,
    pages,
    offset,
    shown: chosen.slice(offset, offset + rules.pageSize),
  };
}

function find<Item>(items: Item[], search: string, rules: ListingRules<Item>, standIn: (item: Item) => Item): Item[] {
  const words = search.toLowerCase().match(/\S+/g);
  if (!words) return items;
  const phrase = words.join(" ");
  const matches = rules.testFor?.(phrase) ?? ((item: Item) => includesAll(rules.textOf(item).toLowerCase(), words));
  const named = items.filter((item) => rules.namesOf(item).some((name) => name.toLowerCase() === phrase));
  return [...new Set([...named, ...items.filter((item) => matches(standIn(item)))])];
}

const includesAll = (text: string, words: string[]) => words.every((word) => text.includes(word));

function useTopOfPage(page: number | undefined): void {
  const shown = useRef(page);
  useLayoutEffect(() => {
    if (shown.current !== page) scrollTo(0, 0);
    shown.current = page;
  }, [page]);
}
