// The bar of tabs on a session's page, with the latest message of the log beside it.

import { el, fill, whenChanged } from "../../dom.js";
import { joined } from "../common/format.js";
import { inFormWords } from "../common/messages.js";
import { badge } from "../common/widgets.js";
import { isResolved } from "./tables.js";

/** A message stays beside the tabs for this many trials, and after that only in the log. */
const NEWS_TRIALS = 20;
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

/**
 * `makers` has a function for each tab's name. It takes the store and `show(name)`, and gives `{node, update(shown)}`
 * and perhaps `tally()`, the arguments of a badge on the tab. The tab on show is remembered over a reload.
 */
export function tabBar(store, makers) {
  const storageKey = `rewp.tab.${store.state.id}`;
  let chosen = Number(sessionStorage.getItem(storageKey));
  const show = (name) => choose(Object.keys(makers).indexOf(name));
  const tabs = Object.entries(makers).map(([name, make], index) => {
    const tally = el("span");
    const button = el("button", { role: "tab", title: `Key: ${index + 1}`, onclick: () => choose(index) }, name, tally);
    const tab = make(store, show);
    Object.assign(tab.node, { role: "tabpanel", ariaLabel: name });
    return { ...tab, button, showTally: whenChanged((shown) => fill(tally, shown && badge(...shown))) };
  });
  const latest = el("span.latest.clip");

  /** Bring a tab to the front, and say whether there is one at this index. */
  function choose(index) {
    if (!tabs[index]) return false;
    chosen = index;
    sessionStorage.setItem(storageKey, index);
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
    const isNews = (entry) => store.trials.length - entry.afterTrial < NEWS_TRIALS && !isResolved(store, entry);
    const entry = store.log.findLast(isNews);
    latest.className = `latest clip ${entry?.level}`;
    latest.textContent = entry
      ? joined([entry.afterTrial && `After trial ${entry.afterTrial}`, inFormWords(entry.message)], ": ")
      : "";
  }

  function onkeydown({ key }) {
    if (key in ARROWS) choose((chosen + tabs.length + ARROWS[key]) % tabs.length);
  }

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
