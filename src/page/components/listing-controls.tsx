import { VERDICTS, type Verdict } from "../../api/shapes.ts";
import { count } from "../count.ts";
import type { Listing } from "../hooks/use-listing.ts";
import { refine } from "../route.ts";
import { MEANING, VerdictIcon } from "./verdicts.tsx";
import { Button } from "./widgets.tsx";

export const Filters = ({ listing }: { listing: Listing }) => (
  <fieldset class="filters" aria-label={`Filter ${listing.noun}s by verdict`}>
    {VERDICTS.map((verdict) => (
      <Filter key={verdict} verdict={verdict} amount={listing.amountOf(verdict)} isOn={listing.verdict === verdict} />
    ))}
  </fieldset>
);

const Filter = ({ verdict, amount, isOn }: { verdict: Verdict; amount: number; isOn: boolean }) => (
  <button
    type="button"
    class="filter"
    data-verdict={amount ? verdict : "none"}
    aria-pressed={isOn}
    title={MEANING[verdict]}
    onClick={() => refine({ verdict: isOn ? undefined : verdict, page: undefined })}
  >
    <span class="label">
      <VerdictIcon verdict={verdict} />
      {verdict}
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
        <Button label="Show all" onPress={() => refine({ search: undefined, verdict: undefined })} />
      </p>
    );
  }
  return (
    <nav class="pager" aria-label="Pages">
      <span role="status">{`${offset + 1}–${offset + shown.length} of ${count(matches, noun)}`}</span>
      <Button label="Previous" isOff={page === 1} onPress={() => refine({ page: page - 1 })} />
      <Button label="Next" isOff={page === pages} onPress={() => refine({ page: page + 1 })} />
    </nav>
  );
}
