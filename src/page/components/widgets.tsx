import type { ComponentChildren } from "preact";
import { MINUTE_MS } from "../../shared/time.ts";
import { formatMoment, formatSpan, now } from "../time.ts";

interface Parent {
  children: ComponentChildren;
}

interface ButtonProps {
  label: string;
  /** What it acts on, for a screen reader. */
  subject?: string;
  /** Turns it off. */
  whyOff?: string;
  onPress(): unknown;
}

/**
 * One that is off stays focusable, so the keyboard keeps its place.
 * The second click of a double click is ignored, since by then another button may be in its place.
 */
export const Button = ({ label, subject, whyOff, onPress }: ButtonProps) => (
  <button
    type="button"
    aria-disabled={whyOff !== undefined}
    title={whyOff}
    aria-label={subject && `${label} ${subject}`}
    onClick={({ detail: clicks }) => whyOff === undefined && clicks < 2 && onPress()}
  >
    {label}
  </button>
);

export const Callout = ({ kind, children }: Parent & { kind: "trouble" | "notice" }) => (
  <p class={`callout ${kind}`}>{children}</p>
);

export const Note = ({ kind, children }: Parent & { kind: "trouble" | "notice" | "plain" }) => (
  <p class={`note ${kind}`}>{children}</p>
);

/** Without a percent, it shows only that work goes on. */
export const Progress = ({ label, percent }: { label: string; percent: number | null | undefined }) => (
  <p class="progress">
    {typeof percent === "number" ? (
      <>
        <progress key="known" aria-label={label} max={100} value={percent} />
        <b>{`${Math.floor(percent)}%`}</b>
      </>
    ) : (
      <progress key="unknown" aria-label={label} />
    )}
  </p>
);

export const Fact = ({ term, children }: Parent & { term: string }) => (
  <div>
    <dt>{term}</dt>
    <dd>{children}</dd>
  </div>
);

export const Table = ({ class: name, columns, children }: Parent & { class: string; columns: string[] }) => (
  <table class={name}>
    <thead>
      <tr>
        {columns.map((column) => (
          <th key={column} scope="col">
            {column}
          </th>
        ))}
      </tr>
    </thead>
    <tbody>{children}</tbody>
  </table>
);

export const Moment = ({ time }: { time: string }) => (
  <>
    <b>
      <RelativeTime time={time} />
    </b>
    {`, ${formatMoment(Date.parse(time))}`}
  </>
);

export function RelativeTime({ time }: { time: string }) {
  const at = Date.parse(time);
  const ahead = at - now();
  const span = Math.abs(ahead) < MINUTE_MS ? "<1 min" : formatSpan(Math.abs(ahead));
  // An answer's clock may be a moment ahead of ours.
  return (
    <time dateTime={time} title={formatMoment(at)}>
      {ahead > 2000 ? `in ${span}` : `${span} ago`}
    </time>
  );
}
