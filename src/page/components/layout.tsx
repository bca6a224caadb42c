import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";

interface LayoutProps {
  title: string;
  session?: ComponentChildren;
  warning?: ComponentChildren;
  children: ComponentChildren;
}

export function Layout({ title, session, warning, children }: LayoutProps) {
  useLayoutEffect(() => {
    document.title = `${title} · scylla-task-sync`;
  }, [title]);
  return (
    <>
      <header>
        <a class="brand" href="./#">
          <img src="page/icon.svg" alt="" width="22" height="22" />
          scylla-task-sync
        </a>
        <div id="session">{session}</div>
      </header>
      <div id="stale" role="alert">
        {warning}
      </div>
      <main>{children}</main>
    </>
  );
}
