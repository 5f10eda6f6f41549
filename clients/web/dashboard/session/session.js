// The page of one session, live or past: its title and controls, its verdict, and its tabs.

import { el, fill, whenChanged } from "../../dom.js";
import { addressOf, client } from "../access.js";
import { asHandler } from "../common/dialogs.js";
import { LOOPS, joined, sentence, sourceName, when } from "../common/format.js";
import { showReports } from "../common/outputs.js";
import { describeRig } from "../common/rig-form.js";
import { OFFLINE, badge, banner, brand, empty, icon, menu, missingPage } from "../common/widgets.js";
import { liveTab } from "../live/live.js";
import {
  addNote,
  continueSession,
  decodeAgain,
  deleteSession,
  hasLiveSource,
  stopSession,
  togglePause,
} from "./actions.js";
import { calibrationTab } from "./calibration.js";
import { healthStrip } from "./health.js";
import { asSource, downloads, eyeCalibrationLink, participantLink } from "./links.js";
import { markersTab } from "./markers.js";
import { settingsTab } from "./settings.js";
import { SessionStore } from "./store.js";
import { logTab, trialsTab } from "./tables.js";
import { tabBar } from "./tabs.js";

const STATUS_LEVELS = { running: "accent", paused: "warning", interrupted: "error", failed: "error" };

export function sessionView(id, signal) {
  const root = el(".page", el("header.bar", brand()));
  const showLoading = whenChanged((online) =>
    fill(root, el("header.bar", brand()), online ? empty("Loading the session…") : banner(OFFLINE)),
  );
  let update = null;
  const store = new SessionStore(id, signal, () => {
    if (store.missing) return fill(root, missingPage("session"));
    if (!store.caughtUp) return showLoading(store.online);
    update ??= build(root, store);
    update();
  });
  return root;
}

function titleBar(store) {
  const node = el(".row.grow");
  const draw = whenChanged((status, inflated, facts) => {
    const { participant, parent, request, remembered } = store.state;
    fill(
      node,
      el(
        "h1.clip",
        el("a", { href: addressOf({ participant }), title: "All of this participant’s data" }, participant),
      ),
      badge(sentence(status), STATUS_LEVELS[status]),
      request.eeg && request.loop !== "eeg" && badge(LOOPS[request.loop], "warning"),
      remembered && badge("Remembered", "accent"),
      inflated && badge("Its model has seen these trials", "warning"),
      el("span.soft.clip", { title: facts }, facts),
      parent && el("a", { href: addressOf({ session: parent }) }, "Original"),
    );
  });

  function update() {
    const { status, created, runs, rig, request } = store.state;
    // Every source has channel names, so they are mentioned here only where the user gave them.
    const corrections = describeRig(rig ? { ...rig, channels: request.rig?.channels } : request.rig);
    const facts = [
      when(created),
      sourceName(store.state),
      runs > 1 && `run ${runs}`,
      corrections && `rig: ${corrections}`,
      store.model && `model: ${store.model.name}`,
    ];
    draw(status, store.modelHasSeenThis, joined(facts));
  }

  return { node, update };
}

function controlBar(store) {
  const button = (label, action, properties) =>
    el("button", { onclick: asHandler(() => action(store)), ...properties }, label);
  const buttons = el(".row");
  const data = menu("Data");
  // This one outlives the other buttons, so that it keeps the focus as the session is paused and resumed.
  const pause = button("", togglePause, { title: "Key: P" });

  const showPause = whenChanged((paused) => {
    fill(pause, paused ? "Resume" : [icon("paused"), "Pause"]);
    pause.classList.toggle("primary", paused);
  });
  const showButtons = whenChanged((live, interrupted) => {
    const note = button("Note", addNote, { title: "Key: N" });
    if (live)
      return fill(
        buttons,
        participantLink(store),
        eyeCalibrationLink(store),
        note,
        pause,
        button([icon("ended"), "Stop"], stopSession),
      );
    fill(
      buttons,
      note,
      store.hasEeg && [button("Decode again", decodeAgain), button("Report", () => showReports(asSource(store)))],
      !interrupted && hasLiveSource(store.state) && button("Continue session", continueSession),
    );
  });
  const showData = whenChanged((live) =>
    fill(data.list, downloads(store), !live && button("Delete session", deleteSession, { className: "remove" })),
  );

  function update() {
    const { status, trials, rejected } = store.state;
    showPause(status === "paused");
    showButtons(store.live, status === "interrupted", store.online);
    showData(store.live, status, client.token, trials > 0, trials > rejected);
  }

  return { node: el(".row", buttons, data.node), update };
}

function listenForKeys(store, tabs) {
  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.target.closest("input, select, textarea") || document.querySelector("dialog[open]")) return;
    const key = event.key.toLowerCase();
    if (key === "p" && store.live) asHandler(() => togglePause(store))();
    else if (key === "n") addNote(store);
    else if (!tabs.choose(Number(key) - 1)) return;
    event.preventDefault();
  }
  addEventListener("keydown", onkeydown, { signal: store.signal });
}

/** Fill `root` with the session's page, and give the function that brings it up to date. */
function build(root, store) {
  const tabs = tabBar(store, {
    Live: liveTab,
    Markers: markersTab,
    Trials: trialsTab,
    ...(store.hasEeg && { Calibration: calibrationTab }),
    Log: logTab,
    "Set-up": settingsTab,
  });
  const health = healthStrip(store, tabs.show);
  const title = titleBar(store);
  const controls = controlBar(store);
  const simulated = el(".simulated", "Simulated data: no person was recorded");
  listenForKeys(store, tabs);
  fill(
    root,
    simulated,
    el("header.bar", brand(), title.node, controls.node),
    health.banners,
    el("main.session", health.node, tabs.node),
  );
  return () => {
    root.classList.toggle("stale", !store.online);
    simulated.hidden = !store.state.simulated;
    for (const part of [title, controls, tabs, health]) part.update();
  };
}
