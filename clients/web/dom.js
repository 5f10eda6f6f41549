// Helpers for building pages. Strings only ever become text nodes, so nothing that a user typed can become markup.

const flat = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/**
 * Make an element, as in `el("button.primary", {onclick}, "Start")`. The name is a tag (by default `div`) with its
 * classes. An object may follow with its properties, and then its children. Null, false and empty ones are left out.
 */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  if (tag === "button") node.type = "button";
  const { style, ...properties } = children[0]?.constructor === Object ? children.shift() : {};
  node.append(...flat(children));
  Object.assign(node.style, style);
  for (const [key, value] of Object.entries(properties)) {
    if (value === null || value === undefined) continue;
    if (key.includes("-")) node.setAttribute(key, value);
    else node[key] = value;
  }
  return node;
}

/** Replace the children of `node`, by the rules of `el`. */
export const fill = (node, ...children) => node.replaceChildren(...flat(children));

/** Wrap `draw` so that it runs only when its arguments have changed, which leaves focus and selection alone. */
export function whenChanged(draw) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key === last) return;
    last = key;
    draw(...values);
  };
}

/** A control with its label above and an optional hint below. */
export const field = (label, control, hint) =>
  el(".field", el("label", el("span.label", label), control), hint && el("span.hint", hint));

/** A labelled checkbox. Its `input` is the box itself. */
export function checkbox(label, properties = {}) {
  const input = el("input", { type: "checkbox", ...properties });
  return Object.assign(el("label.check", input, el("span", label)), { input });
}

/**
 * A select of `[value, text]` pairs. `offer(pairs)` changes them, and `choose(value)` picks one.
 *
 * With `missing`, a choice that is not on offer stays chosen, under the text `missing(value)`. So a model or a stream
 * that has gone is never replaced by another without the user's knowledge.
 */
export function select(pairs, { missing, ...properties } = {}) {
  const node = el("select");
  let offered = [];
  node.choose = (wanted) => {
    const isOffered = offered.some(([value]) => String(value) === String(wanted));
    const kept = !isOffered && wanted && missing ? [[wanted, missing(wanted)]] : [];
    fill(
      node,
      [...offered, ...kept].map(([value, text]) => el("option", { value }, text)),
    );
    if (isOffered || kept.length) node.value = wanted;
  };
  node.offer = whenChanged((next) => {
    offered = next;
    node.choose(node.value);
  });
  node.offer(pairs);
  return Object.assign(node, properties);
}
