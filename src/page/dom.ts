// Views describe elements, and `draw` changes only what differs, so a refresh keeps focus, scroll and selection.
// Strings only ever become text nodes or attribute values.

type Props = Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>;

export interface Shape {
  tag: string;
  props: Props;
  children: (Shape | string)[];
}

export type Content = Shape | string | false | null | undefined | Content[];

const flatten = (content: Content): (Shape | string)[] =>
  Array.isArray(content) ? content.flatMap(flatten) : content ? [content] : [];

/** `selector` is a tag with classes, such as `p.note.warning`. A `key` ties the element to one thing in a list. */
export function h(selector: string, props: Props = {}, ...children: Content[]): Shape {
  const [tag = "", ...classes] = selector.split(".");
  return { tag, props: { class: classes.join(" ") || undefined, ...props }, children: flatten(children) };
}

const SVG_TAGS = ["svg", "path"];
const drawn = new WeakMap<Node, Shape | string>();

const identityOf = (shape: Shape | string | undefined) =>
  typeof shape === "object" ? `${shape.tag} ${shape.props.key ?? shape.props.class}` : "text";

export function draw(parent: Element, content: Content): void {
  const focused = document.activeElement;
  drawChildren(parent, flatten(content));
  // An element that moves loses focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function drawChildren(parent: Element, shapes: (Shape | string)[]): void {
  const spare = new Map<string, ChildNode[]>();
  for (const node of parent.childNodes) {
    const identity = identityOf(drawn.get(node));
    spare.set(identity, spare.get(identity) ?? []);
    spare.get(identity)?.push(node);
  }
  const nodes = shapes.map((shape) => update(spare.get(identityOf(shape))?.shift() ?? create(shape), shape));
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function create(shape: Shape | string): ChildNode {
  if (typeof shape === "string") return document.createTextNode("");
  if (SVG_TAGS.includes(shape.tag)) return document.createElementNS("http://www.w3.org/2000/svg", shape.tag);
  return document.createElement(shape.tag);
}

function update(node: ChildNode, shape: Shape | string): ChildNode {
  const before = drawn.get(node);
  drawn.set(node, shape);
  if (typeof shape === "string") {
    if (shape !== before) node.textContent = shape;
    return node;
  }
  const props = typeof before === "object" ? before.props : {};
  for (const name of Object.keys({ ...props, ...shape.props })) {
    if (name !== "key" && props[name] !== shape.props[name]) setProp(node as HTMLElement, name, shape.props[name]);
  }
  drawChildren(node as Element, shape.children);
  return node;
}

function setProp(element: HTMLElement, name: string, value: Props[string]): void {
  if (name.startsWith("on") || name === "value") Reflect.set(element, name, value ?? null);
  // The Content-Security-Policy refuses a style attribute, but not the object model.
  else if (name === "style") element.style.cssText = String(value ?? "");
  else if (value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}
