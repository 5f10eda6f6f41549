// What an experimenter can do to a session. Each function takes the session's store.

import { checkbox, el, field, select } from "../../dom.js";
import { client, openSession, withQuery } from "../access.js";
import { offerDeletion } from "../common/deletion.js";
import { dialog, toast } from "../common/dialogs.js";
import { count, modelName, sessionName } from "../common/format.js";
import { rigForm } from "../common/rig-form.js";

const MOST_MODELS = 100;

export function addNote(store) {
  const text = el("textarea", { rows: 3, required: true, maxLength: 10_000 });
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    text.form.requestSubmit();
  };
  const submit = async () => {
    await store.session.note(text.value);
    toast("The note is in the log.");
    await store.refresh();
  };
  dialog({
    title: "Add a note",
    body: field("Note", text, "It is kept with the session’s events."),
    action: "Add note",
    submit,
  });
}

export async function togglePause(store) {
  await (store.state.status === "paused" ? store.session.resume() : store.session.pause());
  await store.refresh();
}

export function stopSession(store) {
  const body = el(
    "p",
    "Recording and decoding end once the trial on the participant’s screen is over. Everything is kept, and you can continue the session later.",
  );
  const submit = async () => {
    await store.session.stop();
    await store.refresh();
  };
  dialog({ title: "Stop this session?", body, action: "Stop session", danger: true, submit });
}

/** Whether a session records anew. One that replays stored EEG cannot be continued. */
export const hasLiveSource = ({ parent, request }) => !parent && !request.eeg?.recording;

/** Go on as a new run. `request` may name a model. */
export async function continueSession(store, request = {}) {
  await store.session.carryOn(request);
  await store.refresh();
}

/** Put a model to use: between two trials if the session is live, and otherwise in a new run. */
export async function goOnWithModel(store, model, adapt) {
  if (!store.live) return continueSession(store, { model, adapt });
  await store.session.useModel(model, { adapt });
  await store.refresh();
}

export async function decodeAgain(store) {
  const models = await client.get(withQuery("/models", { limit: MOST_MODELS, brief: true }));
  const model = select([["", "As it was"], ...models.map((stored) => [stored.id, modelName(stored)])]);
  const adapt = checkbox("Go on learning from each trial", { checked: store.state.request.adapt });
  let rigChanged = false;
  const rig = rigForm(() => (rigChanged = true));
  rig.load(store.state.request.rig);
  const body = [
    el("p", "The stored EEG is decoded into a new session, with the saved marker map. This session stays as it is."),
    field("Model", model),
    adapt,
    rig.node,
  ];
  const submit = async () => {
    const changes = {
      model: model.value || null,
      adapt: adapt.input.checked,
      rig: rigChanged ? (rig.value() ?? {}) : null,
    };
    openSession(await store.session.decode(changes));
  };
  dialog({ title: "Decode again", size: "medium", body, action: "Decode", submit });
}

export function deleteSession(store) {
  return offerDeletion({
    kind: "session",
    path: store.session.path,
    text: `The EEG, ${count(store.state.trials, "trial")}, notes and reports of “${sessionName(store.state)}” are deleted for good.`,
    async remove() {
      await store.delete();
      location.hash = "";
    },
  });
}
