// A session's Set-up tab: the streams, rig, task and model that are in force.

import { el, fill, whenChanged } from "../../dom.js";
import { addressOf } from "../access.js";
import { toast } from "../common/dialogs.js";
import { LOOPS, count, fixed, joined, modelName, sentence, sourceName } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { describeRig } from "../common/rig-form.js";
import { saveSetup } from "../common/save-setup.js";
import { factList, panel } from "../common/widgets.js";
import { hasLiveSource } from "./actions.js";

export function describeModel({ model, state: { request } }) {
  if (!request.model) return "None: the decoder learns during the session";
  return joined([model ? modelName(model) : "One that is no longer stored", request.adapt && "adapting"], ", ");
}

function describeMarkers({ eeg, markers }) {
  if (markers) return markers.lsl ? `LSL: ${markers.lsl}` : `The channel ${markers.channel}`;
  return eeg?.recording ? "The recording" : "Trigger channels, the participant’s screen or a client";
}

function describeTask({ name, items, schedule, mastery, ...others }) {
  // Every task's settings have a schedule and a mastery level, but only the word task uses them.
  const settings = name === "words" ? { schedule, mastery, ...others } : others;
  const given = Object.entries(settings).filter(([, value]) => value !== null);
  const described = given.map(([key, value]) => `${(LABELS[key] ?? key).toLowerCase()}: ${[value].flat().join(", ")}`);
  return joined([name, items && `own list of ${count(Object.keys(items).length, "word")}`, ...described], "; ");
}

function describeMemory({ model, session, days }) {
  const knowledge = session && [
    "What they knew after ",
    el("a", { href: addressOf({ session }) }, "an earlier session"),
    `, ${fixed(days, 1)} days before. `,
  ];
  return [model && "Their latest model, as a prior. ", knowledge];
}

function facts(store) {
  const { request, rig, channels, decoder, remembered } = store.state;
  return [
    ["EEG", sourceName(store.state)],
    ["Markers from", describeMarkers(request)],
    ["Marker map", count(Object.keys(request.marker_map).length, "label")],
    ...(store.hasEeg
      ? [
          ["Rig", sentence(describeRig(rig ?? request.rig)) || "No corrections"],
          ["Channels", channels.join(", ")],
          ["Model", describeModel(store)],
          decoder?.latency && ["Latency corrected", `${fixed(1000 * decoder.latency, 0)} ms, to match the model`],
          decoder?.rewp && ["Reward positivity", sentence(decoder.rewp.description)],
        ]
      : []),
    ["Task", request.task ? describeTask(request.task) : "Your own program"],
    ["Learner", request.learner],
    [LABELS.loop, LOOPS[request.loop]],
    ["Remembered", remembered ? describeMemory(remembered) : "Nothing"],
    request.lsl_out && ["Results on LSL", request.lsl_out],
  ];
}

export function settingsTab(store) {
  const body = el(".scroll");
  const save = () => saveSetup(store.state.request, { onSaved: ({ name }) => toast(`The set-up “${name}” is saved.`) });
  const draw = whenChanged(() => fill(body, factList(facts(store))));
  const button = hasLiveSource(store.state) && el("button.small", { onclick: save }, "Save as a set-up");

  function update(shown) {
    const { request, rig, decoder } = store.state;
    if (shown) draw(request, rig, decoder?.latency, decoder?.rewp, store.model?.id);
  }

  return { node: panel("Set-up", button, body), update };
}
