// Where a new session's EEG can come from. Each source has its part of the form, and its part of the request.

import { client } from "../../access.js";
import { asHandler, dialog, el, field, fill, select, whenChanged } from "../../dom.js";
import { report } from "../session/actions.js";
import { calibrator } from "../session/calibration.js";
import { count, duration, plain, sentence, sessionName, some, when } from "../common/format.js";
import { markerEditor } from "../session/markers.js";
import { badge, empty, filePicker, notice, poll } from "../common/widgets.js";
import { rigFields } from "../common/rig-form.js";

const OWN_MARKERS = ["", "Trigger channel, or the task page"];
const query = ({ name, type, source_id, host }) =>
  JSON.stringify({ lsl: name, type: type || null, source_id: source_id || null, host: host || null });
const speeds = (...values) =>
  select(values.map((speed) => [speed, speed === 1 ? "Real time" : `${speed.toLocaleString("en")} times as fast`]));

const streamCard = (stream, checked) =>
  el(
    "label.card",
    el("input", { type: "radio", name: "stream", value: query(stream), checked }),
    el(
      ".grow",
      el(
        ".row",
        el("b.clip", stream.name),
        stream.rig && badge(stream.rig, "accent"),
        stream.role !== "eeg" && badge(stream.type || "not EEG"),
      ),
      el(
        "span.hint",
        `${count(stream.channels.length, "channel")} at ${plain(stream.rate)} Hz on ${stream.host}: ${some(stream.channels, 6)}`,
      ),
      stream.problems.map((problem) => notice("warning", sentence(problem))),
    ),
  );

export function amplifierSource({ signal }) {
  // What was picked is remembered, so that a stream which drops out of one search is never replaced by another.
  let [pickedEeg, pickedMarkers, earlier] = [null, null, []];
  const list = el(
    ".streams",
    { role: "radiogroup", "aria-label": "EEG stream", onclick: () => (pickedEeg = chosen()) },
    empty("Looking for streams…"),
  );
  const markers = select([OWN_MARKERS], { onchange: () => (pickedMarkers = markers.value) });
  const [rig, map] = [rigFields(), select([])];
  const node = el(".stack", list, el(".fields", field("Markers from", markers), field("Marker map", map)), rig.node);
  const chosen = () => list.querySelector(":checked")?.value;

  const show = whenChanged((streams) => {
    const [eeg, outlets, others] = ["eeg", "markers", "other"].map((kind) =>
      streams.filter(({ role }) => role === kind),
    );
    const only = (found) => (found.length === 1 ? query(found[0]) : "");
    const focused = list.contains(document.activeElement);
    fill(
      list,
      [...eeg, ...others].map((stream) => streamCard(stream, query(stream) === (pickedEeg ?? only(eeg)))),
      !eeg.length &&
        empty(
          "No EEG stream in reach",
          "Switch on the amplifier and start its LSL program. This list updates by itself.",
        ),
    );
    if (focused) list.querySelector(":checked")?.focus();
    const offered = new Map(outlets.map((stream) => [query(stream), `${stream.name} (${stream.host})`]));
    if (pickedMarkers && !offered.has(pickedMarkers))
      offered.set(pickedMarkers, `${JSON.parse(pickedMarkers).lsl} (out of reach)`);
    markers.offer([OWN_MARKERS, ...offered]);
    markers.value = pickedMarkers ?? only(outlets);
  });
  poll(
    async () => {
      if (node.hidden || document.hidden) return;
      await client.get("/streams").then(show, (error) => {
        show([], error.message);
        fill(list, empty("Streams cannot be listed", error.message));
      });
    },
    1500,
    signal,
  );

  return {
    title: "Amplifier",
    detail: "Live, over LSL",
    node,
    update({ sessions }) {
      rig.load();
      earlier = sessions.filter(({ request }) => Object.keys(request.marker_map).length).slice(0, 30);
      map.offer([
        ["", "Map them as they arrive"],
        ...earlier.map((state) => [state.id, `As in ${sessionName(state)}`]),
      ]);
    },
    request() {
      if (!(pickedEeg ?? chosen())) throw new Error("Choose an EEG stream first.");
      const marker_map = earlier.find(({ id }) => id === map.value)?.request.marker_map;
      return {
        eeg: JSON.parse(pickedEeg ?? chosen()),
        markers: markers.value ? JSON.parse(markers.value) : null,
        rig: rig.value(),
        marker_map,
      };
    },
  };
}

