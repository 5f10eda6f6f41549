// A session's Markers tab: where its markers come from, and what they mean.
//
// Edits are used by nothing until they are saved on the service, and are marked as unsaved until then.

import { el, fill, whenChanged } from "../../dom.js";
import { client } from "../access.js";
import { asHandler, dialog, toast } from "../common/dialogs.js";
import { count } from "../common/format.js";
import { describeMeaning, markerEditor, withEdits } from "../common/marker-editor.js";
import { markerStreamSelect, streamKey } from "../common/streams.js";
import { empty, panel, poll } from "../common/widgets.js";
import { decodeAgain } from "./actions.js";

const STREAM_POLL_MS = 2000;
const MOST_LISTED = 8;

/** Ask whether changed meanings are a correction or hold from now on, and call `save(correction)`. */
function askIntent(changes, save) {
  const option = (value, title, hint) =>
    el(
      "label.card",
      el("input", { type: "radio", name: "intent", value, required: true }),
      el("span", el("b", title), el("span.hint", hint)),
    );
  const body = el(
    ".stack",
    el(
      "ul",
      changes.slice(0, MOST_LISTED).map((change) => el("li", change)),
      changes.length > MOST_LISTED && el("li", `and ${changes.length - MOST_LISTED} more`),
    ),
    option(
      "correction",
      "It was wrong from the start",
      "The decoder and the learner learn again. Reports, calibration and decoding again use the corrected trials.",
    ),
    option("change", "It changes from now on", "The trials so far keep the old meaning."),
  );
  const submit = () => save(body.querySelector(":checked").value === "correction");
  dialog({ title: "Was the old meaning wrong?", body, action: "Save", submit });
}

/** The choice of an LSL marker stream for a running session. */
function streamChooser(store) {
  const streams = markerStreamSelect({
    className: "small",
    ariaLabel: "Markers from",
    onchange: () => store.changed(),
  });
  const use = asHandler(async () => {
    await client.put(`${store.session.path}/marker_stream`, JSON.parse(streams.value));
    await store.refresh();
  });
  const button = el("button.small.primary", { onclick: use }, "Use this stream");
  const node = el(".row", { hidden: true }, el("span.label", "Markers from"), streams, button);
  const showInUse = whenChanged((key) => streams.choose(key));
  const offer = (found) => streams.offerStreams(found, [["", "No marker stream"]]);
  offer([]);
  poll(() => node.hidden || client.get("/streams").then(offer, () => {}), STREAM_POLL_MS, store.signal);

  function update(shown) {
    const { eeg, markers } = store.state.request;
    const inUse = markers?.lsl ? streamKey(markers) : "";
    node.hidden = !shown || !store.live || Boolean(eeg?.recording || eeg?.simulated || store.state.parent);
    showInUse(inUse);
    button.hidden = !streams.value || streams.value === inUse;
  }

  return { node, update };
}

export function markersTab(store) {
  /** The unsaved edits: each label's new fields, or null to remove its meaning. */
  const edits = new Map();
  let savedHere = false;
  const savedMeaning = (label) => new Map(Object.entries(store.state.request.marker_map)).get(label);
  const nothing = empty(
    "No labels to map",
    "Labels appear here as they arrive. Markers sent as JSON, like those of the built-in tasks, carry their own meaning.",
  );
  const editor = markerEditor(edit, nothing);
  const streams = streamChooser(store);
  const footer = el("footer.row");

  function edit(label, fields) {
    if (describeMeaning(fields) === describeMeaning(savedMeaning(label))) edits.delete(label);
    else edits.set(label, fields);
    update(true);
    store.changed();
  }

  function discard() {
    edits.clear();
    store.changed();
  }

  async function send(correction) {
    // The map is fetched anew, so that what another window has saved meanwhile is kept.
    const sent = new Map(edits);
    const { request } = await store.session.state();
    await store.session.mapMarkers(withEdits(request.marker_map, sent), { correction });
    await store.refresh();
    for (const [label, fields] of sent) if (edits.get(label) === fields) edits.delete(label);
    savedHere = true;
    toast("The marker map is saved.");
  }

  /** A label that had no meaning, or has not come yet, raises no question. */
  async function save() {
    const changed = [...edits].filter(([label]) => savedMeaning(label) && Object.hasOwn(store.state.labels, label));
    if (!changed.length) return send(false);
    askIntent(
      changed.map(
        ([label, fields]) => `${label}: from ${describeMeaning(savedMeaning(label))} to ${describeMeaning(fields)}`,
      ),
      send,
    );
  }

  const showFooter = whenChanged((unsaved, offerDecoding) => {
    footer.classList.toggle("unsaved", unsaved > 0);
    if (unsaved) {
      fill(
        footer,
        el("b.grow", count(unsaved, "unsaved change")),
        el("button", { onclick: discard }, "Discard"),
        el("button.primary", { onclick: asHandler(save) }, "Save changes"),
      );
    } else if (offerDecoding) {
      fill(
        footer,
        el("span.soft.grow", "The map is saved. This session’s own trials stay as they were sent."),
        el("button.primary", { onclick: asHandler(() => decodeAgain(store)) }, "Decode with this map"),
      );
    } else {
      fill(
        footer,
        el(
          "span.soft",
          "Win and Loss are enough to decode. Trial and Choice feed the learner. Changes count once you save them.",
        ),
      );
    }
  });

  function update(shown) {
    streams.update(shown);
    if (!shown) return;
    const { request, labels, unmapped } = store.state;
    editor.show({ markerMap: withEdits(request.marker_map, edits), labels, unmapped, unsaved: [...edits.keys()] });
    showFooter(edits.size, savedHere && !store.live && store.hasEeg);
  }

  function tally() {
    if (edits.size) return ["unsaved", "warning"];
    return store.state.unmapped.length > 0 && [store.state.unmapped.length, "warning"];
  }

  return { node: panel("Markers", streams.node, el(".scroll", editor.node), footer), update, tally };
}
