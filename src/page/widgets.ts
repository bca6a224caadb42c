import { type Content, draw, h, type Shape } from "./dom.ts";

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

/** One that is off stays focusable, so the keyboard keeps its place. */
export const button = (label: string, act: () => unknown, isOff = false, subject?: string): Shape =>
  h(
    "button",
    {
      type: "button",
      "aria-disabled": isOff,
      "aria-label": subject && `${label} ${subject}`,
      onclick: () => isOff || act(),
    },
    label,
  );

export const callout = (kind: "trouble" | "notice", ...content: Content[]): Shape =>
  h(`p.callout.${kind}`, {}, content);

export const fact = (term: string, value: Content): Shape => h("div", {}, h("dt", {}, term), h("dd", {}, value));

export const table = (selector: string, columns: string[], rows: Shape[]): Shape => {
  const heads = columns.map((column) => h("th", { scope: "col" }, column));
  return h(selector, {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows));
};

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** Focus starts on Cancel, so a stray Enter changes nothing. */
export function confirmAct(verb: string, subject: string, consequence: string, act: () => void): void {
  const dialog = byId("confirm") as HTMLDialogElement;
  const proceed = () => {
    dialog.close();
    act();
  };
  const choices = [button("Cancel", () => dialog.close()), button(verb, proceed)];
  draw(dialog, [h("h2", { id: "question" }, `${verb} ${subject}?`), h("p", {}, consequence), h("footer", {}, choices)]);
  dialog.showModal();
}

const GOOD_NEWS_MS = 6000;
let fading: ReturnType<typeof setTimeout> | undefined;

/** A failure stays until it is dismissed. */
export function announce(kind: "done" | "busy" | "trouble", message: string): void {
  const clear = () => draw(byId("toast"), null);
  clearTimeout(fading);
  if (kind === "done") fading = setTimeout(clear, GOOD_NEWS_MS);
  draw(byId("toast"), h(`p.toast.${kind}`, {}, h("span", {}, message), kind === "trouble" && button("Dismiss", clear)));
}
