import type { ClusterView } from "../../api/shapes.ts";
import type { Answer } from "./use-request.ts";
import { useSessionMemory } from "./use-session.ts";

interface FleetPlace {
  link: string;
  scrollY: number;
  answer?: Answer<ClusterView[]>;
}

/** Where the fleet was left, to come back to. */
export const useFleetPlace = () => useSessionMemory<FleetPlace>("fleet", { link: "#", scrollY: 0 });
