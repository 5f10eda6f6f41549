// Scrolling EEG with its markers, and the quality of every channel.

import { el, fill, select, whenChanged } from "../dom.js";
import { downloads } from "./actions.js";
import { canvas, colour } from "./chart.js";
import { count, duration, fixed } from "./format.js";
import { empty, legend, panel } from "./parts.js";

const SECONDS = 6;
const ROWS = 12;
const FLAT_UV = 0.3;
const NOISY_UV = 50;
const [LEFT, RIGHT, TOP, BOTTOM] = [58, 40, 15, 16];

export function eegPanel(feed) {
  let chunks = [];
  let spread = [];
  let watching = null;
  const page = select([], { className: "small", ariaLabel: "Channels", onchange: () => feed.changed() });
  const gain = select([10, 20, 50, 100, 200, 500].map((uv) => [uv, `${uv} µV a row`]), { className: "small", ariaLabel: "Scale", value: 50 });
  const strip = el(".channels", { role: "img" });
  const cover = el(".cover");
  const plot = canvas("EEG traces", feed.signal, draw);
  const tools = el(".row", legend(["good", "good"], ["noisy", "noisy"], ["out", "flat or left out"]), page, gain);

  function quality(name, index) {
    const reason = feed.state.decoder?.left_out?.[name];
    if (reason) return ["out", `left out: ${reason}`];
    if (spread[index] === undefined) return ["unknown", "no signal yet"];
    if (spread[index] === null || spread[index] < FLAT_UV) return ["out", "flat"];
    return spread[index] > NOISY_UV ? ["noisy", "noisy"] : ["good", "good"];
  }

  const showStrip = whenChanged((all) => {
    const poor = all.filter(([, kind]) => kind === "out" || kind === "noisy");
    strip.ariaLabel = `Channel quality: ${poor.map(([name, , text]) => `${name} ${text}`).join(", ") || "all good"}`;
    fill(strip, all.map(([name, kind, text], index) =>
      el(`i.key.${kind}`, { title: `${name}: ${text}`, onclick: () => ((page.value = index - (index % ROWS)), feed.changed()) })));
  });

  function receive(traces) {
    if (!traces.samples[0]?.length) return;
    const end = traces.start + traces.step * traces.samples[0].length;
    if (traces.start < chunks.at(-1)?.start) chunks = []; // a new run
    chunks = [...chunks.filter((chunk) => chunk.end > end - SECONDS), { ...traces, end }];
    spread = traces.sd;
    plot.redraw();
  }

  function draw(context, width, height) {
    if (!chunks.length) return;
    const { end, channels } = chunks.at(-1);
    const row = (height - TOP - BOTTOM) / channels.length;
    const x = (time) => width - RIGHT - ((end - time) / SECONDS) * (width - LEFT - RIGHT);
    const middle = (index) => TOP + row * (index + 0.5);
    const write = (text, left, top, name, align) => {
      Object.assign(context, { fillStyle: colour(name), textAlign: align, textBaseline: "middle" });
      context.fillText(text, left, top, align === "right" ? LEFT - 8 : 120);
    };
    for (let back = 0; back <= SECONDS; back++) {
      context.fillStyle = colour("grid");
      context.fillRect(Math.round(x(end - back)), TOP, 1, height - TOP - BOTTOM);
      write(back ? `−${back} s` : "now", x(end - back), height - 6, "soft", "center");
    }
    write("SD µV", width, 6, "soft", "right");
    const inks = channels.map((name, index) => {
      const number = feed.state.channels.indexOf(name);
      const ink = { noisy: "warning", out: "error" }[quality(name, number)[0]];
      write(name, LEFT - 8, middle(index), ink ?? "ink", "right");
      write(fixed(spread[number], 0), width, middle(index), ink ?? "soft", "right");
      return ink ?? "trace";
    });
    context.beginPath();
    context.rect(LEFT, 0, width - LEFT - RIGHT, height - BOTTOM);
    context.clip();
    drawMarkers(context, x, height, write);
    const scale = row / gain.value;
    channels.forEach((_, index) => {
      context.beginPath();
      let last = -Infinity;
      for (const { start, step, samples, end: until } of chunks) {
        samples[index].forEach((value, i) => {
          const y = middle(index) - Math.max(-2 * row, Math.min(2 * row, value * scale));
          context[value === null || (i === 0 && start - last > 0.1) ? "moveTo" : "lineTo"](x(start + i * step), y);
        });
        last = until;
      }
      Object.assign(context, { strokeStyle: colour(inks[index]), lineWidth: 0.9, lineJoin: "bevel" });
      context.stroke();
    });
  }

  function drawMarkers(context, x, height, write) {
    let free = 0;
    for (const [time, label] of chunks.flatMap((chunk) => chunk.markers).slice(-200)) {
      const { text, ink } = describe(label, feed);
      const left = Math.round(x(time));
      context.fillStyle = colour(ink ?? "faint");
      context.fillRect(left, 1, ink ? 2 : 1, height - BOTTOM);
      if (left < free && !ink) continue;
      context.clearRect(left + 2, 0, 120, TOP - 2);
      write(text, left + 4, 6, ink ?? "soft", "left");
      free = left + 8 + context.measureText(text).width;
    }
  }

  const showCover = whenChanged((kind) => {
    const { health, trials } = feed.state;
    cover.hidden = !kind;
    cover.className = `cover ${kind}`;
    fill(cover, {
      none: () => empty("No EEG", "This session follows choices alone."),
      ended: () => [empty("The recording has ended", `${duration(health.seconds)} of EEG and ${count(trials, "trial")} are stored.`), el(".row", downloads(feed))],
      waiting: () => empty("Waiting for EEG", "Traces appear with the first samples."),
      lost: () => empty("No signal", "These are the last samples that arrived."),
    }[kind]?.());
  });

  /** The service sends traces only while a page watches, so stop whenever they cannot be seen. */
  function watch(first) {
    if (watching?.first === first) return;
    watching?.leave.abort();
    watching = { first, leave: new AbortController() };
    chunks = [];
    plot.redraw();
    if (first === null) return;
    const signal = AbortSignal.any([feed.signal, watching.leave.signal]);
    feed.session.watch(receive, { first, count: ROWS, signal }).catch(() => {}); // the feed reports a deleted session
  }

  return {
    node: panel("EEG", tools, strip, el(".layers", plot.node, cover)),
    update(shown) {
      const { channels, health, request } = feed.state;
      const pages = Array.from({ length: Math.ceil(channels.length / ROWS) }, (_, n) => n * ROWS);
      page.offer(pages.map((first) => [first, `${first + 1}–${Math.min(first + ROWS, channels.length)} of ${channels.length}`]));
      page.hidden = pages.length < 2;
      const flows = feed.live && channels.length > 0;
      watch(shown && flows && !document.hidden ? Number(page.value) : null);
      tools.hidden = strip.hidden = !flows;
      if (!shown) return;
      if (health.stream === "lost") spread = [];
      showStrip(channels.map((name, index) => [name, ...quality(name, index)]));
      const trouble = health.stream === "lost" ? "lost" : health.stream === "waiting" && "waiting";
      showCover(!request.eeg && !channels.length ? "none" : feed.live ? trouble : "ended", feed.live || feed.state.trials);
    },
  };
}

/** A marker's caption, and the colour that sets feedback apart. */
function describe(label, feed) {
  const [, reward] = label.match(/^feedback (\S+)$/) ?? [];
  const won = reward === undefined ? null : feed.won({ reward: Number(reward) });
  if (won === null) return { text: label.slice(0, 20), ink: label === "feedback" ? "ink" : undefined };
  return won ? { text: "▲ win", ink: "win" } : { text: "▼ loss", ink: "loss" };
}
