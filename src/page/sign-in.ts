import { h, type Shape } from "./dom.ts";
import { callout } from "./widgets.ts";

export function signInForm(rejection: string | undefined, signIn: (token: string) => void): Shape {
  const onsubmit = (event: Event) => {
    event.preventDefault();
    signIn(String(new FormData(event.target as HTMLFormElement).get("token")));
  };
  const code = (text: string) => h("code", {}, text);
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", {}, "Sign in"),
    rejection && h("div", { role: "alert" }, callout("trouble", `Not signed in: ${rejection}.`)),
    h("label", { for: "token" }, "Kubernetes token"),
    h(
      "div.entry",
      {},
      h("input", { id: "token", name: "token", type: "password", required: true, autocomplete: "off" }),
      h("button.primary", { type: "submit" }, "Sign in"),
    ),
    h("p", {}, "Use your own bearer token for the cluster, or make one for a service account:"),
    h("pre", {}, "kubectl -n NAMESPACE create token ACCOUNT"),
    h(
      "p.dim",
      {},
      ["You see the ScyllaClusters that the token may ", code("list"), "; the buttons need ", code("patch"), ". "],
      "The token is kept for this tab only, and is sent to this service alone.",
    ),
  );
}
