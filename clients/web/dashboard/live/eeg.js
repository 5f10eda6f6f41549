// Scrolling EEG with its markers, and the quality of every channel.

import { el, fill, select, whenChanged } from "../../dom.js";
import { empty, legend, panel } from "../common/widgets.js";
import { traces } from "./traces.js";

const ROWS = 12;
const FLAT_UV = 0.3;
const NOISY_UV = 50;
const LASTING = 20; // messages, about two seconds: a blink does not make a channel noisy
const KINDS = { good: "good", noisy: "noisy", out: "flat or left out" };
const COVERS = {
  waiting: ["Waiting for EEG", "Traces appear with the first samples."],
  lost: ["No signal", "These are the last samples that arrived."],
};

export function eegPanel(store) {
  let spreads = [];
  let watching = null;
  const page = select([], { className: "small", ariaLabel: "Channels", onchange: () => store.changed() });
  const gain = select(
    [10, 20, 50, 100, 200, 500].map((uv) => [uv, `${uv} µV a row`]),
    { className: "small", ariaLabel: "Scale", value: 50 },
  );
  const [tally, strip, cover] = [el("div"), el(".channels", { role: "img" }), el(".cover")];
  const plot = traces(
    store,
    () => gain.value,
    (name) => {
      const index = store.state.channels.indexOf(name);
      return { colourName: { noisy: "warning", out: "error" }[quality(name, index)[0]], sd: spreads.at(-1)?.[index] };
    },
  );
  const node = panel("EEG", el(".row", tally, page, gain), strip, el(".layers", plot.node, cover));

  function quality(name, index) {
    const reason = store.state.decoder?.left_out?.[name];
    if (reason) return ["out", `left out: ${reason}`];
    if (!spreads.length) return ["unknown", "no signal"];
    if (spreads.at(-1)[index] < FLAT_UV) return ["out", "flat"];
    return spreads.every((spread) => spread[index] > NOISY_UV) ? ["noisy", "noisy"] : ["good", "good"];
  }

  const showQuality = whenChanged((all) => {
    const poor = all.filter(([, kind]) => kind === "out" || kind === "noisy");
    store.poorChannels = poor.map(([name]) => name);
    strip.ariaLabel = `Channel quality: ${poor.map(([name, , text]) => `${name} ${text}`).join(", ") || (spreads.length ? "all good" : "unknown")}`;
    fill(
      strip,
      all.map(([name, kind, text], index) =>
        el(`i.key.${kind}`, {
          title: `${name}: ${text}`,
          onclick: () => ((page.value = index - (index % ROWS)), store.changed()),
        }),
      ),
    );
    const counts = Object.entries(KINDS).map(([kind, text]) => [
      kind,
      all.filter((each) => each[1] === kind).length,
      text,
    ]);
    fill(tally, legend(...counts.filter(([, n]) => n).map(([kind, n, text]) => [kind, `${n} ${text}`])));
  });

  const showCover = whenChanged((stream) => {
    cover.hidden = !COVERS[stream];
    cover.className = `cover ${stream}`;
    fill(cover, COVERS[stream] && empty(...COVERS[stream]));
  });

  function receive(chunk) {
    spreads = [...spreads.slice(1 - LASTING), chunk.sd];
    plot.add(chunk);
  }

  /** The service sends traces only while a page watches, so stop whenever they cannot be seen. */
  function watch(first) {
    if (watching?.first === first) return;
    watching?.leave.abort();
    watching = { first, leave: new AbortController() };
    plot.clear();
    if (first === null) return;
    const signal = AbortSignal.any([store.signal, watching.leave.signal]);
    store.session.watch(receive, { first, count: ROWS, signal }).catch(() => {}); // the store reports a deleted session
  }

  return {
    node,
    update(shown) {
      const { channels, health } = store.state;
      const pages = Array.from({ length: Math.ceil(channels.length / ROWS) }, (_, n) => n * ROWS);
      page.offer(
        pages.map((first) => [first, `${first + 1}–${Math.min(first + ROWS, channels.length)} of ${channels.length}`]),
      );
      page.hidden = pages.length < 2;
      node.hidden = !store.live || !channels.length;
      const visible = shown && !node.hidden && !document.hidden;
      watch(visible ? Number(page.value) : null);
      if (!visible || health.stream === "lost") spreads = [];
      showQuality(channels.map((name, index) => [name, ...quality(name, index)]));
      showCover(health.stream);
    },
  };
}
