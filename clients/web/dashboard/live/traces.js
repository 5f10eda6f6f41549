// The scrolling EEG traces. They are redrawn when samples arrive, and a CSS animation moves them in between.

import { el } from "../../dom.js";
import { canvas, colour } from "../common/chart.js";
import { fixed, plain } from "../common/format.js";

const SECONDS = 6;
/** Margins around the traces, in pixels. */
const [LEFT, RIGHT, TOP, BOTTOM] = [48, 40, 15, 16];
/** Pixels that are drawn beyond the left edge, and come into view while the picture slides. */
const SPARE = 48;
/** A trace is broken where more seconds than this lie between two chunks. */
const LONGEST_JOIN = 0.1;
/** Chunks come every 100 ms. A slide lasts longer than that, so that the picture never halts between them. */
const SLIDE_MS = 180;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

function write(context, text, left, top, colourName, align, room = 120) {
  Object.assign(context, { fillStyle: colour(colourName), textAlign: align, textBaseline: "middle" });
  context.fillText(text, left, top, room);
}

/** `gain()` gives the microvolts in a row's height, and `channel(name)` gives that channel's `{colourName, sd}`. */
export function traces(store, gain, channel) {
  let chunks = [];
  let slide = null;
  const frame = canvas("EEG traces", store.signal, drawFrame);
  const sheet = canvas(null, store.signal, drawSheet);
  sheet.node.style.left = `${-SPARE}px`;
  frame.node.append(
    el(".window", { style: { left: `${LEFT}px`, right: `${RIGHT}px`, bottom: `${BOTTOM}px` } }, sheet.node),
  );

  function drawFrame(context, width, height) {
    if (!chunks.length) return;
    for (let back = 0; back <= SECONDS; back++) {
      const x = width - RIGHT - (back / SECONDS) * (width - LEFT - RIGHT);
      context.fillStyle = colour("grid");
      context.fillRect(Math.round(x), TOP, 1, height - TOP - BOTTOM);
      write(context, back ? `−${back} s` : "now", x, height - 6, "soft", "center");
    }
    write(context, "SD µV", width, 6, "soft", "right");
    chunks.at(-1).channels.forEach((name, index, all) => {
      const { colourName, sd } = channel(name);
      const y = TOP + ((height - TOP - BOTTOM) / all.length) * (index + 0.5);
      write(context, name, LEFT - 6, y, colourName ?? "ink", "right", LEFT - 6);
      write(context, fixed(sd, 0), width, y, colourName ?? "soft", "right", RIGHT - 4);
    });
  }

  function drawSheet(context, width, height) {
    if (!chunks.length) return;
    const { end, channels } = chunks.at(-1);
    const row = (height - TOP) / channels.length;
    const scale = row / gain();
    const x = (time) => width - ((end - time) / SECONDS) * (width - SPARE);
    drawMarkers(context, x, height);
    channels.forEach((name, index) => {
      const middle = TOP + row * (index + 0.5);
      let last = -Infinity;
      context.beginPath();
      for (const { start, step, samples, end: until } of chunks) {
        samples[index].forEach((value, i) => {
          const y = middle - Math.max(-2 * row, Math.min(2 * row, value * scale));
          if (value === null || (i === 0 && start - last > LONGEST_JOIN)) context.moveTo(x(start + i * step), y);
          else context.lineTo(x(start + i * step), y);
        });
        last = until;
      }
      // A line one device pixel wide is many times quicker to draw than any wider one.
      Object.assign(context, {
        strokeStyle: colour(channel(name).colourName ?? "trace"),
        lineWidth: 1 / devicePixelRatio,
      });
      context.stroke();
    });
  }

  function drawMarkers(context, x, height) {
    let free = 0;
    for (const [time, label] of chunks.flatMap((chunk) => chunk.markers).slice(-200)) {
      const { text, colourName } = describe(label);
      const left = Math.round(x(time));
      if (colourName) context.clearRect(left, 0, 130, TOP - 2); // an outcome takes the place of the caption before it
      context.fillStyle = colour(colourName ?? "faint");
      context.fillRect(left, left < free && !colourName ? TOP : 1, colourName ? 2 : 1, height);
      if (left < free && !colourName) continue;
      write(context, text, left + 4, 6, colourName ?? "soft", "left");
      free = left + 8 + context.measureText(text).width;
    }
  }

  function describe(label) {
    label = label.replace(/^(Stimulus|Response)\//, "");
    const reward = Number(/^feedback (\S+)$/.exec(label)?.[1]);
    if (Number.isNaN(reward))
      return {
        text: label.length > 20 ? `${label.slice(0, 19)}…` : label,
        colourName: label === "feedback" ? "ink" : null,
      };
    const size = reward === 0 || reward === 1 ? "" : ` ${plain(reward)}`;
    return store.won({ reward })
      ? { text: `▲ win${size}`, colourName: "win" }
      : { text: `▼ loss${size}`, colourName: "loss" };
  }

  /** Slide the new picture in from where the old one stood. */
  function slideBy(seconds) {
    const left = slide ? slide.from * (1 - (slide.motion.effect.getComputedTiming().progress ?? 1)) : 0;
    const from = left + (seconds / SECONDS) * (sheet.node.clientWidth - SPARE);
    slide?.motion.cancel();
    slide =
      from < SPARE && !calm.matches
        ? { from, motion: sheet.node.animate({ translate: [`${from}px`, "0px"] }, SLIDE_MS) }
        : null;
  }

  const redraw = () => [frame, sheet].forEach((layer) => layer.redraw());
  return {
    node: frame.node,
    add(chunk) {
      if (!chunk.samples[0]?.length) return;
      const end = chunk.start + chunk.step * chunk.samples[0].length;
      const before = chunks.at(-1)?.end;
      if (chunk.start < chunks.at(-1)?.start) chunks = []; // a new run
      chunks = [...chunks.filter((kept) => kept.end > end - SECONDS - 1), { ...chunk, end }];
      slideBy(end > before ? end - before : Infinity);
      redraw();
    },
    clear() {
      chunks = [];
      redraw();
    },
  };
}
