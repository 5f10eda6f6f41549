// The first page: a new session on the left, and what is stored on the right.

import { checkbox, el, fill, whenChanged } from "../../dom.js";
import { addressOf, client, withQuery } from "../access.js";
import { asHandler } from "../common/dialogs.js";
import { count, day } from "../common/format.js";
import { modelTable, sessionTable } from "../common/lists.js";
import { OFFLINE, banner, brand, empty, filePicker, panel, poll } from "../common/widgets.js";
import { newSessionForm } from "./new-session.js";

const POLL_MS = 2000;
const SESSIONS_PER_PAGE = 20;
const MODELS_PER_PAGE = 50;
const MOST_PARTICIPANTS = 12;
const DISK_FULL = { title: "Disk full: nothing is being saved", detail: "Free some space on the service’s disk now." };

/** Buttons that turn the pages of one of the service's lists. `fetch(path, filters)` resolves to the page on show. */
function pager(size, onTurn) {
  let offset = 0;
  const button = (text, step) => el("button.small", { onclick: () => turnTo(offset + step) }, text);
  const newer = button("Newer", -size);
  const older = button("Older", size);
  const node = el(".row", { hidden: true }, newer, older);

  function turnTo(place) {
    offset = Math.max(0, place);
    onTurn();
  }

  async function fetch(path, filters) {
    // One more than fits shows whether there is another page.
    const items = await client.get(withQuery(path, { ...filters, offset, limit: size + 1, brief: true }));
    newer.disabled = offset === 0;
    older.disabled = items.length <= size;
    node.hidden = newer.disabled && older.disabled;
    return items.slice(0, size);
  }

  return { node, fetch, turnTo };
}

const participantChip = ({ name, sessions, last }) =>
  el(
    "a.chip.clip",
    { href: addressOf({ participant: name }), title: `${count(sessions, "session")}, last seen ${day(last)}` },
    name,
  );

/** `code` is the participant for whom a session is to be started, if the address names one. */
export function homeView(code, signal) {
  document.title = "rewp";
  let form = null;
  let requestCount = 0;
  const alarms = el(".banners");
  const formPanel = panel("New session");
  const sessions = sessionTable();
  const models = modelTable(refresh);
  const chips = el(".chips");
  const sessionPages = pager(SESSIONS_PER_PAGE, refresh);
  const modelPages = pager(MODELS_PER_PAGE, refresh);
  const search = el("input.small", {
    type: "search",
    placeholder: "Find a participant",
    "aria-label": "Find a participant",
    oninput: () => sessionPages.turnTo(0),
  });
  const liveOnly = checkbox("Live only", { onchange: () => sessionPages.turnTo(0) });
  const reference = el("a", { target: "_blank" }, "API reference");

  const showAlarm = whenChanged((alarm) => fill(alarms, alarm && banner(alarm)));
  const showParticipants = whenChanged((found, searched) => {
    const more = found.length > MOST_PARTICIPANTS && el("span.hint", "Search for the others.");
    fill(
      chips,
      found.slice(0, MOST_PARTICIPANTS).map(participantChip),
      more,
      !found.length && el("span.soft", searched ? "Nobody has that code." : "Nobody yet."),
    );
  });

  async function refresh() {
    const request = ++requestCount;
    const filters = { search: search.value.trim(), status: liveOnly.input.checked ? ["running", "paused"] : [] };
    try {
      const [found, stored, participants] = await Promise.all([
        sessionPages.fetch("/sessions", filters),
        modelPages.fetch("/models"),
        client.get(withQuery("/participants", { search: filters.search, limit: MOST_PARTICIPANTS + 1 })),
      ]);
      if (request !== requestCount) return; // the user has asked for something else meanwhile
      const filtered = filters.search || liveOnly.input.checked;
      sessions.show(
        found,
        filtered
          ? empty("No such sessions")
          : empty("No sessions yet", "Start one on the left. To try rewp without an amplifier, choose Simulated."),
      );
      models.show(stored, empty("No models yet", "A session can start without one, and be calibrated later."));
      showParticipants(participants, Boolean(filters.search));
      form?.offerModels(stored);
      showAlarm(found.some(({ status, health }) => status === "running" && !health.storing) && DISK_FULL);
      reference.href = `/docs${client.token ? addressOf({ token: client.token }) : ""}`;
    } catch (error) {
      showAlarm(error.status ? { title: "The service refused this page", detail: error.message } : OFFLINE);
    }
  }

  /** The form needs the service's plug-ins and set-ups, so it is built once the service answers. */
  async function buildForm() {
    form = await newSessionForm(code, signal);
    formPanel.append(form.node);
    if (!document.querySelector("dialog[open], :focus")) form.focus();
  }

  const addModel = ([file]) =>
    asHandler(async () => {
      const model = await client.post(withQuery("/models", { name: file.name.replace(/(?<=.)\.[^.]*$/, "") }), file);
      await refresh();
      await form.useModel(model.id);
    })();

  poll(
    async () => {
      if (!form) await buildForm().catch((error) => error.status === 0 || reportError(error));
      if (!document.hidden) await refresh();
    },
    POLL_MS,
    signal,
  );

  const participants = panel("Participants", search, chips);
  participants.classList.add("compact");
  const column = el(
    ".column",
    participants,
    panel("Sessions", el(".row", liveOnly, sessionPages.node), sessions.node),
    panel("Models", el(".row", modelPages.node, filePicker("Upload a model", addModel)), models.node),
  );
  const bar = el(
    "header.bar",
    brand(),
    el("span.soft.grow", "Reward prediction errors from EEG, as they happen"),
    reference,
  );
  return el(".page", bar, alarms, el("main.home", formPanel, column));
}
