// An amplifier on LSL as the source of a new session: its EEG stream, its marker stream, its rig and its marker map.

import { checkbox, el, field, fill, whenChanged } from "../../dom.js";
import { client } from "../access.js";
import { dialog } from "../common/dialogs.js";
import { count, plain, sentence, some } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { rigForm } from "../common/rig-form.js";
import { findStream, markerStreamSelect, streamKey } from "../common/streams.js";
import { badge, empty, notice, poll } from "../common/widgets.js";
import { markerMapForm } from "./marker-map.js";

const POLL_MS = 1500;
const NO_STREAM = "Trigger channel, or the task page";
/** The value of the marker select while it waits for the user to choose among several streams. */
const UNDECIDED = "{}";

const usersOf = (stream) => stream.used_by.map(({ participant }) => participant).join(", ");

const card = (value, checked, ...content) =>
  el("label.card", el("input", { type: "radio", name: "stream", value, checked }), el(".grow", content));

/** `corrected` are the fields that the rig sets. A problem whose remedy names one of them is no longer shown. */
const streamCard = (stream, checked, corrected) =>
  card(
    streamKey(stream),
    checked,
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
    stream.used_by.length > 0 && notice("warning", `A session of ${usersOf(stream)} is still recording this stream.`),
    stream.problems
      .filter((problem) => !corrected.some((key) => problem.includes(`\`${key}\``)))
      .map((problem) => notice("warning", sentence(problem))),
  );

const absentCard = (query) =>
  card(
    streamKey(query),
    true,
    el("b.clip", query.lsl),
    notice("warning", "Not in reach. Switch on the amplifier and start its LSL program."),
  );

/** Ask what to do about the sessions that still record `stream`. Resolves to whether the new one should start. */
function confirmSharing(stream) {
  const stopOthers = checkbox(`Stop the session of ${usersOf(stream)} first`, { checked: true });
  const body = [
    el(
      "p",
      `A session of ${usersOf(stream)} is still recording ${stream.name}. If it goes on, it records the new participant under the old code.`,
    ),
    stopOthers,
  ];
  const submit = () =>
    stopOthers.input.checked && Promise.all(stream.used_by.map(({ session }) => client.session(session).stop()));
  const question = dialog({ title: "This amplifier is in use", body, action: "Start session", submit });
  return new Promise((resolve) => question.addEventListener("close", () => resolve(question.returnValue === "done")));
}

export function amplifierSource({ signal }) {
  /** The streams in reach, or null before the first search. */
  let streams = null;
  // What the user or a set-up asked for is kept, so that a stream which drops out of reach is never replaced by another.
  // Undefined leaves the choice open, and null asks for no marker stream.
  let wantedEeg, wantedMarkers;

  const list = el(".streams", { role: "radiogroup", "aria-label": "EEG stream" }, empty("Looking for streams…"));
  list.onclick = ({ target }) => {
    if (target.name === "stream") wantedEeg = JSON.parse(target.value);
  };
  const markers = markerStreamSelect();
  markers.offerStreams([], [["", "Looking for streams…"]]);
  markers.onchange = () => {
    wantedMarkers = markers.value ? JSON.parse(markers.value) : null;
    show();
  };
  const rig = rigForm(() => show());
  const map = markerMapForm((fileRig) => rig.load(fileRig));
  const node = el(".stack", list, field(LABELS.markers, markers), rig.node, map.node);

  const withRole = (role) => (streams ?? []).filter((stream) => stream.role === role);
  const only = (found) => (found.length === 1 ? found[0] : undefined);
  const eegStream = () =>
    wantedEeg ? findStream(wantedEeg, [...withRole("eeg"), ...withRole("other")]) : only(withRole("eeg"));

  /** The value that the marker select should have. */
  function markerKey() {
    const outlets = withRole("markers");
    if (wantedMarkers === undefined) return outlets.length > 1 ? UNDECIDED : outlets.map(streamKey).join();
    if (!wantedMarkers?.lsl) return wantedMarkers ? JSON.stringify(wantedMarkers) : "";
    return streamKey(findStream(wantedMarkers, outlets) ?? wantedMarkers);
  }

  const corrected = () => Object.keys(rig.value() ?? {});
  const draw = whenChanged(() => {
    const chosen = eegStream();
    const focused = list.contains(document.activeElement);
    const cards = [
      wantedEeg && !chosen && absentCard(wantedEeg),
      ...[...withRole("eeg"), ...withRole("other")].map((stream) =>
        streamCard(stream, stream === chosen, stream === chosen ? corrected() : []),
      ),
    ];
    const nothing =
      !wantedEeg &&
      !withRole("eeg").length &&
      empty(
        "No EEG stream in reach",
        "Switch on the amplifier and start its LSL program. This list updates by itself.",
      );
    fill(list, cards, nothing);
    if (focused) list.querySelector(":checked")?.focus();
    const key = markerKey();
    markers.offerStreams(streams, [
      ...(key === UNDECIDED ? [[UNDECIDED, "Several are in reach: choose one"]] : []),
      ["", NO_STREAM],
    ]);
    markers.choose(key);
    markers.classList.toggle("asking", key === UNDECIDED);
  });
  const show = () => streams && draw(streams, wantedEeg, markerKey(), corrected());

  async function search() {
    try {
      streams = await client.get("/streams");
      show();
    } catch (error) {
      streams = [];
      draw(error.message);
      fill(list, empty("Streams cannot be listed", error.message));
    }
  }
  poll(() => node.hidden || document.hidden || search(), POLL_MS, signal);

  async function request() {
    if (!streams) await search();
    const eeg = eegStream() ?? wantedEeg;
    const key = markerKey();
    if (!eeg) throw new Error("Choose an EEG stream first.");
    if (key === UNDECIDED)
      throw new Error(`Several marker streams are in reach. Choose one under “${LABELS.markers}”.`);
    return {
      eeg: JSON.parse(streamKey(eeg)),
      markers: key ? JSON.parse(key) : null,
      rig: rig.value(),
      marker_map: map.value(),
    };
  }

  function load(saved) {
    wantedEeg = saved.eeg?.lsl ? saved.eeg : undefined;
    wantedMarkers = saved.eeg?.lsl ? (saved.markers ?? null) : undefined;
    rig.load(saved.rig);
    map.load(saved.marker_map ?? {});
    show();
  }

  return {
    title: "Amplifier",
    detail: "Live, over LSL",
    isPerson: true,
    node,
    request,
    accepts: (eeg) => eeg?.lsl,
    load,
    confirm: () => !eegStream()?.used_by.length || confirmSharing(eegStream()),
  };
}
