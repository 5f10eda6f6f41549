// The choice of a saved set-up for a new session, and the menu that saves, exports, imports and deletes them.

import { el, field, fill, select } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { asHandler, confirmDeletion, toast } from "../common/dialogs.js";
import { sessionName } from "../common/format.js";
import { reusable, saveSetup } from "../common/save-setup.js";
import { downloadLink, filePicker, menu } from "../common/widgets.js";

/** The last session on an amplifier is looked for among this many. */
const RECENT = 20;
const LAST = "last";

/** Whether `actual` has every value that `given` has. A saved set-up leaves out what it does not set. */
function agrees(actual, given) {
  if (given === null || typeof given !== "object") return (actual ?? null) === given;
  return Object.entries(given).every(([key, value]) => agrees(actual?.[key], value));
}

/** Whether a session ran just as a set-up says, with no labels mapped since. */
const ranAs = ({ request }, setup) =>
  agrees(request, setup.request) &&
  Object.keys(request.marker_map).length === Object.keys(setup.request.marker_map ?? {}).length;

/**
 * `load(request)` is called with each set-up that is chosen, and `read()` resolves to the form's present request.
 * The first choice is whatever was used or saved last, so that a rig never has to be described twice.
 */
export async function setupChooser({ load, read }) {
  const recent = await client.get(withQuery("/sessions", { limit: RECENT }));
  const lastSession = recent.find(({ request, parent }) => request.eeg?.lsl && !parent);
  let setups = await client.get("/setups");
  const chooser = select([], { onchange: () => choose(chooser.value) });
  const actions = menu("Manage");
  const chosen = () => setups.find(({ id }) => id === chooser.value);

  function choose(id) {
    const asLast = lastSession ? [[LAST, `As for ${sessionName(lastSession)}`]] : [];
    chooser.offer([["", "None"], ...setups.map((setup) => [setup.id, setup.name]), ...asLast]);
    chooser.choose(id);
    fill(
      actions.list,
      el("button", { onclick: asHandler(save) }, "Save as a set-up"),
      filePicker("Import a set-up", ([file]) => asHandler(() => importFile(file))(), { accept: ".json" }),
      chosen() && [
        downloadLink(client.link(`/setups/${id}/file`), "Export this set-up"),
        el("button.remove", { onclick: remove }, "Delete this set-up"),
      ],
    );
    load(id === LAST ? reusable(lastSession.request) : (chosen()?.request ?? null));
  }

  async function refreshAndChoose({ id }) {
    setups = await client.get("/setups");
    choose(id);
  }

  async function save() {
    const onSaved = (setup) => refreshAndChoose(setup).then(() => toast(`The set-up “${setup.name}” is saved.`));
    saveSetup(await read(), { name: chosen()?.name, onSaved });
  }

  async function importFile(file) {
    await refreshAndChoose(await client.post("/setups", file.slice(0, file.size, "application/json")));
  }

  function remove() {
    const { id, name } = chosen();
    const submit = () => client.delete(`/setups/${id}`).then(() => refreshAndChoose({ id: "" }));
    confirmDeletion("set-up", el("p", `“${name}” is deleted for good. Its sessions stay.`), submit);
  }

  /** Choose the set-up of the last session, or the newest one if that was saved since. */
  function chooseLatest() {
    const newest = setups[0];
    if (!lastSession || (newest && new Date(newest.created) > new Date(lastSession.created)))
      return choose(newest?.id ?? "");
    choose(setups.find((setup) => ranAs(lastSession, setup))?.id ?? LAST);
  }

  return { node: el(".row.bottom", el(".grow", field("Set-up", chooser)), actions.node), chooseLatest };
}
