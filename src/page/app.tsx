import { ToastProvider } from "./components/toasts.tsx";
import { useNavigation } from "./hooks/use-navigation.ts";
import { useSearchKey } from "./hooks/use-search-key.ts";
import { SessionContext, useSignIn } from "./hooks/use-session.ts";
import type { Route } from "./route.ts";
import { ClusterScreen } from "./screens/cluster/cluster-screen.tsx";
import { FleetScreen } from "./screens/fleet/fleet-screen.tsx";
import { SignInScreen } from "./screens/sign-in-screen.tsx";

function Routes({ route }: { route: Route }) {
  if (route.cluster) return <ClusterScreen clusterKey={route.cluster} route={route} />;
  return <FleetScreen route={route} />;
}

export function App() {
  const { route, token, setToken } = useNavigation();
  const { session, rejection } = useSignIn(token, setToken);
  useSearchKey();
  // The key names what is shown, so that no state, dialog or toast carries over to something else.
  return (
    <ToastProvider key={`${token} ${route.cluster}`}>
      {session ? (
        <SessionContext.Provider value={session}>
          <Routes route={route} />
        </SessionContext.Provider>
      ) : (
        <SignInScreen rejection={rejection} onSignIn={setToken} />
      )}
    </ToastProvider>
  );
}
