// The screen and the keyboard, with the times at which things really happen. Times are seconds of `now()`.

import { now } from "../sender.js";

const PATCH_CM = 2;
const FONT = '"Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif';

const nextFrame = () => new Promise((resolve) => requestAnimationFrame((time) => resolve(time / 1000)));

export class Stage {
  #canvas;
  #shown = null;
  #gaps = [];

  constructor(canvas, { distance, width, photodiode, background, messages }) {
    Object.assign(this, { photodiode, background, messages });
    this.#canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false });
    /** Pixels in a centimetre, and in a degree of visual angle. */
    this.cm = screen.width / width;
    this.degree = this.cm * distance * Math.tan(Math.PI / 180);
    addEventListener("resize", () => this.#shown && this.#paint());
    this.#timeFrames();
  }

  /** The time between frames: the median of the recent ones. */
  get period() {
    return this.#gaps.toSorted((a, b) => a - b)[this.#gaps.length >> 1] ?? 1 / 60;
  }

  /**
   * Draw, around the centre, on the frame nearest to `at`. Resolves to the time of the refresh that shows it:
   * the first one after the drawing, so a late frame moves the stamp along with the picture.
   */
  async show(phase, draw, { at = 0, label = phase } = {}) {
    const period = this.period;
    let frame;
    do frame = await nextFrame();
    while (frame + 1.5 * period < at);
    this.#shown = { phase, draw };
    this.#paint();
    this.#canvas.ariaLabel = label;
    this.#canvas.dataset.phase = phase;
    return frame + period * Math.max(1, Math.ceil((now() - frame) / period));
  }

  /** Lines of text for the participant, below anything that `draw` adds. */
  say(phase, lines, { draw, top = 0, at } = {}) {
    const write = () => {
      draw?.();
      lines.forEach((line, n) => this.text(line, 0, top + 44 * (n - (lines.length - 1) / 2), n ? 20 : 28, this.messages));
    };
    return this.show(phase, write, { at, label: lines.join(" ") });
  }

  text(text, x, y, size, ink = "#000", room = innerWidth * 0.9) {
    Object.assign(this.pen, { font: `${size}px ${FONT}`, fillStyle: ink, textAlign: "center", textBaseline: "middle" });
    this.pen.font = `${size * Math.min(1, room / this.pen.measureText(text).width)}px ${FONT}`;
    this.pen.fillText(text, x, y);
  }

  /** The first of `keys` pressed between `from` and `until`, as `{index, stamp}`; null if there is none. */
  key(keys, from = 0, until = Infinity) {
    return new Promise((resolve) => {
      const listening = new AbortController();
      const answer = (press) => {
        listening.abort();
        resolve(press);
      };
      addEventListener("keydown", (event) => {
        const [index, stamp] = [keys.indexOf(event.key), event.timeStamp / 1000];
        if (index < 0) return;
        event.preventDefault();
        if (!event.repeat && stamp >= from && stamp <= until) answer({ index, stamp });
      }, { signal: listening.signal });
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
    for (let last = await nextFrame(); ; ) {
      const frame = await nextFrame();
      if (frame > last) this.#gaps = [...this.#gaps.slice(-60), frame - last];
      last = frame;
    }
  }
}
