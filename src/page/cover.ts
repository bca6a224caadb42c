import type { ClusterView, Verdict } from "../api/shapes.ts";
import { backupsOf, lastGoodRun } from "./tasks.ts";

/** A cluster's protection, with `unprotected` split by what is missing. Each cluster has exactly one. */
export const COVERS = ["no backup", "none succeeded", "bad snapshot", "too old", "unknown", "protected"] as const;
export type Cover = (typeof COVERS)[number];

export const COVER_MEANING: Record<Cover, string> = {
  "no backup": "it has no recurring backup",
  "none succeeded": "it has a recurring backup, but none has succeeded",
  "bad snapshot": "its last snapshot is missing, incomplete or broken, or was taken while it was half restored",
  "too old": "its last snapshot is past its deadline",
  unknown: "Manager has not been read, or its last snapshot could not be listed",
  protected: "a recurring backup has a snapshot within its deadline",
};

const FLAWS = ["Missing", "Incomplete", "Broken", "HalfRestored"];

export function coverOf({ protection: { state, reasons }, tasks }: ClusterView): Cover {
  if (state !== "unprotected") return state;
  if (reasons.some(({ reason }) => reason === "NoBackup")) return "no backup";
  if (reasons.some(({ reason }) => FLAWS.includes(reason))) return "bad snapshot";
  const recurring = backupsOf(tasks).filter((task) => task.recurring);
  return lastGoodRun(recurring) ? "too old" : "none succeeded";
}

/** The verdict whose colour and icon it borrows. */
export function lookOf(cover: Cover): Verdict {
  if (cover === "protected") return "ok";
  return cover === "unknown" ? "pending" : "unprotected";
}

export const isWaived = ({ protection }: ClusterView): boolean =>
  protection.reasons.some(({ reason }) => reason === "Waived");
