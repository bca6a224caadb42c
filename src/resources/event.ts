export interface ClusterEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** It tells of a state and not of an act, so it is not told again while Kubernetes still has it. */
  once?: boolean;
}
