// What an experimenter can do to a session.

import { client } from "../../access.js";
import { asHandler, checkbox, dialog, el, field, fill, select, toast } from "../../dom.js";
import { count, modelName, sessionName } from "../common/format.js";
import { icon, openSession } from "../common/widgets.js";

export function addNote(store) {
  const text = el("textarea", { rows: 3, required: true, maxLength: 10_000 });
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    text.form.requestSubmit();
  };
  const submit = async () => {
    await store.session.note(text.value);
    toast("The note is in the log.", "info");
    await store.refresh();
  };
  dialog({
    title: "Add a note",
    body: field("Note", text, "It is kept with the session’s events."),
    action: "Add note",
    submit,
  });
}

export function stop(store) {
  const body = el(
    "p",
    "Recording and decoding end. Everything so far is kept, and you can continue the session later.",
  );
  dialog({
    title: "Stop this session?",
    body,
    action: "Stop session",
    danger: true,
    submit: () => store.session.stop().then(() => store.refresh()),
  });
}

export const canContinue = ({ parent, request }) => !parent && !request.eeg?.recording;

/** Go on as a new run. A live session ends its present run first. */
export async function continueSession(store, request = {}) {
  if (store.live) await store.session.stop();
  if (store.draftMap) await store.session.mapMarkers(store.draftMap);
  await store.session.carryOn(request);
  store.draftMap = null;
  await store.refresh();
}

export async function decodeAgain(store) {
  const models = await client.get("/models");
  const model = select([["", "As it was"], ...models.map((stored) => [stored.id, modelName(stored)])]);
  const adapt = checkbox("Go on learning from each trial", { checked: store.state.request.adapt });
  const body = [
    el("p", "The stored EEG is decoded into a new session. This one stays as it is."),
    field("Model", model),
    adapt,
    el(
      "p.hint",
      store.draftMap
        ? "Your corrected marker map will be used."
        : "To correct the marker map first, use the Markers tab.",
    ),
  ];
  const submit = async () =>
    openSession(
      await store.session.decode({
        model: model.value || null,
        adapt: adapt.input.checked,
        marker_map: store.draftMap,
      }),
    );
  dialog({ title: "Decode again", body, action: "Decode", submit });
}

export function remove(store) {
  const body = el(
    "p",
    `The EEG, ${count(store.state.trials, "trial")} and the notes of “${sessionName(store.state)}” are deleted for good.`,
  );
  const submit = async () => {
    await store.delete();
    location.hash = "";
  };
  dialog({ title: "Delete this session?", body, action: "Delete for good", danger: true, submit });
}

/** Run the papers' analyses on `request`'s sessions or recordings. */
export async function report(request) {
  const path = `/reports/${(await client.post("/reports", request)).id}`;
  const body = el(".stack", el("p", "Starting"), el("progress", { value: 0, "aria-label": "Progress" }));
  const node = dialog({ title: "Report", body });
  try {
    await client.follow(path, (job) =>
      fill(body, el("p", job.step), el("progress", { value: job.progress, "aria-label": "Progress" })),
    );
    const links = [
      el("a.button.primary", { href: client.link(`${path}/file`), target: "_blank" }, icon("outward"), "Open"),
      el("a.button", { href: client.link(`${path}/file`), download: "report.html" }, icon("download"), "Report (HTML)"),
      el(
        "a.button",
        { href: client.link(`${path}/numbers`), download: "report.json" },
        icon("download"),
        "Numbers (JSON)",
      ),
    ];
    fill(
      body,
      el("p", "The analyses of Philiastides 2010 and Williams 2019 are ready, as one page that opens anywhere."),
      el(".row", links),
    );
  } catch (error) {
    fill(body, el("p.fault", { role: "alert" }, error.message));
  }
  if (!node.isConnected) document.body.appendChild(node).showModal(); // closed while the work went on
}

export const reportButton = (store) =>
  el(
    "button",
    { onclick: asHandler(() => report({ sessions: [store.state.id], marker_map: store.draftMap })) },
    "Report",
  );

export function downloads(store) {
  const { channels, status, request, trials, rejected } = store.state;
  const hasModel = status !== "interrupted" && (request.model || trials > rejected);
  const files = [
    ["trials.csv", "Trials (CSV)"],
    channels.length && ["recording", "Recording (XDF)"],
    channels.length && hasModel && ["model", "Model"],
  ];
  return files
    .filter(Boolean)
    .map(([name, text]) =>
      el("a.button", { href: client.link(`${store.session.path}/${name}`), download: "" }, icon("download"), text),
    );
}

/** The link carries the token, so that it can be copied to the participant's computer. */
export function taskLink({ id }, text, extra) {
  const parts = new URLSearchParams({ session: id, ...extra, ...(client.token && { token: client.token }) });
  return el("a.button", { href: `/static/task.html#${parts}`, target: "_blank" }, icon("outward"), text);
}

export function participantLinks(state) {
  const { request, channels } = state;
  if (request.eeg?.simulated?.plays || !canContinue(state)) return [];
  return [
    request.task && taskLink(state, "Participant’s screen"),
    channels.length > 0 && taskLink(state, "Eye calibration", { task: "eyes" }),
  ];
}
