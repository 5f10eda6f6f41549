// Charts (uPlot) and plain canvases that follow the page's colour scheme and the size of their container.

import { el } from "../../dom.js";
import uPlot from "../../vendor/uPlot.esm.js";

const theme = getComputedStyle(document.documentElement);
const dark = matchMedia("(prefers-color-scheme: dark)");
let palette = {};
dark.addEventListener("change", () => (palette = {}));

/** The present value of a colour that base.css names, such as "win". */
export const colour = (name) => (palette[name] ??= theme.getPropertyValue(`--${name}`).trim());
export const font = (size = 11) => `${size}px ${colour("font")}`;
/** A colour as a function, which uPlot calls at each redraw and so follows a change to dark mode. */
export const paint = (name) => () => colour(name);

function onResize(node, signal, redraw) {
  const observer = new ResizeObserver(() => node.clientWidth && node.clientHeight && redraw());
  observer.observe(node);
  signal?.addEventListener("abort", () => observer.disconnect());
  dark.addEventListener("change", redraw, { signal });
}

/** The uPlot settings of an axis. */
export const axis = (label, options = {}) => ({
  label,
  stroke: paint("soft"),
  font: font(),
  labelFont: font(),
  labelSize: 15,
  size: 34,
  gap: 3,
  space: 26,
  grid: { stroke: paint("grid"), width: 1 },
  ticks: { show: false },
  values: (_, ticks) => ticks.map((tick) => String(+tick.toPrecision(6)).replace("-", "−")),
  ...options,
});

/** An x axis whose ticks are whole numbers of trials. */
export const trialAxis = (options) =>
  axis("Trial", {
    size: 18,
    space: 50,
    incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5],
    grid: { show: false },
    ...options,
  });

/** An x scale over the data that spans at least `least`, so that the first few points do not fill the chart. */
export const growingScale = (least, margin = 0) => ({
  range({ data: [values] }) {
    const first = values[0] ?? 0;
    return [first - margin, Math.max(values.at(-1) ?? 0, first + least) + margin];
  },
});

/** The uPlot settings of a series that is drawn as a line in the named colour. */
export const line = (name, options) => ({ stroke: paint(name), width: 2, points: { show: false }, ...options });

/** The colour and dashes of each line in a chart of several options. panels.css has the same for their legend. */
const RANK_STYLES = [
  ["ink", []],
  ["good", [7, 3]],
  ["size", [2, 3]],
  ["warning", []],
];
export const RANKED = RANK_STYLES.length;

/** The uPlot settings of `RANKED` lines that differ in pattern as well as in colour. */
export const rankedLines = (options) =>
  RANK_STYLES.map(([name, dashes]) =>
    line(name, { dash: dashes.map((length) => length * devicePixelRatio), ...options }),
  );

/**
 * A chart that fills `node`. `show` takes the x values, and then each series' values. Any further series stay empty.
 */
export function chart(label, signal, options) {
  const node = el(".chart", { role: "img", "aria-label": label });
  const settings = {
    width: 300,
    height: 100,
    legend: { show: false },
    cursor: { show: false },
    padding: [8, 10, 0, 0],
    ...options,
  };
  const plot = new uPlot(
    { ...settings, scales: { ...options.scales, x: { time: false, ...options.scales?.x } } },
    options.series.map(() => []),
    node,
  );
  onResize(node, signal, () => plot.setSize({ width: node.clientWidth, height: node.clientHeight }));
  signal?.addEventListener("abort", () => plot.destroy());
  const show = (data) => plot.setData(options.series.map((_, n) => data[n] ?? data[0].map(() => null)));
  return { node, show };
}

/** A canvas that fills `node`. `draw(context, width, height)` works in CSS pixels. */
export function canvas(label, signal, draw) {
  const surface = el("canvas");
  const node = el(".chart", { role: label && "img", "aria-label": label }, surface);
  function redraw() {
    const [width, height] = [node.clientWidth, node.clientHeight];
    if (!width || !height) return;
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (surface.width !== across || surface.height !== down) Object.assign(surface, { width: across, height: down });
    const context = surface.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = font();
    draw(context, width, height);
  }
  onResize(node, signal, redraw);
  return { node, redraw };
}

/** Each shape adds itself to `path`, around (x, y) and with radius r. */
const SHAPES = {
  up(path, x, y, r) {
    path.moveTo(x, y - r);
    path.lineTo(x + r, y + 0.8 * r);
    path.lineTo(x - r, y + 0.8 * r);
  },
  down: (path, x, y, r) => SHAPES.up(path, x, y, -r),
  dot(path, x, y, r) {
    path.moveTo(x + 0.7 * r, y);
    path.arc(x, y, 0.7 * r, 0, 2 * Math.PI);
  },
  cross(path, x, y, r) {
    for (const tilt of [r, -r]) {
      path.moveTo(x - r, y - tilt);
      path.lineTo(x + r, y + tilt);
    }
  },
};

/** A series that is drawn with one of the `SHAPES` at each point. The shapes shrink when there are many. */
export function marks(name, shape, options) {
  const paths = (plot, series, from, to) => {
    const path = new Path2D();
    const spacing = plot.bbox.width / uPlot.pxRatio / (to - from + 1);
    const radius = uPlot.pxRatio * Math.max(1.2, Math.min(4, spacing / 1.6));
    for (let i = from; i <= to; i++) {
      if (plot.data[series][i] === null) continue;
      const x = plot.valToPos(plot.data[0][i], "x", true);
      const y = plot.valToPos(plot.data[series][i], plot.series[series].scale, true);
      SHAPES[shape](path, x, y, radius);
    }
    return shape === "cross" ? { stroke: path } : { fill: path };
  };
  return { stroke: paint(name), fill: paint(name), width: 1.2, points: { show: false }, paths, ...options };
}

/** A series that is drawn as bars. */
export const bars = (name, options) => ({
  fill: paint(name),
  width: 0,
  points: { show: false },
  paths: uPlot.paths.bars({ size: [0.7, 12] }),
  ...options,
});

/** A `drawAxes` hook that draws a horizontal line across the chart at `value`. */
export const level = (value) => (plot) => {
  const y = Math.round(plot.valToPos(value, "y", true));
  plot.ctx.save(); // uPlot remembers the style that it set last
  plot.ctx.fillStyle = colour("edge");
  plot.ctx.fillRect(plot.bbox.left, y, plot.bbox.width, uPlot.pxRatio);
  plot.ctx.restore();
};
