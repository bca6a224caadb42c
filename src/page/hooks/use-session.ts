import { createContext } from "preact";
import { useContext, useMemo, useRef, useState } from "preact/hooks";
import { Api } from "../api.ts";

interface Session {
  api: Api;
  signOut(reason?: string): void;
  memory: Map<string, unknown>;
}

export const SessionContext = createContext<Session | undefined>(undefined);

/** Opens a session for each token, and says why the last one was refused. */
export function useSignIn(token: string | null, setToken: (token: null) => void) {
  const [rejection, setRejection] = useState<string>();
  const latestApi = useRef<Api | undefined>(undefined);
  const session = useMemo((): Session | undefined => {
    if (!token) return undefined;
    const signOut = (reason?: string) => {
      setRejection(reason);
      setToken(null);
    };
    // A late refusal of an earlier token must not end this session.
    const api: Api = new Api(token, (reason) => latestApi.current === api && signOut(reason));
    return { api, signOut, memory: new Map() };
  }, [token, setToken]);
  latestApi.current = session?.api;
  return { session, rejection };
}

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("useSession needs a SessionContext above it");
  return session;
}

/** Like a ref, but shared by name, and kept across screens until the token changes. */
export function useSessionMemory<Value extends object>(name: string, initial: Value): Value {
  const { memory } = useSession();
  if (!memory.has(name)) memory.set(name, initial);
  return memory.get(name) as Value;
}
