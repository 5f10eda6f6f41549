// The participant's screen and keyboard. Each picture and key press is given the time at which it really happened,
// in seconds of `now()`.

import { now } from "../sender.js";

/** The side of the square that a photodiode watches. */
const PATCH_CM = 2;
/** The display's refresh period is the median of this many recent frames. */
const RECENT_FRAMES = 60;
const FONT = '"Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif';

export const LINE_HEIGHT = 1.15;
/** The sizes of a message to the participant, in pixels. */
const MESSAGE = { heading: 28, text: 20, gap: 18, width: 900 };
const LETTERS = new Intl.Segmenter();

const nextFrame = () => new Promise((resolve) => requestAnimationFrame((time) => resolve(time / 1000)));

export class Stage {
  #canvas;
  #shown = null;
  #gaps = [];

  /**
   * `distance` (of the eyes from the screen) and `width` (of the screen) are in centimetres. `photodiode` switches on
   * a patch that is white during feedback. `background` and `messages` are CSS colours.
   */
  constructor(canvas, { distance, width, photodiode, background, messages }) {
    this.photodiode = photodiode;
    this.background = background;
    this.messages = messages;
    this.#canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false });
    /** Pixels in a centimetre, and in a degree of visual angle. */
    this.cm = screen.width / width;
    this.degree = this.cm * distance * Math.tan(Math.PI / 180);
    addEventListener("resize", () => this.#shown && this.#paint());
    this.#timeFrames();
  }

  /** The seconds between two refreshes of the display. */
  get period() {
    return this.#gaps.toSorted((a, b) => a - b)[this.#gaps.length >> 1] ?? 1 / 60;
  }

  /**
   * Call `draw`, with the origin at the centre of the screen, on the frame nearest to the time `at`. Resolves to the
   * time of the refresh that shows the picture, which is the first one after the drawing. So when a frame is late, its
   * stamp is too. `phase` names the screen, and `label` describes it to a screen reader.
   */
  async show(phase, draw, { at = 0, label = phase } = {}) {
    const frame = await this.frameBefore(at);
    const period = this.period;
    this.#shown = { phase, draw };
    this.#paint();
    this.#canvas.ariaLabel = label;
    this.#canvas.dataset.phase = phase;
    return frame + period * Math.max(1, Math.ceil((now() - frame) / period));
  }

  /** Resolve, at its start, to the time of the frame whose drawing reaches the screen nearest to the time `at`. */
  async frameBefore(at) {
    const period = this.period;
    let frame;
    do frame = await nextFrame();
    while (frame + 1.5 * period < at);
    return frame;
  }

  /** Show a heading and further paragraphs, centred `top` pixels below the centre, with anything that `draw` adds. */
  say(phase, lines, { draw, top = 0, at } = {}) {
    const write = () => {
      draw?.();
      const room = Math.min(0.9 * innerWidth, MESSAGE.width);
      const sizes = lines.map((_, n) => (n ? MESSAGE.text : MESSAGE.heading));
      const heights = lines.map(
        (line, n) => this.wrap(line, sizes[n], room).length * LINE_HEIGHT * sizes[n] + MESSAGE.gap,
      );
      let y = top - heights.reduce((sum, height) => sum + height, 0) / 2;
      lines.forEach((line, n) => {
        this.text(line, 0, y + heights[n] / 2, sizes[n], this.messages, room);
        y += heights[n];
      });
    };
    return this.show(phase, write, { at, label: lines.join(" ") });
  }

  /** Write text centred on (x, y). Text that is wider than `room` pixels wraps, and keeps its size. */
  text(text, x, y, size, colour = "#000", room = innerWidth * 0.9) {
    const lines = this.wrap(text, size, room);
    Object.assign(this.pen, { fillStyle: colour, textAlign: "center", textBaseline: "middle" });
    lines.forEach((line, n) => this.pen.fillText(line, x, y + LINE_HEIGHT * size * (n - (lines.length - 1) / 2)));
  }

  /** Split text into lines of at most `room` pixels. Only a word that is too long for a line is itself split. */
  wrap(text, size, room) {
    this.pen.font = `${size}px ${FONT}`;
    const fits = (line) => this.pen.measureText(line.trimEnd()).width <= room;
    const words = text.split(/(?<=[\s-])/);
    const pieces = words.flatMap((word) =>
      fits(word) ? word : Array.from(LETTERS.segment(word), (each) => each.segment),
    );
    const lines = [pieces.shift()];
    for (const piece of pieces) {
      if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
      else lines.push(piece);
    }
    return lines.map((line) => line.trimEnd());
  }

  /**
   * Resolve to `{index, stamp}` for the first of `keys` that is pressed between `from` and `until`, or else to null.
   */
  key(keys, from = 0, until = Infinity) {
    return new Promise((resolve) => {
      const listening = new AbortController();
      const answer = (press) => {
        listening.abort();
        resolve(press);
      };
      addEventListener(
        "keydown",
        (event) => {
          const index = keys.indexOf(event.key);
          const stamp = event.timeStamp / 1000;
          if (index < 0) return;
          event.preventDefault();
          if (!event.repeat && stamp >= from && stamp <= until) answer({ index, stamp });
        },
        { signal: listening.signal },
      );
      if (until < Infinity) setTimeout(() => answer(null), 1000 * (until - now()));
    });
  }

  #paint() {
    const { pen } = this;
    const [width, height] = [innerWidth, innerHeight].map((size) => Math.round(size * devicePixelRatio));
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.fillStyle = this.background;
    pen.fillRect(0, 0, innerWidth + 1, innerHeight + 1);
    if (this.photodiode) {
      pen.fillStyle = this.#shown.phase === "feedback" ? "#fff" : "#000";
      pen.fillRect(0, innerHeight, PATCH_CM * this.cm, -PATCH_CM * this.cm);
    }
    pen.translate(Math.round(innerWidth / 2), Math.round(innerHeight / 2));
    pen.fillStyle = pen.strokeStyle = "#000";
    this.#shown.draw();
  }

  async #timeFrames() {
    for (let last = await nextFrame(); ;) {
      const frame = await nextFrame();
      if (frame > last) this.#gaps = [...this.#gaps.slice(-RECENT_FRAMES), frame - last];
      last = frame;
    }
  }
}
