import { ToastProvider } from "./components/toasts.tsx";
import { useNavigation } from "./hooks/use-navigation.ts";
import { useSearchKey } from "./hooks/use-search-key.ts";
import { SessionContext, useSignIn } from "./hooks/use-session.ts";
import type { Route } from "./route.ts";
import { ClusterScreen } from "./screens/cluster/cluster-screen.tsx";
import { FleetScreen } from "./screens/fleet/fleet-screen.tsx";
import { SignInScreen } from "./screens/sign-in-screen.tsx";

/** A screen's `key` names what it shows, so that its state never carries over to something else. */
function Routes({ route }: { route: Route }) {
  if (route.cluster) return <ClusterScreen key={route.cluster} clusterKey={route.cluster} route={route} />;
  return <FleetScreen route={route} />;
}

export function App() {
  const { route, token, setToken } = useNavigation();
  const { session, rejection } = useSignIn(token, setToken);
  useSearchKey();
  return (
    <ToastProvider>
      {session ? (
        <SessionContext.Provider key={token} value={session}>
          <Routes route={route} />
        </SessionContext.Provider>
      ) : (
        <SignInScreen rejection={rejection} onSignIn={setToken} />
      )}
    </ToastProvider>
  );
}
