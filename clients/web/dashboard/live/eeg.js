// The panel with the scrolling EEG and its markers, and the quality of every channel.

import { el, fill, select, whenChanged } from "../../dom.js";
import { count } from "../common/format.js";
import { empty, legend, panel } from "../common/widgets.js";
import { traces } from "./traces.js";

/** Channels on one page. */
const ROWS = 12;
const GAINS_UV = [10, 20, 50, 100, 200, 500];
/** Each kind of channel with its words in the legend, and the colour of its trace. */
const KINDS = {
  good: { words: "good" },
  waiting: { words: "good, but left out" },
  noisy: { words: "noisy", colourName: "warning" },
  flat: { words: "flat", colourName: "error" },
  unknown: {},
};
const COVERS = {
  waiting: ["Waiting for EEG", "Traces appear with the first samples."],
  lost: ["No signal", "These are the last samples that arrived."],
};

/**
 * A channel's kind and its description. The kind follows the present signal. A good channel that the decoder does not
 * use is `waiting`: either it was repaired and needs some good trials first, or the model was made without it.
 */
function quality({ health, decoder }, name) {
  if (health.stream !== "flowing") return { name, kind: "unknown", text: "no signal" };
  if (Object.hasOwn(health.poor_channels, name))
    return { name, kind: health.poor_channels[name], text: health.poor_channels[name] };
  if (Object.hasOwn(decoder?.faulty ?? {}, name)) return { name, kind: "noisy", text: decoder.faulty[name] };
  if (!Object.hasOwn(decoder?.left_out ?? {}, name)) return { name, kind: "good", text: "good" };
  const remaining = decoder.returning?.[name];
  const wait = remaining
    ? `back in use after ${count(remaining, "good trial")}`
    : `left out: ${decoder.left_out[name]}`;
  return { name, kind: "waiting", text: `good now, but ${wait}` };
}

export function eegPanel(store) {
  /** Each channel's standard deviation over the last second. */
  let deviations = [];
  let watching = null;
  const page = select([], { className: "small", ariaLabel: "Channels", onchange: () => store.changed() });
  const gain = select(
    GAINS_UV.map((uv) => [uv, `${uv} µV a row`]),
    { className: "small", ariaLabel: "Scale", value: 50 },
  );
  const tally = el(".clip");
  const strip = el(".channels", { role: "img" });
  const cover = el(".cover");
  const plot = traces(
    store,
    () => gain.value,
    (name) => ({
      colourName: KINDS[quality(store.state, name).kind].colourName,
      sd: deviations[store.state.channels.indexOf(name)],
    }),
  );
  const node = panel("EEG", el(".row", tally, page, gain), strip, el(".layers", plot.node, cover));

  function turnTo(index) {
    page.value = index - (index % ROWS);
    store.changed();
  }

  const showQuality = whenChanged((channels, flowing) => {
    const notable = channels.filter(({ kind }) => kind !== "good").map(({ name, text }) => `${name} ${text}`);
    strip.ariaLabel = `Channel quality: ${flowing ? notable.join(", ") || "all good" : "unknown"}`;
    fill(
      strip,
      channels.map(({ name, kind, text }, index) =>
        el(`i.key.${kind}`, { title: `${name}: ${text}`, onclick: () => turnTo(index) }),
      ),
    );
    const entries = Object.entries(KINDS).flatMap(([kind, { words }]) => {
      const total = channels.filter((channel) => channel.kind === kind).length;
      return total && words ? [[kind, `${total} ${words}`]] : [];
    });
    fill(tally, legend(...entries));
  });

  const showCover = whenChanged((stream) => {
    cover.hidden = !COVERS[stream];
    cover.className = `cover ${stream}`;
    fill(cover, COVERS[stream] && empty(...COVERS[stream]));
  });

  function receive(chunk) {
    deviations = chunk.sd;
    plot.add(chunk);
  }

  /** Watch the page of channels that starts at `first`, or none for null. The service sends only what is watched. */
  function watch(first) {
    if (watching?.first === first) return;
    watching?.leave.abort();
    watching = { first, leave: new AbortController() };
    plot.clear();
    if (first === null) return;
    const signal = AbortSignal.any([store.signal, watching.leave.signal]);
    store.session.watch(receive, { first, count: ROWS, signal }).catch(() => {}); // the store reports a deleted session
  }

  function update(shown) {
    const { channels, health } = store.state;
    const pages = Array.from({ length: Math.ceil(channels.length / ROWS) }, (_, n) => n * ROWS);
    page.offer(
      pages.map((first) => [first, `${first + 1}–${Math.min(first + ROWS, channels.length)} of ${channels.length}`]),
    );
    page.hidden = pages.length < 2;
    node.hidden = !store.live || !store.hasEeg;
    watch(shown && !node.hidden && !document.hidden ? Number(page.value) : null);
    if (node.hidden) return;
    showQuality(
      channels.map((name) => quality(store.state, name)),
      health.stream === "flowing",
    );
    showCover(health.stream);
  }

  return { node, update };
}
