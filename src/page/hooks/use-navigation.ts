import { useCallback, useState } from "preact/hooks";
import { currentRoute } from "../route.ts";
import { forgetToken, storedToken, storeToken, takeTokenFromLink } from "../token.ts";
import { useListener } from "./use-listener.ts";

function readLocation() {
  takeTokenFromLink();
  return { route: currentRoute(), token: storedToken() };
}

/** The route and the token are one state, since a link may change both at once. */
export function useNavigation() {
  const [current, setCurrent] = useState(readLocation);
  const follow = useCallback(() => setCurrent(readLocation()), []);
  useListener("hashchange", follow);

  const setToken = useCallback(
    (token: string | null) => {
      if (token === null) forgetToken();
      else storeToken(token);
      follow();
    },
    [follow],
  );
  return { ...current, setToken };
}
