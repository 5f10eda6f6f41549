// Dialogs, passing messages (toasts), and handlers that show their own failure.

import { el, fill } from "../../dom.js";
import { inFormWords } from "./messages.js";

const TOAST_MS = { info: 3000, error: 10_000 };

const toastHost = () =>
  document.querySelector(".toasts") ?? document.body.appendChild(el(".toasts", { popover: "manual" }));

/** Remove the message on show, as when the user tries again or leaves the view. */
export const clearToast = () => fill(toastHost());

/** Show a message at the top of the window for a few seconds. */
export function toast(message, level = "info") {
  const host = toastHost();
  const dismiss = el("button.quiet", { onclick: clearToast, "aria-label": "Dismiss" }, "×");
  const node = el(`.toast.${level}`, { role: "alert" }, el("span", message), dismiss);
  fill(host, node);
  host.togglePopover(false);
  host.showPopover(); // shown last, so it lies above any dialog
  setTimeout(() => node.remove(), TOAST_MS[level]);
}

/**
 * Make an event handler of `work`. Its button is busy while it runs. A failure is written into the element `fault`,
 * or else shown as a toast, and is cleared at the next try.
 */
export const asHandler = (work, fault) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  const button = event?.submitter ?? event?.currentTarget?.closest("button");
  if (button?.ariaBusy) return;
  if (button) button.ariaBusy = "true";
  clearToast();
  fault?.replaceChildren();
  try {
    await work(event);
  } catch (error) {
    // These are faults of the page itself, so the console gets their stack as well.
    if ([TypeError, ReferenceError, SyntaxError].includes(error.constructor)) reportError(error);
    if (fault) fault.textContent = inFormWords(error.message);
    else toast(inFormWords(error.message), "error");
  } finally {
    if (button) button.ariaBusy = null;
  }
};

/** A place for the failure of a form. It is hidden while it is empty. */
export const faultLine = () => el("p.fault", { role: "alert" });

/**
 * Open a modal dialog. With `submit`, it has a button named `action`, and closes once `submit` has succeeded.
 * A `required` dialog cannot be closed in any other way. Its `signal` aborts when it closes.
 */
export function dialog({ title, body, action, submit, danger = false, required = false, size = "narrow" }) {
  const fault = faultLine();
  const closed = new AbortController();
  const onsubmit = asHandler(async () => {
    await submit();
    node.close("done");
  }, fault);
  const onclose = () => {
    if (required && node.returnValue !== "done") return node.showModal();
    node.remove();
    closed.abort();
  };
  const footer = el(
    "footer",
    !required && el("button", { onclick: () => node.close(), autofocus: danger }, submit ? "Cancel" : "Close"),
    submit && el(`button.${danger ? "danger" : "primary"}`, { type: "submit" }, action),
  );
  const content = el(submit ? "form" : "div", submit && { onsubmit }, el("h2", title), body, fault, footer);
  const node = el(`dialog.${size}`, { onclose, signal: closed.signal, "aria-label": title }, content);
  document.body.appendChild(node).showModal();
  return node;
}

/** Ask before something is deleted. `kind` is a noun such as "model". */
export const confirmDeletion = (kind, body, submit) =>
  dialog({ title: `Delete this ${kind}?`, body, action: "Delete for good", danger: true, submit });
