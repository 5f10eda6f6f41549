// Pieces that several views use.

import { el } from "../../dom.js";
import { sleep } from "../../rewp.js";
import { sentence } from "./format.js";

const ICONS = {
  good: "M5 12.5l4.5 4.5L19 7.5",
  warning: "M12 3.5L2.5 20h19zM12 10v4.5M12 17.3v.1",
  error: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM12 7.5v5.5M12 16.5v.1",
  waiting: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3.5 2",
  paused: "M9 6v12M15 6v12",
  stopped: "M7 7h10v10H7z",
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
export const notice = (level, ...text) => el(`.notice.${level}`, icon(level), el("span", text));

export const statusBadge = (status) =>
  badge(sentence(status), { running: "good", paused: "warning", interrupted: "error", failed: "error" }[status]);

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

export const banner = ({ title, detail }, action) =>
  el(".banner", { role: "alert" }, icon("error"), el("strong", title), el("span.grow", detail), action);

export const OFFLINE = {
  title: "No answer from the service",
  detail: "What you see is out of date. Start “rewp serve” again: this page reconnects by itself.",
};

/** A bar from 0 to 1, with an optional mark or interval on it. */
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

export const openSession = (state) => (location.hash = new URLSearchParams({ session: state.id }));
