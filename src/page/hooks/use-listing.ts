import { useMemo } from "preact/hooks";
import type { Verdict } from "../../api/shapes.ts";
import type { Route } from "../route.ts";
import { useKeptFocus } from "./use-kept-focus.ts";

export interface ListingRules<Item> {
  noun: string;
  pageSize: number;
  textOf(item: Item): string;
  has(item: Item, verdict: Verdict): boolean;
}

export interface Listing<Item = unknown> {
  noun: string;
  search: string;
  verdict: Verdict | undefined;
  /** How many of the items that the search found have a verdict. */
  amountOf(verdict: Verdict): number;
  /** How many items pass both the search and the filter. */
  matches: number;
  page: number;
  pages: number;
  /** How many matches lie before this page. */
  offset: number;
  shown: Item[];
}

/** Searches, filters and pages a list as the route says. */
export function useListing<Item>(items: Item[], route: Route, rules: ListingRules<Item>): Listing<Item> {
  useKeptFocus();
  const { verdict, search = "" } = route;
  const found = useMemo(() => {
    const words = search.toLowerCase().match(/\S+/g);
    return words ? items.filter((item) => includesAll(rules.textOf(item).toLowerCase(), words)) : items;
  }, [items, search, rules]);

  const having = (wanted: Verdict) => found.filter((item) => rules.has(item, wanted));
  const chosen = verdict ? having(verdict) : found;
  const pages = Math.ceil(chosen.length / rules.pageSize);
  const page = Math.max(1, Math.min(route.page ?? 1, pages));
  const offset = (page - 1) * rules.pageSize;
  return {
    noun: rules.noun,
    search,
    verdict,
    amountOf: (wanted) => having(wanted).length,
    matches: chosen.length,
    page,
    pages,
    offset,
    shown: chosen.slice(offset, offset + rules.pageSize),
  };
}

const includesAll = (text: string, words: string[]) => words.every((word) => text.includes(word));
