// The tables of stored sessions and models, which the first page and a participant's page share.

import { el, fill, whenChanged } from "../../dom.js";
import { addressOf } from "../access.js";
import { asHandler } from "./dialogs.js";
import { confoundsOf, fixed, joined, sentence, sourceName, when } from "./format.js";
import { showModel } from "./model-card.js";
import { badge, table, tableRow } from "./widgets.js";

/** A session's status, or its verdict while it runs, so that a list never looks better than the session's page. */
function statusBadge({ status, verdict }) {
  if (status !== "running") return badge(sentence(status), { paused: "warning", stopped: "plain" }[status] ?? "error");
  return Object.assign(badge(verdict.title, verdict.level), { title: verdict.detail });
}

const simulatedBadge = (simulated) => simulated && badge("Simulated", "simulation");

function sessionRow(state, ofOnePerson) {
  const { id, participant, created, trials, status, simulated, decoder } = state;
  const [title, ...details] = [!ofOnePerson && participant, when(created), sourceName(state)].filter(Boolean);
  const link = el("a.clip", { href: addressOf({ session: id }) }, title);
  const weak = status !== "running" && trials > 0 && decoder?.weak;
  return tableRow(
    "tr.link",
    [link, el("span.hint.clip", joined(details))],
    trials.toLocaleString("en"),
    fixed(decoder?.running?.auc),
    el(".row", statusBadge(state), simulatedBadge(simulated), weak && badge("Weak", "warning")),
  );
}

function modelRow({ id, name, created, quality }, onDelete) {
  const { valence, weak, simulated, trials } = quality;
  const confounds = confoundsOf(valence);
  const link = el("button.as-link.clip", { onclick: asHandler(() => showModel(id, onDelete)) }, name);
  const verdict = weak
    ? badge("Weak", "warning")
    : confounds
      ? badge("Confounded", "warning")
      : badge("Beats chance", "good");
  return tableRow(
    "tr.link",
    [link, el("span.hint.clip", when(created)), confounds && el("span.hint.caveat", sentence(confounds))],
    trials.toLocaleString("en"),
    fixed(valence?.auc),
    el(".row", verdict, simulatedBadge(simulated)),
  );
}

/** A scrolling table that is polled. It is replaced only when its text changes, and never during a click. */
function liveTable(heads, row) {
  const node = el(".scroll");
  const replace = whenChanged((_, content) => {
    const links = () => [...node.querySelectorAll("a, button")];
    const focused = links().indexOf(document.activeElement);
    fill(node, content);
    links()[focused]?.focus();
  });
  /** `nothing` is shown in place of an empty table. */
  function show(items, nothing) {
    const content = items.length ? table(heads, items.map(row)) : nothing;
    if (!node.matches(":active")) replace([content.textContent, items.map(({ id }) => id)], content);
  }
  return { node, show };
}

export const sessionTable = ({ ofOnePerson = false } = {}) =>
  liveTable([ofOnePerson ? "Started" : "Participant", "Trials", "AUC", "Status"], (state) =>
    sessionRow(state, ofOnePerson),
  );

/** `onDelete` is awaited when the user has deleted a model. */
export const modelTable = (onDelete) =>
  liveTable(["Name", "Trials", "AUC", "Quality"], (model) => modelRow(model, onDelete));
