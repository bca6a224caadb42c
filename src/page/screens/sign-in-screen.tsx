import { useLayoutEffect, useRef } from "preact/hooks";
import { Layout } from "../components/layout.tsx";
import { Callout } from "../components/widgets.tsx";

export function SignInScreen({ rejection, onSignIn }: { rejection?: string; onSignIn(token: string): void }) {
  const token = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    token.current?.focus({ preventScroll: true });
  }, []);

  const submit = (event: Event) => {
    event.preventDefault();
    onSignIn(token.current?.value ?? "");
  };
  return (
    <Layout title="Sign in">
      <form class="card sign-in" onSubmit={submit}>
        <h1>Sign in</h1>
        {rejection && (
          <div role="alert">
            <Callout kind="trouble">Not signed in: {rejection}.</Callout>
          </div>
        )}
        <label for="token">Kubernetes token</label>
        <div class="entry">
          <input ref={token} id="token" name="token" type="password" required autocomplete="off" />
          <button class="primary" type="submit">
            Sign in
          </button>
        </div>
        <p>Use your own bearer token for the cluster, or make one for a service account:</p>
        <pre>kubectl -n NAMESPACE create token ACCOUNT</pre>
        <p class="dim">
          You see the ScyllaClusters that the token may <code>list</code>; the buttons need <code>patch</code>. The
          token is kept for this tab only, and is sent to this service alone.
        </p>
      </form>
    </Layout>
  );
}
