// The panels with the running ERPs of wins and losses, and with the decoder's scalp patterns.

import { el, fill, select, whenChanged } from "../../dom.js";
import { sleep } from "../../rewp.js";
import { axis, chart, colour, font, level, line } from "../common/chart.js";
import { scalpMaps } from "../common/scalp.js";
import { badge, empty, legend, panel } from "../common/widgets.js";

/** The shortest time between two requests for the averages of a live session. */
const REST_MS = 1500;
/** The centres of the two 50 ms windows of Philiastides 2010, in ms after feedback. */
const WINDOWS = [220, 300];
/** The channel that is shown at first is the first to match one of these. */
const PREFERRED = [/\bfcz\b/i, /\bcz\b/i, /\bfz\b/i, /./];

function shadeWindows(plot) {
  const { ctx, bbox } = plot;
  const x = (ms) => plot.valToPos(ms, "x", true);
  ctx.save();
  Object.assign(ctx, { font: font(11 * devicePixelRatio), textAlign: "center", textBaseline: "bottom" });
  for (const centre of WINDOWS.filter((ms) => ms < plot.scales.x.max)) {
    ctx.fillStyle = `${colour("faint")}44`;
    ctx.fillRect(x(centre - 25), bbox.top, x(centre + 25) - x(centre - 25), bbox.height);
    ctx.fillStyle = colour("soft");
    ctx.fillText(centre, x(centre), bbox.top - 2);
  }
  ctx.fillStyle = colour("edge");
  ctx.fillRect(Math.round(x(0)), bbox.top, devicePixelRatio, bbox.height);
  ctx.restore();
}

export function averagePanels(store) {
  const channel = select([], { className: "small", ariaLabel: "ERP channel", onchange: () => store.changed() });
  const key = el("div");
  const plot = chart("Average EEG after wins and after losses", store.signal, {
    padding: [18, 10, 0, 0],
    axes: [
      axis("Time from feedback (ms)", { size: 18, space: 45, grid: { show: false } }),
      axis("Amplitude (µV)", { size: 28 }),
    ],
    series: [{}, line("win"), line("loss", { dash: [6, 3].map((n) => n * devicePixelRatio) })],
    hooks: { drawAxes: [shadeWindows, level(0)] },
  });
  const cover = el(".cover");
  const explain = whenChanged((interrupted) =>
    fill(
      cover,
      empty(
        "No averages yet",
        interrupted
          ? "They return when the session is continued or decoded again."
          : "They build up from accepted wins and losses.",
      ),
    ),
  );
  const heads = el(".layers");
  const weak = badge("Weak decoder", "warning");
  const maps = scalpMaps(store.signal);
  const showScalp = whenChanged((scalp) => {
    fill(heads, scalp ? maps.node : empty("No patterns yet", "They come with a model, or as trials add up."));
    if (scalp) maps.show(scalp);
  });
  showScalp(null);

  function show({ times, wins, losses, win, loss, scalp }) {
    cover.hidden = wins + losses > 0;
    fill(key, legend(["solid", `wins (${wins})`], ["dashed", `losses (${losses})`]));
    const wave = (rows, trials) => (trials && rows[0]) || times.map(() => null);
    if (cover.hidden) plot.show([times.map((time) => 1000 * time), wave(win, wins), wave(loss, losses)]);
    showScalp(scalp);
  }

  /** What the averages on show were fetched for, so that they are fetched again only after a change. */
  let fetched = null;
  let busy = false;
  async function update() {
    const { channels, decoder, runs, status } = store.state;
    explain(status === "interrupted");
    const fresh = !channel.value;
    channel.offer(channels.map((name) => [name, name]));
    channel.hidden = !channels.length;
    weak.hidden = !(decoder?.weak && heads.contains(maps.node));
    if (fresh)
      channel.value = PREFERRED.map((pattern) => channels.find((name) => pattern.test(name))).find(Boolean) ?? "";
    const wanted = [channel.value, store.revision, runs, status].join();
    if (busy || !channel.value || wanted === fetched) return;
    busy = true;
    const averages = await store.session.averages(channel.value).catch(() => null); // the store reports an outage
    if (averages) {
      fetched = wanted;
      show(averages);
    }
    if (store.live) await sleep(REST_MS);
    busy = false;
  }

  return {
    erp: panel("Win and loss ERPs", channel, el(".layers", el(".series", key, plot.node), cover)),
    scalp: Object.assign(panel("Scalp patterns", weak, heads), { className: "panel scalp" }),
    update,
  };
}
