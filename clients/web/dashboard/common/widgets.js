// Small pieces that several views use: icons, badges, panels, tables and menus.

import { el } from "../../dom.js";
import { sleep } from "../../rewp.js";
import { inFormWords } from "./messages.js";

/** SVG paths on a grid of 24 by 24. The first five are also the levels of a session's verdict. */
const ICONS = {
  good: "M5 12.5l4.5 4.5L19 7.5",
  warning: "M12 3.5L2.5 20h19zM12 10v4.5M12 17.3v.1",
  error: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM12 7.5v5.5M12 16.5v.1",
  waiting: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3.5 2",
  ended: "M7 7h10v10H7z",
  paused: "M9 6v12M15 6v12",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  upload: "M12 16V5M7.5 9L12 4.5 16.5 9M5 20h14",
  outward: "M14 5h5v5M19 5l-8 8M10 6H5v13h13v-5",
  down: "M7 10l5 5 5-5",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const brand = () =>
  el("a.brand", { href: "#", title: "All sessions" }, el("img", { src: "/static/icon.svg", alt: "" }), "rewp");
export const badge = (text, kind = "plain") => el(`span.badge.${kind}`, text);
export const empty = (title, detail) => el(".empty", el("strong", title), detail && el("span", detail));
export const notice = (level, message) => el(`.notice.${level}`, icon(level), el("span", inFormWords(message)));

/** A link that looks like a button, and saves the file at `href` under the name that the service gives it. */
export const downloadLink = (href, text) => el("a.button", { href, download: "" }, icon("download"), text);

/** A list of `[name, description]` pairs. Pairs that are false are left out. */
export const factList = (pairs) =>
  el(
    "dl.summary",
    pairs.filter(Boolean).map(([name, text]) => [el("dt.soft", name), el("dd", text)]),
  );

/** A button that opens a list below itself. Put the items into `list`. */
export function menu(label) {
  const place = () => {
    const { bottom, right } = button.getBoundingClientRect();
    Object.assign(list.style, { top: `${bottom + 4}px`, right: `${document.documentElement.clientWidth - right}px` });
  };
  const list = el(".menu", { popover: "auto", onbeforetoggle: place, onclick: () => list.hidePopover() });
  const button = el("button", { popoverTargetElement: list }, label, icon("down"));
  return { node: [button, list], list };
}

/** A section that can be folded away. Its `note` says what is set inside, and stays in view. */
export function foldable(title, ...body) {
  const note = el("span.note");
  const node = el("details", el("summary", title, note), el(".stack", body));
  // The browser cannot point to a wrong value that is folded away.
  node.addEventListener("invalid", () => (node.open = true), { capture: true });
  return Object.assign(node, { note });
}

export const panel = (title, extras, ...body) =>
  el("section.panel", { "aria-label": title }, el("header", el("h2", title), extras), body);

export const legend = (...entries) =>
  el(
    ".legend",
    entries.map(([shape, text]) => el("span", el(`i.key.${shape}`), text)),
  );

export const table = (heads, rows) =>
  el(
    "table",
    el(
      "thead",
      el(
        "tr",
        heads.map((head) => el("th", { scope: "col" }, head)),
      ),
    ),
    el("tbody", rows),
  );
export const tableRow = (name, ...cells) =>
  el(
    name,
    cells.map((cell) => el("td", cell)),
  );

/** A red band across the page, for what cannot wait. */
export const banner = ({ title, detail }, action) =>
  el(".banner", { role: "alert" }, icon("error"), el("strong", title), el("span.grow", inFormWords(detail)), action);

export const OFFLINE = {
  title: "No answer from the service",
  detail: "What you see is out of date. Start “rewp serve” again: this page reconnects by itself.",
};

/** A bar from 0 to 1 that is filled between `from` and `to`, with an optional `mark`. */
export function meter({ from = 0, to, mark, kind = "accent" }) {
  const at = (value) => `${100 * Math.max(0, Math.min(1, value))}%`;
  const [left, right] = [Math.min(from, to), Math.max(from, to)];
  return el(
    `.meter.${kind}`,
    el("i.fill", { style: { left: at(left), right: at(1 - right) } }),
    mark !== undefined && mark !== null && el("i.mark", { style: { left: at(mark) } }),
  );
}

/** A button that opens the system's file chooser. */
export function filePicker(label, onFiles, properties = {}) {
  const input = el("input", { type: "file", hidden: true, "aria-label": label, ...properties });
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) onFiles(files);
  };
  return [input, el("button", { onclick: () => input.click() }, icon("upload"), label)];
}

/** Run `work` again and again, with a rest between, until `signal` aborts. */
export async function poll(work, ms, signal) {
  while (!signal.aborted) {
    await work();
    await sleep(ms);
  }
}

/** The page for a session or a participant that the service does not have. */
export const missingPage = (kind) => [
  el("header.bar", brand()),
  el(
    "main.missing",
    empty(`No such ${kind}`, "It was deleted, or it belongs to another data folder."),
    el("a.button.primary", { href: "#" }, "All sessions"),
  ),
];

/** A figure with its name above it and a detail below, for a `dl.facts`. */
export const fact = (name, value, detail, kind = "plain") =>
  el(
    "div",
    el("dt.label.clip", name),
    el(`dd.clip.${kind}`, { title: value }, value),
    detail && el("dd.hint.clip", { title: detail }, detail),
  );
