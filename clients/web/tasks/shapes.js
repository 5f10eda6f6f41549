// The pictures of the tasks. Those that are compared cover the same area, so that brightness cannot stand in for
// reward. `pen` is a canvas context, and sizes and positions are in pixels from the centre of the screen.

/** Patterns of five rows by five columns. Each has thirteen filled cells, and any two differ in at least ten. */
export const SYMBOLS = [
  ".#.#. #.#.# .###. #.#.# #...#",
  "#.#.# .#.#. #...# .###. .###.",
  "##### ..#.. #.#.# .#.#. #...#",
  ".#.#. ##.## #...# #.#.# .#.#.",
  "#...# #.#.# .###. .###. .#.#.",
  ".###. ##.## .###. .#.#. ..#..",
  "#...# .###. ##.## #...# #...#",
  "..#.. #.#.# #.#.# ##### ..#..",
  "..#.. ..#.. ##### ..#.. #####",
  "..#.. .###. ..#.. ##.## ##.##",
  "##### ..#.. ..#.. #.#.# .###.",
  ".#.#. ..#.. ##.## ##.## .#.#.",
  "#...# #...# ##.## #...# .###.",
  "#.#.# .#.#. .###. .###. #...#",
  ".#.#. .#.#. #...# ##.## #.#.#",
];

export function symbol(pen, cells, x, y, size) {
  const cell = Math.round(size / 5);
  const [left, top] = [x, y].map((centre) => Math.round(centre - 2.5 * cell));
  pen.beginPath();
  cells.split(" ").forEach((row, down) => {
    [...row].forEach((mark, across) => mark === "#" && pen.rect(left + across * cell, top + down * cell, cell, cell));
  });
  pen.fill();
}

function stroke(pen, path, x, y, size, width) {
  pen.save();
  pen.translate(Math.round(x), Math.round(y));
  pen.scale(size, size);
  pen.lineWidth = width;
  pen.stroke(new Path2D(path));
  pen.restore();
}

export const fixation = (pen, size, x = 0, y = 0) => stroke(pen, "M-.5 0H.5M0 -.5V.5", x, y, size, 0.12);

/** A smile or a frown. The two differ only in which way the same mouth bends. */
export function face(pen, happy, x, y, size) {
  const circle = (cx, cy, r) => `M${cx - r} ${cy}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0Z`;
  const mouth = happy ? "M-.22 .14Q0 .38 .22 .14" : "M-.22 .26Q0 .02 .22 .26";
  stroke(pen, circle(0, 0, 0.47) + circle(-0.17, -0.14, 0.026) + circle(0.17, -0.14, 0.026) + mouth, x, y, size, 0.052);
}

/** A tick or a cross. The tick's arms add up to the cross's, less the square where those overlap. */
export function tickOrCross(pen, correct, size) {
  const width = 0.14;
  const [short, long] = [1 / 3, 2 / 3].map((share) => (share * (2 - width)) / Math.SQRT2);
  const half = 0.5 / Math.SQRT2;
  const tick = `M${-(short + long) / 2} ${long / 2 - short}l${short} ${short}l${long} ${-long}`;
  stroke(
    pen,
    correct ? tick : `M${-half} ${-half}L${half} ${half}M${-half} ${half}L${half} ${-half}`,
    0,
    0,
    size,
    width,
  );
}
