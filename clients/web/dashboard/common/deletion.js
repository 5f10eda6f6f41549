// Deleting a session or an upload, together with whichever copies of its EEG the user ticks.

import { checkbox, el } from "../../dom.js";
import { client } from "../access.js";
import { confirmDeletion } from "./dialogs.js";
import { sessionName, sourceName, uploadName } from "./format.js";

async function describeCopies({ sessions = [], recordings = [] }) {
  const describe = async (path, name) => ({ path, text: name(await client.get(path)) });
  return Promise.all([
    ...sessions.map((id) =>
      describe(`/sessions/${id}`, (state) => `Session ${sessionName(state)} (${sourceName(state)})`),
    ),
    ...recordings.map((id) => describe(`/recordings/${id}`, (upload) => `Upload ${uploadName(upload)}`)),
  ]);
}

/** Ask, and then call `remove`. `path` is the item's route, whose answer names its copies in `same_eeg`. */
export async function offerDeletion({ kind, path, text, remove }) {
  const copies = await describeCopies((await client.get(path)).same_eeg ?? {});
  const boxes = copies.map((copy) => checkbox(copy.text, { value: copy.path }));
  const body = [
    el("p", text),
    boxes.length > 0 && el(".others", el("b", "The same EEG is also here. Tick what should be deleted too."), boxes),
  ];
  confirmDeletion(kind, body, async () => {
    for (const box of boxes.filter(({ input }) => input.checked && !input.disabled)) {
      await client.delete(box.input.value);
      box.input.disabled = true; // so that another try, after a failure below, skips it
    }
    await remove();
  });
}
