// The first page: a new session on the left, what is stored on the right.

import { client } from "../../access.js";
import { asHandler, dialog, el, fill, whenChanged } from "../../dom.js";
import { modelLink } from "../session/calibration.js";
import { count, fixed, sourceName, when } from "../common/format.js";
import {
  OFFLINE,
  badge,
  banner,
  brand,
  empty,
  filePicker,
  panel,
  poll,
  statusBadge,
  table,
  tableRow,
} from "../common/widgets.js";
import { qualityCard } from "../common/quality.js";
import { setupForm } from "./new-session.js";

const MOST_SHOWN = 200;

function sessionRow(state) {
  const { id, participant, created, trials, status, simulated, health, decoder } = state;
  const trouble = status === "running" && (!health.storing ? "Disk full" : health.stream === "lost" && "EEG lost");
  return tableRow(
    "tr.link",
    [
      el("a.clip", { href: `#${new URLSearchParams({ session: id })}` }, participant),
      el("span.hint.clip", `${when(created)} · ${sourceName(state)}`),
    ],
    trials.toLocaleString("en"),
    fixed(decoder?.running?.auc),
    el(
      ".row.wrap",
      trouble ? badge(trouble, "error") : statusBadge(status),
      simulated && badge("Simulated", "simulation"),
      trials > 0 && decoder?.weak && badge("Weak", "warning"),
    ),
  );
}

function showModel(model, signal, refresh) {
  const remove = () => {
    const submit = async () => {
      await client.request("DELETE", `/models/${model.id}`);
      details.close();
      await refresh();
    };
    dialog({
      title: "Delete this model?",
      body: el("p", `“${model.name}” is deleted for good.`),
      action: "Delete for good",
      danger: true,
      submit,
    });
  };
  const actions = el(".row", modelLink(model.id), el("button.remove", { onclick: remove }, "Delete model"));
  const details = dialog({ title: model.name, wide: true, body: qualityCard(model.quality, signal, actions) });
}

export function homeView(signal) {
  document.title = "rewp";
  const [alarms, sessionList, modelList] = [el(".banners"), el(".scroll"), el(".scroll")];
  const search = el("input.small", {
    type: "search",
    placeholder: "Find a participant",
    "aria-label": "Find a participant",
    oninput: () => refresh(),
  });
  const form = setupForm(signal, refresh);

  const showAlarms = whenChanged((all) =>
    fill(
      alarms,
      all.map((alarm) => banner(alarm)),
    ),
  );
  let drawn = "";
  function showSessions(sessions) {
    const found = sessions.filter(({ participant }) =>
      participant.toLowerCase().includes(search.value.trim().toLowerCase()),
    );
    const content = found.length
      ? [
          table(["Participant", "Trials", "AUC", "Status"], found.slice(0, MOST_SHOWN).map(sessionRow)),
          found.length > MOST_SHOWN && el("p.hint", "Search to find older sessions."),
        ]
      : [
          sessions.length
            ? empty("Nobody of that name")
            : empty("No sessions yet", "Start one on the left. To try rewp without an amplifier, choose Simulated."),
        ];
    const key = content[0].textContent;
    if (key === drawn || sessionList.matches(":active")) return;
    const focused = sessionList.querySelector("a:focus")?.hash;
    drawn = key;
    fill(sessionList, content);
    [...sessionList.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  }
  const showModels = whenChanged((models) => {
    const row = (model) => {
      const { valence, weak, simulated, trials, channels } = model.quality;
      return tableRow(
        "tr.link",
        [
          el("button.as-link.clip", { onclick: () => showModel(model, signal, refresh) }, model.name),
          el("span.hint.clip", `${when(model.created)} · ${count(channels.length, "channel")}`),
        ],
        trials.toLocaleString("en"),
        fixed(valence?.auc),
        el(
          ".row.wrap",
          weak ? badge("Weak", "warning") : badge("Beats chance", "good"),
          simulated && badge("Simulated", "simulation"),
        ),
      );
    };
    fill(
      modelList,
      models.length
        ? table(["Name", "Trials", "AUC", "Quality"], models.map(row))
        : empty("No models yet", "A session can start without one, and be calibrated later."),
    );
  });

  async function refresh() {
    try {
      const [sessions, models, recordings] = await Promise.all(["/sessions", "/models", "/recordings"].map(client.get));
      const full = sessions.some(({ status, health }) => status === "running" && !health.storing);
      showAlarms(
        full
          ? [{ title: "Disk full: nothing is being saved", detail: "Free some space on the service’s disk now." }]
          : [],
      );
      showSessions(sessions);
      showModels(models);
      form.update({ sessions, models, recordings });
    } catch (error) {
      showAlarms([error.status ? { title: "The service refused this page", detail: error.message } : OFFLINE]);
    }
  }

  const addModel = ([file]) =>
    asHandler(async () => {
      const model = await client.post(
        `/models?${new URLSearchParams({ name: file.name.replace(/(?<=.)\.[^.]*$/, "") })}`,
        file,
      );
      await refresh();
      form.useModel(model.id);
    })();

  poll(refresh, 2000, signal);
  const bar = el(
    "header.bar",
    brand(),
    el("span.soft.grow", "Reward prediction errors from EEG, as they happen"),
    el("a", { href: "/docs", target: "_blank" }, "API reference"),
  );
  const stored = el(
    ".column",
    panel("Sessions", search, sessionList),
    panel("Models", filePicker("Upload a model", addModel), modelList),
  );
  return el(".page", bar, alarms, el("main.home", form.node, stored));
}
