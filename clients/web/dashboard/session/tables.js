// A session's Trials and Log tabs.

import { checkbox, el, fill, whenChanged } from "../../dom.js";
import { count, duration, exactlyWhen, fixed, joined, plain, sentence, signed } from "../common/format.js";
import { inFormWords } from "../common/messages.js";
import { badge, empty, panel, table, tableRow } from "../common/widgets.js";
import { probabilityBetter, wasPaused } from "./store.js";

const PAGE = 100;

/**
 * A table of a list that may grow without end, newest first and a page at a time.
 * `columns()` gives `[heading, cell(item)]` pairs, and `filter` is the `{label, keep(item)}` of a checkbox.
 */
function pagedTable(store, { title, noun, list, columns, filter, nothing, footnote }) {
  /** Where the page on show ends. Null follows the newest. */
  let end = null;
  const only = filter && checkbox(filter.label, { onchange: () => turnTo(null) });
  const kept = () => (only?.input.checked ? list.filter(filter.keep) : list);
  const turnTo = (place) => {
    end = place !== null && place < kept().length ? place : null;
    store.changed();
  };
  const pageButton = (text, step) => el("button.small", { onclick: () => turnTo((end ?? kept().length) + step) }, text);
  const newer = pageButton("Newer", PAGE);
  const older = pageButton("Older", -PAGE);
  const place = el("span.soft");
  const body = el(".scroll.records", { tabIndex: 0 });

  const draw = whenChanged(() => {
    const all = kept();
    const to = end ?? all.length;
    const from = Math.max(0, to - PAGE);
    place.textContent =
      all.length > PAGE ? `${from + 1} to ${to} of ${count(all.length, noun)}` : count(all.length, noun);
    newer.hidden = older.hidden = all.length <= PAGE;
    newer.disabled = end === null;
    older.disabled = from === 0;
    if (!all.length) return fill(body, empty(list.length ? "None of these" : nothing));
    const shown = columns();
    const row = (item) => tableRow("tr", ...shown.map(([, cell]) => cell(item)));
    fill(
      body,
      table(
        shown.map(([heading]) => heading),
        all.slice(from, to).reverse().map(row),
      ),
    );
  });

  return {
    node: panel(title, el(".row", only, el("span.gap"), place, newer, older), body, footnote),
    draw: (revision) => draw(revision, end, only?.input.checked),
  };
}

function statusCell({ status, reason, weak, valence, interpolated }) {
  if (wasPaused({ reason })) return badge("Paused");
  if (status === "rejected") return el("span.prose", badge("Rejected", "error"), " ", inFormWords(reason));
  const filledIn = interpolated?.length > 0 && ` filled in: ${interpolated.join(", ")}`;
  return [weak && valence ? badge("Weak", "warning") : "OK", filledIn];
}

function trialColumns(store) {
  const any = (read) => store.trials.some(read);
  const rewardCell = (trial) => {
    const won = store.won(trial);
    return won === null ? "–" : el(won ? "span.won" : "span.lost", `${won ? "▲" : "▼"} ${plain(trial.reward)}`);
  };
  const choiceCell = (trial) => (trial.stages ?? [trial]).map(({ choice }) => choice ?? "–").join(" → ");
  const behaviour = [
    ["Trial", (trial) => trial.trial],
    store.state.runs > 1 && ["Run", (trial) => trial.run],
    ["Block", (trial) => trial.block],
    store.hasEeg && ["Onset", (trial) => (trial.onset === null ? "–" : duration(Math.max(0, trial.onset)))],
    any((trial) => trial.stimulus) && ["Stimulus", (trial) => trial.stimulus ?? "–"],
    ["Choice", choiceCell],
    ["RT (s)", (trial) => fixed(trial.rt)],
    ["Reward", rewardCell],
    ["Learner’s RPE", (trial) => signed(trial.learner?.rpe)],
    any((trial) => trial.labels?.rpe) && ["Your RPE", (trial) => signed(trial.labels?.rpe)],
  ];
  const neural = [
    ["P(better)", (trial) => fixed(probabilityBetter(trial))],
    ["Evidence", (trial) => signed(trial.valence?.evidence)],
    ["Magnitude", ({ magnitude }) => joined([fixed(magnitude?.abs_rpe), magnitude?.weak && "(weak)"], " ")],
    ["RewP (µV)", (trial) => signed(trial.rewp_uv, 1)],
  ];
  const own = [...store.columns].map((name) => [
    name,
    ({ metadata }) => (Object.hasOwn(metadata, name) ? String(metadata[name]) : "–"),
  ]);
  return [...behaviour, ...(store.hasEeg ? [...neural, ...own, ["Status", statusCell]] : own)].filter(Boolean);
}

export function trialsTab(store) {
  const footnote = store.hasEeg && el("p.hint");
  const trials = pagedTable(store, {
    title: "Trials",
    noun: "trial",
    list: store.trials,
    columns: () => trialColumns(store),
    filter: store.hasEeg ? { label: "Rejected only", keep: (trial) => trial.status === "rejected" } : null,
    nothing: "No trials yet",
    footnote,
  });

  function update(shown) {
    if (!shown) return;
    trials.draw(store.revision);
    const rewp = store.state.decoder?.rewp;
    const notes = [
      "Evidence is the log-likelihood ratio of better against worse, and P(better) is the same at even odds.",
      rewp && `RewP: ${rewp.description}.`,
    ];
    if (footnote) footnote.textContent = joined(notes, " ");
  }

  return { node: trials.node, update };
}

/** Whether a log entry warns of a label without a meaning, and that label has been given one since. */
export function isResolved({ state }, { code, message }) {
  if (code !== "unknown_marker") return false;
  const label = /'(.*)'/.exec(message)?.[1];
  return !state.unmapped.length || Object.hasOwn(state.request.marker_map, label);
}

export function logTab(store) {
  const isWarning = (entry) => entry.level !== "info" && !isResolved(store, entry);
  const kind = (entry) => (entry.code === "note" ? "accent" : isWarning(entry) ? entry.level : "plain");
  const message = (entry) => (entry.code === "note" ? entry.message : inFormWords(entry.message));
  const log = pagedTable(store, {
    title: "Log",
    noun: "message",
    list: store.log,
    columns: () => [
      ["Time", (entry) => exactlyWhen(entry.time)],
      ["After trial", (entry) => entry.afterTrial || "–"],
      ["What", (entry) => badge(sentence(entry.code.replaceAll("_", " ")), kind(entry))],
      [
        "Message",
        (entry) =>
          el("span.prose", message(entry), isResolved(store, entry) && el("span.soft", " (It has a meaning now.)")),
      ],
    ],
    filter: { label: "Warnings and notes only", keep: (entry) => isWarning(entry) || entry.code === "note" },
    nothing: "No messages yet",
  });
  log.node.classList.add("log");

  function tally() {
    const warnings = store.log.filter(isWarning).length;
    return warnings > 0 && [warnings];
  }

  return {
    node: log.node,
    update: (shown) => shown && log.draw([store.log.length, store.state.unmapped.length]),
    tally,
  };
}
