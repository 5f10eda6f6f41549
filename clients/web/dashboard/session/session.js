// One session, live or past.

import { client } from "../../access.js";
import { asHandler, el, fill, whenChanged } from "../../dom.js";
import * as actions from "./actions.js";
import { calibrationTab } from "./calibration.js";
import { SessionStore } from "./store.js";
import { sourceName, when } from "../common/format.js";
import { healthStrip } from "./health.js";
import { liveTab } from "../live/live.js";
import { markersTab } from "./markers.js";
import { OFFLINE, badge, banner, brand, empty, icon, statusBadge } from "../common/widgets.js";
import { logTab, trialsTab } from "./tables.js";

const LOOPS = { behaviour: "Behaviour only", shuffled: "Sham: shuffled", yoked: "Sham: yoked" };

export function sessionView(id, signal) {
  const root = el(".page", el("header.bar", brand()));
  const showLoading = whenChanged((online) =>
    fill(root, el("header.bar", brand()), online ? empty("Loading the session…") : banner(OFFLINE)),
  );
  let update = null;
  const store = new SessionStore(id, signal, () => {
    if (store.missing) {
      const back = el("a.button.primary", { href: "#" }, "All sessions");
      fill(
        root,
        el("header.bar", brand()),
        el("main.missing", empty("No such session", "It was deleted, or it belongs to another data folder."), back),
      );
    } else if (store.caughtUp) (update ??= build(root, store))();
    else showLoading(store.online);
  });
  return root;
}

function build(root, store) {
  const tabs = tabBar(store, {
    Live: liveTab,
    Markers: markersTab,
    Trials: trialsTab,
    ...(store.state.channels.length && { Calibration: calibrationTab }),
    Log: logTab,
  });
  const health = healthStrip(store, tabs.show);
  const [title, controls] = [el(".row.grow"), el(".row")];
  const simulated = el(".simulated", "Simulated data: no person was recorded");
  const togglePause = asHandler(async () => {
    await (store.state.status === "paused" ? store.session.resume() : store.session.pause());
    await store.refresh();
  });
  const pause = el("button", { onclick: togglePause, title: "Key: P" });

  const showTitle = whenChanged(() => {
    const { participant, status, created, parent, request, runs } = store.state;
    fill(
      title,
      el("h1.clip", participant),
      statusBadge(status),
      request.eeg && LOOPS[request.loop] && badge(LOOPS[request.loop], "warning"),
      store.modelHasSeenThis && badge("Its model has seen these trials", "warning"),
      el(
        "span.soft.clip",
        [sourceName(store.state), when(created), runs > 1 && `run ${runs}`, store.model && `model: ${store.model.name}`]
          .filter(Boolean)
          .join(" · "),
      ),
      parent && el("a", { href: `#${new URLSearchParams({ session: parent })}` }, "Original"),
    );
  });
  const showControls = whenChanged((live, interrupted, hasEeg) => {
    const menu = el(
      ".menu",
      { popover: "auto", onclick: () => menu.hidePopover() },
      actions.downloads(store),
      !live && el("button.remove", { onclick: () => actions.remove(store) }, "Delete session"),
    );
    fill(
      controls,
      live && actions.participantLinks(store.state),
      el("button", { onclick: () => actions.addNote(store), title: "Key: N" }, "Note"),
      live
        ? [pause, el("button", { onclick: () => actions.stop(store) }, icon("stopped"), "Stop")]
        : [
            hasEeg && [
              el("button", { onclick: asHandler(() => actions.decodeAgain(store)) }, "Decode again"),
              actions.reportButton(store),
            ],
            !interrupted &&
              actions.canContinue(store.state) &&
              el("button", { onclick: asHandler(() => actions.continueSession(store)) }, "Continue session"),
          ],
      el("button", { popoverTargetElement: menu }, "Data", icon("down")),
      menu,
    );
  });
  const showPause = whenChanged((paused) => fill(pause, paused ? "Resume" : [icon("paused"), "Pause"]));

  addEventListener(
    "keydown",
    (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
      if (event.target.closest("input, select, textarea") || document.querySelector("dialog[open]")) return;
      const key = event.key.toLowerCase();
      if (key === "p" && store.live) togglePause();
      else if (key === "n") actions.addNote(store);
      else if (!tabs.choose(Number(key) - 1)) return;
      event.preventDefault();
    },
    { signal: store.signal },
  );

  fill(
    root,
    simulated,
    el("header.bar", brand(), title, controls),
    health.banners,
    el("main.session", health.node, tabs.node),
  );
  return () => {
    const { status, runs, channels, trials, rejected } = store.state;
    root.classList.toggle("stale", !store.online);
    simulated.hidden = !store.state.simulated;
    showTitle(status, runs, store.model?.id);
    showControls(store.live, status === "interrupted", channels.length > 0, client.token, trials > rejected);
    showPause(status === "paused");
    pause.classList.toggle("primary", status === "paused");
    tabs.update();
    health.update();
  };
}

/** Each tab is `{node, update(shown), tally?()}`. The one on show is remembered over a reload. */
function tabBar(store, makers) {
  const memory = `rewp.tab.${store.state.id}`;
  let chosen = Number(sessionStorage.getItem(memory));
  const show = (name) => choose(Object.keys(makers).indexOf(name));
  const tabs = Object.entries(makers).map(([name, make], index) => {
    const tally = el("span");
    const button = el("button", { role: "tab", title: `Key: ${index + 1}`, onclick: () => choose(index) }, name, tally);
    const tab = make(store, show);
    Object.assign(tab.node, { role: "tabpanel", ariaLabel: name });
    return { ...tab, button, showTally: whenChanged((shown) => fill(tally, shown && badge(...shown))) };
  });
  const latest = el("span.latest.clip");

  function choose(index) {
    if (!tabs[index]) return false;
    sessionStorage.setItem(memory, (chosen = index));
    update();
    tabs[index].button.focus();
    return true;
  }

  function update() {
    tabs.forEach((tab, index) => {
      const shown = index === chosen;
      Object.assign(tab.button, { ariaSelected: shown, tabIndex: shown ? 0 : -1 });
      tab.node.hidden = !shown;
      tab.showTally(tab.tally?.());
      tab.update(shown);
    });
    const entry = store.log.at(-1);
    latest.className = `latest clip ${entry?.level}`;
    latest.textContent = entry ? `${entry.afterTrial ? `After trial ${entry.afterTrial}: ` : ""}${entry.message}` : "";
  }

  const onkeydown = ({ key }) =>
    choose((chosen + tabs.length + { ArrowLeft: -1, ArrowRight: 1 }[key]) % tabs.length) || undefined;
  const bar = el(
    ".tabs",
    el(
      ".row",
      { role: "tablist", onkeydown },
      tabs.map((tab) => tab.button),
    ),
    latest,
  );
  return { node: [bar, tabs.map((tab) => tab.node)], update, choose, show };
}
