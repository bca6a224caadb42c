import type { ClusterView, Verdict } from "../api/shapes.ts";
import { backupsOf, lastGoodRun } from "./tasks.ts";

/** A cluster's protection, with `unprotected` split by what is missing. Each cluster has exactly one. */
export const COVERS = ["no backup", "none succeeded", "too old", "unknown", "protected"] as const;
export type Cover = (typeof COVERS)[number];

export const COVER_MEANING: Record<Cover, string> = {
  "no backup": "it has no recurring backup",
  "none succeeded": "it has a recurring backup, but none has succeeded",
  "too old": "its last snapshot is past its deadline",
  unknown: "Manager has not been read",
  protected: "a recurring backup has a snapshot within its deadline",
};

export function coverOf({ protection: { state, reasons }, tasks }: ClusterView): Cover {
  if (state !== "unprotected") return state;
  if (reasons.some(({ reason }) => reason === "NoBackup")) return "no backup";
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
