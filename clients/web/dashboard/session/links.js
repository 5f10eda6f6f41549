// What leads out of a session's page: its files, and the participant's screen.

import { el } from "../../dom.js";
import { PAGES } from "../../tasks/pages.js";
import { client } from "../access.js";
import { asHandler } from "../common/dialogs.js";
import { sessionName } from "../common/format.js";
import { EXPORTS, showExport } from "../common/outputs.js";
import { downloadLink, icon } from "../common/widgets.js";
import { hasLiveSource } from "./actions.js";

/** The session as the dialogs for reports and exports take it. */
export const asSource = ({ state, columns }) => ({
  source: { id: state.id, name: sessionName(state) },
  data: () => ({ sessions: [state.id] }),
  columns: [...columns],
});

/** The links and buttons for all of a session's data. */
export function downloads(store) {
  const { status, request, trials, rejected } = store.state;
  const link = (name, text) => downloadLink(client.link(`${store.session.path}/${name}`), text);
  const exportButton = ([format, text]) =>
    el("button", { onclick: asHandler(() => showExport(asSource(store), format)) }, icon("download"), text);
  const hasModel = status !== "interrupted" && (request.model || trials > rejected);
  return [
    link("trials.csv", "Trials (CSV)"),
    link("log.csv", "Notes and log (CSV)"),
    store.hasEeg && [
      link("recording", "Recording (XDF)"),
      hasModel && link("model", "Model"),
      trials > 0 && Object.entries(EXPORTS).map(exportButton),
    ],
  ];
}

/** A link to the participant's page. It can be copied to their computer, since its token opens only this task. */
function taskLink(store, text, extras) {
  const link = el("a.button", { target: "_blank" }, icon("outward"), text);
  const complete = ({ token }) => {
    link.href = `/static/task.html#${new URLSearchParams({ session: store.state.id, ...extras, ...(token && { token }) })}`;
  };
  // If the service is away the link stays without an address, and it is made anew when the service is back.
  client.get(`${store.session.path}/task_token`).then(complete, () => {});
  return link;
}

const hasParticipant = ({ state }) => hasLiveSource(state) && !state.request.eeg?.simulated?.plays;

/** The link to the session's task, if the participant's page can show it. */
export const participantLink = (store, text = "Participant’s screen") =>
  hasParticipant(store) && PAGES.has(store.state.request.task?.name) && taskLink(store, text);

export const eyeCalibrationLink = (store) =>
  hasParticipant(store) && store.hasEeg && taskLink(store, "Eye calibration", { task: "eyes" });
