// Scalp maps of the decoder's components (their forward models), seen from above with the nose up.

import { el, fill } from "../../dom.js";
import { canvas, colour } from "./chart.js";

const NAMES = { early_valence: "Early valence", late_valence: "Late valence", late_magnitude: "Magnitude" };
/** Pixels across the interpolated surface, which is then scaled to the head. */
const GRID = 48;
/** With fewer electrodes a filled map would show detail that was not measured, so each is drawn as a disc. */
const FEWEST = 12;
const [COLD, NEUTRAL, HOT] = [
  [33, 102, 172],
  [247, 247, 247],
  [178, 24, 43],
];

const shade = (value) =>
  NEUTRAL.map((part, i) => part + Math.min(1, Math.abs(value)) * ((value < 0 ? COLD : HOT)[i] - part));

/** Interpolate between the electrodes by inverse distance weighting, smoothed on the scale of their spacing. */
function surface(points) {
  const image = new ImageData(GRID, GRID);
  const softness = 2 / points.length;
  const values = Array.from({ length: GRID * GRID }, (_, pixel) => {
    const x = (2 * ((pixel % GRID) + 0.5)) / GRID - 1;
    const y = 1 - (2 * (Math.floor(pixel / GRID) + 0.5)) / GRID;
    let [sum, total] = [0, 0];
    for (const point of points) {
      const near = 1 / ((x - point.x) * (x - point.x) + (y - point.y) * (y - point.y) + softness);
      sum += near * near * near * point.value;
      total += near * near * near;
    }
    return sum / total;
  });
  values.forEach((value, pixel) => image.data.set([...shade(value), 255], 4 * pixel));
  const sheet = new OffscreenCanvas(GRID, GRID);
  sheet.getContext("2d").putImageData(image, 0, 0);
  return sheet;
}

function drawHead(context, width, height, points) {
  const dense = points.length >= FEWEST;
  // A filled map ends at the outline, since the few electrodes beyond it say little of what lies between them.
  const shown = dense ? points.filter(({ x, y }) => Math.hypot(x, y) <= 1) : points;
  const reach = Math.max(1.16, ...shown.map(({ x, y }) => Math.hypot(x, y) + 0.15));
  const radius = Math.min(width, height) / 2 / reach - 1;
  const disc = (x, y, r) => {
    context.beginPath();
    context.arc(x, y, r, 0, 2 * Math.PI);
  };
  context.translate(width / 2, height / 2);
  context.scale(radius, radius);
  Object.assign(context, { strokeStyle: colour("soft"), lineWidth: 1.2 / radius, lineJoin: "round" });
  if (dense) {
    context.save();
    disc(0, 0, 1);
    context.clip();
    context.drawImage(surface(points), -1, -1, 2, 2);
    context.restore();
  }
  disc(0, 0, 1);
  context.stroke();
  context.stroke(
    new Path2D("M-.16 -.987L0 -1.16L.16 -.987M.985 -.17c.16 -.08 .16 .42 0 .34M-.985 -.17c-.16 -.08 -.16 .42 0 .34"),
  );
  for (const { x, y, value } of shown) {
    disc(x, -y, dense ? (points.length > 80 ? 0.5 : 0.8) / radius : 0.15);
    context.fillStyle = dense ? "#17212e99" : `rgb(${shade(value).join()})`;
    context.fill();
    if (!dense) context.stroke();
  }
}

/** One head for each component. Call `show` with a `ScalpPatterns` object. */
export function scalpMaps(signal) {
  const heads = Object.entries(NAMES).map(([key, name]) => {
    const head = { key, points: [] };
    head.plot = canvas(`Scalp pattern: ${name}`, signal, (...surface) => drawHead(...surface, head.points));
    head.caption = el("figcaption.hint");
    head.node = el("figure", head.plot.node, head.caption);
    return head;
  });
  const scale = el(".scale.hint", { title: "Each map is scaled to its own peak" }, "+", el("i"), "−");
  return {
    node: el(
      ".heads",
      heads.map((head) => head.node),
      scale,
    ),
    show({ positions, patterns }) {
      for (const head of heads) {
        const values = patterns[head.key] ?? [];
        const peak = Math.max(...values.map(Math.abs)) || 1;
        head.points = values.flatMap((value, i) =>
          positions[i] ? [{ x: positions[i][0], y: positions[i][1], value: value / peak }] : [],
        );
        fill(head.caption, NAMES[head.key], !head.points.length && (values.length ? ": no positions" : ": none"));
        head.plot.redraw();
      }
    },
  };
}
