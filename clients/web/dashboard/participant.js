// The page of one participant: their sessions, models and uploads, and what they knew over time.

import { el, fill, whenChanged } from "../dom.js";
import { addressOf, client } from "./access.js";
import { axis, chart, growingScale, line, paint, trialAxis } from "./common/chart.js";
import { confirmDeletion } from "./common/dialogs.js";
import { count, day, joined, percent, uploadName, when } from "./common/format.js";
import { modelTable, sessionTable } from "./common/lists.js";
import { OFFLINE, banner, brand, empty, legend, missingPage, panel, poll, table, tableRow } from "./common/widgets.js";
import { describeKnown, showItems } from "./live/knowledge.js";

const POLL_MS = 3000;

function knowledgePanel(signal) {
  let dates = [];
  const dots = (name) => ({ points: { show: true, size: 7, fill: paint(name) } });
  const plot = chart("Items known and items seen at the end of each session", signal, {
    scales: { x: growingScale(1, 0.5), y: { range: (_, low, high) => [0, Math.max(5, 1.1 * high)] } },
    axes: [
      trialAxis({ label: "Session", space: 90, values: (_, ticks) => ticks.map((tick) => dates[tick] ?? "") }),
      axis("Items", { size: 30 }),
    ],
    series: [{}, line("faint", dots("faint")), line("win", dots("win"))],
  });
  const sessions = el(".scroll");
  const items = el(".items", { tabIndex: 0, role: "list", "aria-label": "Items" });
  const cover = el(
    ".cover",
    empty("Nothing yet", "Knowledge is tracked in tasks whose trials have a stimulus, such as the word task."),
  );
  const row = ({ session, created, knowledge }) =>
    tableRow(
      "tr",
      el("a", { href: addressOf({ session }) }, when(created)),
      describeKnown(knowledge),
      percent(knowledge.accuracy?.value),
    );

  const show = whenChanged((history) => {
    cover.hidden = history.length > 0;
    if (!history.length) return;
    dates = history.map(({ created }) => day(created));
    plot.show([[...dates.keys()], ...["items", "known"].map((key) => history.map(({ knowledge }) => knowledge[key]))]);
    fill(sessions, table(["Session", "At its end", "If tested then"], history.toReversed().map(row)));
    showItems(items, history.at(-1).knowledge);
  });
  const body = el(
    ".series.history",
    plot.node,
    sessions,
    el("h3", "Chance that each item was known after the latest session"),
    items,
  );
  return {
    node: panel("Knowledge over time", legend(["solid", "known"], ["none-wanted", "seen"]), el(".layers", body, cover)),
    show,
  };
}

const describeData = ({ sessions, models, recordings }) =>
  joined(
    [
      count(sessions.length, "session"),
      count(models.length, "model"),
      recordings.length && count(recordings.length, "upload"),
    ],
    ", ",
  );

export function participantView(name, signal) {
  document.title = `${name} · rewp`;
  const path = `/participants/${encodeURIComponent(name)}`;
  let data = null;
  let gone = false;
  const alarms = el(".banners");
  const summary = el("span.soft.clip.grow");
  const sessions = sessionTable({ ofOnePerson: true });
  const models = modelTable(refresh);
  const uploads = el("p.hint");
  const knowledge = knowledgePanel(signal);
  const showAlarm = whenChanged((alarm) => fill(alarms, alarm && banner(alarm)));

  async function refresh() {
    if (gone) return;
    try {
      data = await client.get(path);
    } catch (error) {
      gone = error.status === 404;
      return gone ? fill(root, missingPage("participant")) : showAlarm(OFFLINE);
    }
    showAlarm(null);
    summary.textContent = describeData(data);
    sessions.show(data.sessions, empty("No sessions"));
    models.show(data.models, empty("No models yet", "Calibrate one of their sessions."));
    uploads.textContent = data.recordings.length ? `Uploads: ${data.recordings.map(uploadName).join("; ")}.` : "";
    knowledge.show(data.knowledge);
    remove.disabled = false;
  }

  function deleteAll() {
    const body = el(
      "p",
      `Everything of “${name}” is deleted for good: ${describeData(data)}, with all their EEG, notes, reports and exports.`,
    );
    confirmDeletion("participant", body, async () => {
      await client.delete(path);
      location.hash = "";
    });
  }

  const remove = el("button.remove", { onclick: deleteAll, disabled: true }, "Delete everything");
  const start = el("a.button.primary", { href: addressOf({ new: name }) }, "New session");
  const stored = el(".column", panel("Sessions", null, sessions.node, uploads), panel("Models", null, models.node));
  const root = el(
    ".page",
    el("header.bar", brand(), el("h1.clip", name), summary, el(".row", remove, start)),
    alarms,
    el("main.home.participant", stored, knowledge.node),
  );
  poll(refresh, POLL_MS, signal);
  return root;
}