export function recordingSource({ signal, refresh, useModel }) {
  let uploads = [];
  let markerMap = {};
  const stored = select([], { onchange: () => show(stored.value) });
  const [speed, rig] = [speeds(1, 4, 20, 10_000), rigFields()];
  const status = el("span.soft.grow", { role: "status" });
  const details = el(".stack");
  const upload = () => uploads.find(({ id }) => id === stored.value);
  const data = () => ({ recordings: [stored.value], marker_map: markerMap, rig: rig.value(upload().rig) });
  const idle = () =>
    fill(status, "or drop them here: XDF, BrainVision (all three files), EDF, BDF, EEGLAB, FIF, CSV or a zip.");

  async function add(files) {
    fill(status, `Uploading and reading ${count(files.length, "file")}…`);
    try {
      const { id } = await client.upload(files);
      await refresh();
      stored.value = id;
      show(id);
      idle();
    } catch (error) {
      fill(status, el("span.fault", error.message));
    }
  }

  function calibrate() {
    const uses = (model) =>
      el("button.primary", { onclick: asHandler(() => useModel(model).then(() => modal.close())) }, "Use this model");
    const form = calibrator({ source: { id: stored.value, name: upload().runs[0].name }, data, uses, signal });
    const modal = dialog({ title: "Calibrate on this recording", wide: true, body: form.node });
    form.refresh();
  }

  function remove() {
    const submit = () => client.request("DELETE", `/recordings/${stored.value}`).then(refresh);
    dialog({
      title: "Delete this upload?",
      body: el("p", "The service’s copy is deleted for good. Your own files stay."),
      action: "Delete for good",
      danger: true,
      submit,
    });
  }

  const show = whenChanged(() => {
    if (!upload()) return fill(details);
    const { runs, marker_map } = upload();
    const labels = Object.create(null);
    for (const [label, seen] of runs.flatMap((run) => Object.entries(run.labels)))
      labels[label] = (labels[label] ?? 0) + seen;
    const editor = markerEditor(
      (changed) => editor.show(labels, (markerMap = changed)),
      empty("This recording has no markers"),
    );
    editor.show(labels, (markerMap = marker_map ?? {}));
    const summary = `${count(runs.length, "run")}, ${duration(runs.reduce((sum, run) => sum + run.seconds, 0))}, ${count(runs[0].channels.length, "channel")} at ${plain(runs[0].rate)} Hz`;
    fill(
      details,
      el(".fields", field("Recording", stored), field("Replay speed", speed)),
      rig.node,
      el(
        ".row",
        el("span.soft.grow", summary),
        el("button.small", { onclick: calibrate }, "Calibrate on it"),
        el("button.small", { onclick: asHandler(() => report(data())) }, "Report"),
        el("button.small.remove", { onclick: remove }, "Delete"),
      ),
      editor.node,
    );
  });

  const ondrop = (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) add([...event.dataTransfer.files]);
  };
  idle();
  return {
    title: "Recording",
    detail: "Upload and replay",
    hasOwnTask: true,
    node: el(
      ".stack",
      el(
        ".row.drop",
        { ondrop, ondragover: (event) => event.preventDefault() },
        filePicker("Choose files", add, { multiple: true }),
        status,
      ),
      details,
    ),
    update({ recordings }) {
      rig.load();
      uploads = recordings;
      stored.offer(
        uploads.map(({ id, runs, created }) => [
          id,
          `${some(
            runs.map((run) => run.name),
            1,
          )}, ${when(created)}`,
        ]),
      );
      show(stored.value);
    },
    request() {
      if (!upload()) throw new Error("Upload a recording first.");
      return {
        eeg: { recording: stored.value, speed: Number(speed.value) },
        marker_map: markerMap,
        rig: rig.value(upload().rig),
      };
    },
  };
}

export function simulatedSource() {
  const speed = speeds(1, 4, 20);
  const player = select(
    [
      ["simulation", "A simulated participant"],
      ["me", "I do, in the browser"],
    ],
    { onchange: () => (speed.disabled = player.value === "me") },
  );
  return {
    title: "Simulated",
    detail: "Try it out",
    needsTask: true,
    node: el(
      ".fields",
      field("Who does the task", player, "Either way the EEG is simulated, and marked as such."),
      field("Speed", speed),
    ),
    request: () => ({ eeg: { simulated: player.value === "me" ? { plays: false } : { speed: Number(speed.value) } } }),
  };
}

export function behaviourSource() {
  return {
    title: "None",
    detail: "Behaviour alone",
    noEeg: true,
    node: el("p.soft", "The learner and the task’s schedule follow choices and response times. Nothing is decoded."),
    request: () => ({ eeg: null, loop: "behaviour", yoked_to: null }),
  };
}
