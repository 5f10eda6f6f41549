// Saving a session's settings on the service as a named set-up.

import { el, field } from "../../dom.js";
import { client } from "../access.js";
import { dialog } from "./dialogs.js";

/** A session's request without what belongs to one participant or one sitting. */
export function reusable({ participant, model, adapt, remember, task, ...rest }) {
  const { seed, ...rules } = task ?? {};
  return { ...rest, task: task ? rules : null };
}

/** Ask for a name, and save `request` under it. `onSaved` gets the stored set-up. */
export function saveSetup(request, { name = "", onSaved }) {
  const input = el("input", { value: name, required: true, maxLength: 200, placeholder: "Such as Room 2, word task" });
  const warning = el("p.hint", { role: "status" });
  const known = client.get("/setups").catch(() => []);
  const namesake = async () => (await known).find((setup) => setup.name === input.value.trim());
  input.oninput = async () =>
    (warning.textContent = (await namesake()) ? "This replaces the set-up of that name." : "");
  input.oninput();

  async function submit() {
    const setup = { name: input.value.trim(), request: reusable(request) };
    const old = await namesake();
    await onSaved(await (old ? client.put(`/setups/${old.id}`, setup) : client.post("/setups", setup)));
  }

  const body = [
    el(
      "p",
      "A set-up holds the streams, the rig, the marker map, the task and the options. It holds no participant and no model.",
    ),
    field("Name", input),
    warning,
  ];
  dialog({ title: "Save as a set-up", body, action: "Save", submit });
}
