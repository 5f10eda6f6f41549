// Building pages. Strings only ever become text nodes, so nothing that a user named can become markup.

const flat = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el("button.primary", {onclick}, "Start")`. Children that are null, false or empty are left out. */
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

export const fill = (node, ...children) => node.replaceChildren(...flat(children));

/** Call `draw` only when its arguments have changed, which leaves focus and selection alone in between. */
export function whenChanged(draw) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key === last) return;
    last = key;
    draw(...values);
  };
}

export const field = (label, control, hint) =>
  el(".field", el("label", el("span.label", label), control), hint && el("span.hint", hint));

export const checkbox = (label, properties = {}) => {
  const input = el("input", { type: "checkbox", ...properties });
  return Object.assign(el("label.check", input, el("span", label)), { input });
};

/** A select of `[value, text]` pairs. Its `offer` changes them and keeps the choice where it can. */
export function select(pairs, properties = {}) {
  const node = el("select");
  node.offer = whenChanged((offered) => {
    const chosen = node.value;
    fill(
      node,
      offered.map(([value, text]) => el("option", { value }, text)),
    );
    if (offered.some(([value]) => String(value) === chosen)) node.value = chosen;
  });
  node.offer(pairs);
  return Object.assign(node, properties);
}

export function toast(message, level = "error") {
  const host = document.querySelector(".toasts") ?? document.body.appendChild(el(".toasts", { popover: "manual" }));
  const node = el(`.toast.${level}`, { role: "alert" }, el("span", message));
  node.append(el("button.quiet", { onclick: () => node.remove(), "aria-label": "Dismiss" }, "×"));
  fill(host, node);
  host.togglePopover(false);
  host.showPopover(); // shown last, so it lies above any dialog
  if (level !== "error") setTimeout(() => node.remove(), 3000);
}

/** A handler whose button is busy while it runs, and whose failure is shown. */
export const asHandler = (work) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  const button = event?.submitter ?? event?.currentTarget;
  if (button?.ariaBusy) return;
  if (button) button.ariaBusy = "true";
  try {
    await work(event);
  } catch (error) {
    toast(error.message);
  } finally {
    if (button) button.ariaBusy = null;
  }
};

/** A modal. With `submit`, it closes once that has succeeded, and shows why if it fails. */
export function dialog({ title, body, action, submit, danger = false, required = false, wide = false }) {
  const fault = el("p.fault", { role: "alert" });
  const onsubmit = asHandler(async () => {
    try {
      await submit();
      node.close("done");
    } catch (error) {
      fault.textContent = error.message;
    }
  });
  const footer = el(
    "footer",
    !required && el("button", { onclick: () => node.close(), autofocus: danger }, submit ? "Cancel" : "Close"),
    submit && el(`button.${danger ? "danger" : "primary"}`, { type: "submit" }, action),
  );
  const onclose = () => (required && node.returnValue !== "done" ? node.showModal() : node.remove());
  const node = el(
    wide ? "dialog.wide" : "dialog",
    { onclose, "aria-label": title },
    el(submit ? "form" : "div", submit && { onsubmit }, el("h2", title), body, fault, footer),
  );
  document.body.appendChild(node).showModal();
  return node;
}
