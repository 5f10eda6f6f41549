// An uploaded recording as the source of a new session. It can also be calibrated on, reported on and exported.
//
// An upload's marker map, rig and log columns belong to it, and each change is saved on the service at once.

import { el, field, fill, select } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { calibrator } from "../common/calibrator.js";
import { offerDeletion } from "../common/deletion.js";
import { asHandler, dialog, faultLine } from "../common/dialogs.js";
import { count, duration, joined, plain, some, uploadName } from "../common/format.js";
import { markerEditor, withEdits } from "../common/marker-editor.js";
import { EXPORTS, showExport, showReports } from "../common/outputs.js";
import { rigForm } from "../common/rig-form.js";
import { empty, filePicker, menu, notice } from "../common/widgets.js";
import { logColumnsForm } from "./log-columns.js";
import { speedSelect } from "./speed.js";

const MOST_LISTED = 100;
const INVITATION =
  "or drop them here: the recordings (XDF, BrainVision, EDF, CSV and more), with a marker map and the task’s logs if you have them.";

function labelCounts(runs) {
  const counts = new Map();
  for (const [label, seen] of runs.flatMap((run) => Object.entries(run.labels)))
    counts.set(label, (counts.get(label) ?? 0) + seen);
  return Object.fromEntries(counts);
}

function describeRuns({ runs, participant }) {
  const seconds = runs.reduce((sum, run) => sum + run.seconds, 0);
  const layout = `${count(runs[0].channels.length, "channel")} at ${plain(runs[0].rate)} Hz`;
  return joined([participant, count(runs.length, "run"), duration(seconds), layout], ", ");
}

/** One upload's settings and actions. `saved()` resolves once the service has every change, or else rejects. */
function uploadForm(upload, { useModel, onDelete }) {
  const path = `/recordings/${upload.id}`;
  const labels = labelCounts(upload.runs);
  const fault = faultLine();
  let markerMap = upload.marker_map ?? {};
  let unsaved = {};
  let saving = Promise.resolve();

  /** Changes are sent one request after another, so that none overtakes an earlier one. A refused one is sent again. */
  function save(changes) {
    unsaved = { ...unsaved, ...changes };
    saving = saving
      .catch(() => {})
      .then(async () => {
        const sent = unsaved;
        if (!Object.keys(sent).length) return;
        log?.showJoin({ log_joins: [] }); // what was said of the last join no longer holds
        const changed = await client.request("PATCH", path, sent);
        if (unsaved === sent) unsaved = {};
        log?.showJoin(changed);
      });
    return saving;
  }
  const change = (changes) => asHandler(() => save(changes), fault)();

  const editor = markerEditor((label, fields) => {
    markerMap = withEdits(markerMap, [[label, fields]]);
    editor.show({ markerMap, labels });
    change({ marker_map: markerMap });
  }, empty("This recording has no markers"));
  const rig = rigForm(() => change({ rig: rig.value() }));
  const log = upload.logs.length ? logColumnsForm(upload, (columns) => change({ log: columns })) : null;
  editor.show({ markerMap, labels });
  rig.load(upload.rig);
  log?.showJoin(upload);

  // A study's files may be of several tasks, which are never pooled unasked.
  const tasks = [
    ...new Set(upload.runs.flatMap(({ name }) => name.match(/(?<=(^|[/_])task-)[A-Za-z0-9]+/)?.[0] ?? [])),
  ];
  const task = select(
    tasks.map((name) => [name, `Task: ${name}`]),
    { ariaLabel: "Task of the study", hidden: tasks.length < 2 },
  );
  const subject = {
    source: { id: upload.id, participant: upload.participant, name: uploadName(upload) },
    data: () => save({}).then(() => ({ recordings: [upload.id], task: task.hidden ? [] : [task.value] })),
    columns: upload.log_columns,
  };

  function calibrate() {
    const body = el("div");
    const modal = dialog({ title: "Calibrate on this recording", size: "wide", body });
    const use = (model) => asHandler(() => useModel(model).then(() => modal.close()));
    const uses = (model) => [el("button.primary", { onclick: use(model) }, "Use this model"), el("span.grow")];
    const form = calibrator({ ...subject, uses, signal: modal.signal });
    body.append(form.node);
    form.refresh();
  }

  const remove = () =>
    offerDeletion({
      kind: "upload",
      path,
      text: "The service’s copy is deleted for good. Your own files stay.",
      remove: () => client.delete(path).then(onDelete),
    });
  const button = (text, action, className) => el("button", { onclick: asHandler(action), className }, text);
  const data = menu("Data");
  fill(
    data.list,
    Object.entries(EXPORTS).map(([format, text]) => button(text, () => showExport(subject, format))),
    button("Delete upload", remove, "remove"),
  );

  const node = [
    el(
      ".row.wrap",
      el("span.soft.grow", describeRuns(upload)),
      task,
      button("Calibrate on it", calibrate),
      button("Report", () => showReports(subject)),
      data.node,
    ),
    upload.unused.length > 0 && notice("warning", `These files were not used: ${some(upload.unused, 5)}.`),
    rig.node,
    log?.node,
    fault,
    editor.node,
  ];
  return { id: upload.id, node, saved: () => save({}) };
}

export function recordingSource({ participant, useModel }) {
  let form = null;
  const stored = select([], { onchange: asHandler(() => show(stored.value)) });
  const speed = speedSelect([1, 4, 20, 10_000]);
  const choices = el(".fields", { hidden: true }, field("Recording", stored), field("Replay speed", speed));
  const progress = el("span.soft.grow", { role: "status" }, INVITATION);
  const fault = faultLine();
  const details = el(".stack");

  /** List the uploads, and show the one with this id, or else the newest. */
  async function show(id) {
    await form?.saved().catch(() => {}); // its refusal has been shown
    const uploads = await client.get(withQuery("/recordings", { limit: MOST_LISTED }));
    const upload = uploads.find((each) => each.id === id) ?? uploads[0];
    stored.offer(uploads.map((each) => [each.id, uploadName(each)]));
    stored.choose(upload?.id);
    choices.hidden = !upload;
    form = upload && uploadForm(upload, { useModel, onDelete: () => show() });
    fill(details, form?.node);
  }

  const add = (files) =>
    asHandler(async () => {
      document.activeElement.blur(); // saves what was being typed for the upload on show
      progress.textContent = `Uploading and reading ${count(files.length, "file")}…`;
      try {
        await show((await client.upload(files, "/recordings", { participant: participant() })).id);
      } finally {
        progress.textContent = INVITATION;
      }
    }, fault)();

  function ondrop(event) {
    event.preventDefault();
    if (event.dataTransfer.files.length) add([...event.dataTransfer.files]);
  }

  async function request() {
    if (!form) throw new Error("Upload a recording first.");
    await form.saved();
    return { eeg: { recording: form.id, speed: Number(speed.value) } };
  }

  function load({ eeg }) {
    speed.choose(eeg.speed ?? 1);
    asHandler(() => show(eeg.recording), fault)();
  }

  const dropZone = el(
    ".row.drop",
    { ondrop, ondragover: (event) => event.preventDefault() },
    filePicker("Choose files", add, { multiple: true }),
    progress,
  );
  show().catch(() => {}); // the page already says that the service is away
  return {
    title: "Recording",
    detail: "Upload and replay",
    hasOwnTask: true,
    node: el(".stack", dropZone, fault, choices, details),
    request,
    accepts: (eeg) => eeg?.recording,
    load,
  };
}
