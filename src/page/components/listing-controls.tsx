import { VERDICTS, type Verdict } from "../../api/shapes.ts";
import { count } from "../count.ts";
import type { Listing } from "../hooks/use-listing.ts";
import { type Route, refine, turnTo } from "../route.ts";
import { MEANING, VerdictIcon } from "./verdicts.tsx";
import { Button } from "./widgets.tsx";

export const Filters = ({ listing }: { listing: Listing }) => (
  <fieldset class="filters" aria-label={`Filter ${listing.noun}s by verdict`}>
    {VERDICTS.map((verdict) => (
      <Filter
        key={verdict}
        label={verdict}
        look={verdict}
        meaning={MEANING[verdict]}
        amount={listing.amountOf(verdict)}
        isOn={listing.verdict === verdict}
        field="verdict"
      />
    ))}
  </fieldset>
);

interface FilterProps {
  /** The route's field that it sets to its label. */
  field: keyof Route;
  label: string;
  look: Verdict;
  meaning: string;
  amount: number;
  isOn: boolean;
}

export const Filter = ({ field, label, look, meaning, amount, isOn }: FilterProps) => (
  <button
    type="button"
    class="filter"
    data-verdict={amount ? look : "none"}
    aria-pressed={isOn}
    title={meaning}
    onClick={() => refine({ [field]: isOn ? undefined : label, page: undefined })}
  >
    <span class="label">
      <VerdictIcon verdict={look} />
      {label}
    </span>{" "}
    <b>{amount.toLocaleString("en")}</b>
  </button>
);

export const SearchBox = ({ listing: { noun, search } }: { listing: Listing }) => (
  <input
    class="search"
    id="search"
    type="search"
    value={search}
    placeholder={`Search ${noun}s  ( / )`}
    aria-label={`Search ${noun}s`}
    autocomplete="off"
    spellcheck={false}
    onInput={({ currentTarget }) => refine({ search: currentTarget.value, page: undefined })}
  />
);

export function ListingFooter({ listing: { noun, matches, page, pages, offset, shown } }: { listing: Listing }) {
  if (pages === 1) return null;
  if (pages === 0) {
    return (
      <p class="empty" role="status">
        {`No ${noun} matches. `}
        <Button
          label="Show all"
          onPress={() => refine({ search: undefined, verdict: undefined, protection: undefined, before: undefined })}
        />
      </p>
    );
  }
  return (
    <nav class="pager" aria-label="Pages">
      <span role="status">{`${offset + 1}–${offset + shown.length} of ${count(matches, noun)}`}</span>
      <Button
        label="Previous"
        whyOff={page === 1 ? "This is the first page." : undefined}
        onPress={() => turnTo(page - 1)}
      />
      <Button
        label="Next"
        whyOff={page === pages ? "This is the last page." : undefined}
        onPress={() => turnTo(page + 1)}
      />
    </nav>
  );
}
