// A session's Calibration tab: fit a model to the session so far, and put it to use.

import { checkbox, el, whenChanged } from "../../dom.js";
import { openSession } from "../access.js";
import { calibrator } from "../common/calibrator.js";
import { asHandler } from "../common/dialogs.js";
import { badge, panel } from "../common/widgets.js";
import { goOnWithModel, hasLiveSource } from "./actions.js";

export function calibrationTab(store, showTab) {
  const { id, participant, request } = store.state;
  /** Shows whether the model on show is the one in use. It is replaced along with that model. */
  let showUse = () => {};

  function uses(model) {
    const adapt = checkbox("Keep adapting");
    const goOn = asHandler(async () => {
      await goOnWithModel(store, model, adapt.input.checked);
      showTab("Live");
    });
    const decode = asHandler(async () => openSession(await store.session.decode({ model })));
    const offer = el(".row", el("button.primary", { onclick: goOn }, "Go on with this model"), adapt);
    const inUse = badge("In use", "good");
    showUse = () => {
      inUse.hidden = model !== store.state.request.model;
      offer.hidden = !inUse.hidden || !(store.live || hasLiveSource(store.state));
    };
    showUse();
    return [offer, inUse, el("span.grow"), el("button", { onclick: decode }, "Decode again with it")];
  }

  const source = { id, participant, model: request.model };
  const form = calibrator({ source, uses, signal: store.signal, data: () => ({ sessions: [id] }) });
  const refreshOnShow = whenChanged((shown) => shown && form.refresh());

  function update(shown) {
    refreshOnShow(shown);
    showUse();
  }

  return { node: panel("Calibration", null, form.node), update };
}
