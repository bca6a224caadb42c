import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Feed } from "../hooks/use-polling.ts";
import { useSession } from "../hooks/use-session.ts";
import { formatClock } from "../time.ts";
import { Layout } from "./layout.tsx";
import { Button, RelativeTime } from "./widgets.tsx";

interface ScreenProps {
  title: string;
  feed: Feed<unknown>;
  /** When the service last read from Manager what the feed holds. */
  readAt: string | null | undefined;
  /** Above the title. */
  back?: ComponentChildren;
  /** Beside the title. */
  aside?: ComponentChildren;
  initialScrollY?: number;
  children: ComponentChildren;
}

/** The frame of every signed-in screen. It says how fresh the feed is, and opens with focus on the title. */
export function Screen({ title, feed, readAt, back, aside, initialScrollY = 0, children }: ScreenProps) {
  const { signOut } = useSession();
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, initialScrollY);
    heading.current?.focus({ preventScroll: true });
  }, [initialScrollY]);
  return (
    <Layout
      title={feed.isStale ? `Not current · ${title}` : title}
      session={
        <>
          {feed.data !== undefined && <Freshness readAt={readAt} isStale={feed.isStale} />}
          <Button label="Sign out" onPress={() => signOut()} />
        </>
      }
      warning={feed.isStale && <StaleWarning feed={feed} />}
    >
      {back}
      <div class="heading">
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {aside}
      </div>
      {children}
      {!feed.data && !feed.error && <p class="empty">Loading…</p>}
    </Layout>
  );
}

const Freshness = ({ readAt, isStale }: Pick<ScreenProps, "readAt"> & { isStale: boolean }) => (
  <span class="freshness" data-stale={isStale}>
    {readAt ? (
      <>
        Updated <RelativeTime time={readAt} />
      </>
    ) : (
      "Nothing read from Manager"
    )}
  </span>
);

function StaleWarning({ feed: { data, error, loadedAt, reload } }: { feed: Feed<unknown> }) {
  const headline = data ? `Not current: this is how things stood at ${formatClock(loadedAt)}. ` : "Nothing to show. ";
  const cause = error ? `The last request failed: ${error}.` : "Waiting for the service to answer.";
  return (
    <p>
      <span>
        <strong>{headline}</strong>
        {cause}
      </span>
      <Button label="Try again" onPress={reload} />
    </p>
  );
}
