// The marker map of a new session: typed by hand, read from a file, or copied from an upload or an earlier session.

import { el, fill, select } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { asHandler, faultLine } from "../common/dialogs.js";
import { count, sessionName, some, uploadName } from "../common/format.js";
import { markerEditor, withEdits } from "../common/marker-editor.js";
import { LABELS } from "../common/messages.js";
import { filePicker, foldable } from "../common/widgets.js";

/** Maps are offered from this many of the latest uploads, and of the latest sessions. */
const RECENT = 20;
const PROMPT = ["", "Copy from…"];

/** `load(map)` fills the form in, and `value()` gives the map. `onRig` gets the rig of a file that has one. */
export function markerMapForm(onRig) {
  let markerMap = {};
  let offered = [];
  let editor;
  const host = el("div");
  const fault = faultLine();
  const earlier = select([PROMPT], { ariaLabel: "Copy the marker map from" });
  earlier.onchange = () => {
    load(offered[earlier.value].map);
    earlier.choose("");
  };
  const readFile = (files) =>
    asHandler(async () => {
      const file = await client.upload(files, "/marker_maps");
      load(file.marker_map);
      if (file.rig) onRig(file.rig);
    }, fault)();
  const node = foldable(LABELS.marker_map, el(".row", filePicker("Read a map file", readFile), earlier), fault, host);

  function show(changed) {
    markerMap = changed;
    editor.show({ markerMap });
    const labels = Object.keys(markerMap);
    node.note.textContent = labels.length
      ? `${count(labels.length, "label")}: ${some(labels, 4)}`
      : "none yet: map the labels as they arrive";
  }

  function load(loaded) {
    editor = markerEditor((label, fields) => show(withEdits(markerMap, [[label, fields]])), el("span"));
    fill(host, editor.node);
    show(loaded);
  }

  node.ontoggle = asHandler(async () => {
    if (!node.open) return;
    const [uploads, sessions] = await Promise.all(
      ["/recordings", "/sessions"].map((path) => client.get(withQuery(path, { limit: RECENT }))),
    );
    offered = [
      ...uploads.map((upload) => ({ name: `Upload ${uploadName(upload)}`, map: upload.marker_map ?? {} })),
      ...sessions.map((state) => ({ name: `Session ${sessionName(state)}`, map: state.request.marker_map })),
    ].filter(({ map }) => Object.keys(map).length);
    earlier.offer([PROMPT, ...offered.map(({ name }, index) => [index, name])]);
  }, fault);

  load({});
  return { node, load, value: () => markerMap };
}
