// Every trial, and every message.

import { checkbox, el, fill, whenChanged } from "../../dom.js";
import { count, duration, fixed, plain, sentence, signed } from "../common/format.js";
import { badge, empty, panel, table, tableRow } from "../common/widgets.js";

const PAGE = 100;

/** A table of a list that may grow without end, newest first and a page at a time. */
function paged(store, { title, noun, filter, heads, row, list, keep, nothing }) {
  let end = null; // where the page on show ends; null follows the newest
  const only = checkbox(filter, { onchange: () => turn(null) });
  const kept = () => (only.input.checked ? list.filter(keep) : list);
  const turn = (to) => {
    end = to !== null && to < kept().length ? to : null;
    store.changed();
  };
  const [newer, older] = [
    ["Newer", PAGE],
    ["Older", -PAGE],
  ].map(([text, step]) => el("button.small", { onclick: () => turn((end ?? kept().length) + step) }, text));
  const [place, body] = [el("span.soft"), el(".scroll", { tabIndex: 0 })];
  const draw = whenChanged(() => {
    const all = kept();
    const [from, to] = [Math.max(0, (end ?? all.length) - PAGE), end ?? all.length];
    place.textContent =
      all.length > PAGE ? `${from + 1} to ${to} of ${count(all.length, noun)}` : count(all.length, noun);
    newer.hidden = older.hidden = all.length <= PAGE;
    [newer.disabled, older.disabled] = [end === null, from === 0];
    fill(
      body,
      all.length
        ? table(heads, all.slice(from, to).reverse().map(row))
        : empty(list.length ? "None of these" : nothing),
    );
  });
  return {
    node: panel(title, el(".row", only, el("span.gap"), place, newer, older), body),
    update: (shown) => shown && draw(list.length, end, only.input.checked),
  };
}

export function trialsTab(store) {
  const row = (trial) => {
    const won = store.won(trial);
    const state =
      trial.status === "rejected"
        ? [badge("Rejected", "error"), " ", trial.reason]
        : trial.weak && trial.valence
          ? badge("Weak", "warning")
          : "OK";
    return tableRow(
      "tr",
      trial.trial,
      trial.run,
      trial.onset === null ? "–" : duration(Math.max(0, trial.onset)),
      trial.stimulus ?? "–",
      trial.choice ?? "–",
      fixed(trial.rt),
      won === null ? "–" : el(won ? "span.won" : "span.lost", `${won ? "▲" : "▼"} ${plain(trial.reward)}`),
      signed(trial.learner?.rpe),
      fixed(trial.valence?.p_positive),
      fixed(trial.magnitude?.abs_rpe) + (trial.magnitude?.weak ? " (weak)" : ""),
      signed(trial.rewp_uv, 1),
      state,
    );
  };
  const heads = [
    "Trial",
    "Run",
    "Onset",
    "Stimulus",
    "Choice",
    "RT (s)",
    "Reward",
    "Learner’s RPE",
    "P(better)",
    "Magnitude",
    "RewP (µV)",
    "Status",
  ];
  const keep = (trial) => trial.status === "rejected";
  return paged(store, {
    title: "Trials",
    noun: "trial",
    filter: "Rejected only",
    heads,
    row,
    list: store.trials,
    keep,
    nothing: "No trials yet",
  });
}

export function logTab(store) {
  const row = ({ afterTrial, code, level, message }) =>
    tableRow(
      "tr.entry",
      afterTrial || "–",
      badge(sentence(code.replaceAll("_", " ")), code === "note" ? "accent" : level),
      message,
    );
  const keep = ({ level, code }) => level !== "info" || code === "note";
  const heads = ["After trial", "What", "Message"];
  return {
    ...paged(store, {
      title: "Log",
      noun: "message",
      filter: "Warnings and notes only",
      heads,
      row,
      list: store.log,
      keep,
      nothing: "No messages yet",
    }),
    tally() {
      const warnings = store.log.filter(({ level }) => level !== "info").length;
      return warnings > 0 && [warnings];
    },
  };
}
