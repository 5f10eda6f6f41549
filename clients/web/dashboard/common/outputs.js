// The dialogs for reports and exports. Both are made by the service in the background, and are kept there.

import { el, field, fill, whenChanged } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { asHandler, dialog, faultLine } from "./dialogs.js";
import { when } from "./format.js";
import { LABELS } from "./messages.js";
import { downloadLink, icon, notice, poll } from "./widgets.js";

const POLL_MS = 500;
export const EXPORTS = { epochs: "Epochs (MNE)", bids: "BIDS-EEG (zip)" };

const progressOf = (job) => [el("p", job.step), el("progress", { value: job.progress, "aria-label": "Progress" })];

function reportCard(report) {
  const path = `/reports/${report.id}`;
  const card = (...body) =>
    el(
      ".stack.report",
      el(".row", el("b.clip.grow", report.name), el("span.soft", `Made ${when(report.created)}`)),
      body,
    );
  if (report.status === "running") return card(progressOf(report));
  if (report.status === "failed") return card(notice("error", report.error));
  const openPage = el(
    "a.button.primary",
    { href: client.link(`${path}/file`), target: "_blank" },
    icon("outward"),
    "Open",
  );
  const address = (name) => client.link(`${path}/files/${name.split("/").map(encodeURIComponent).join("/")}`);
  const files = report.files.map((name) => downloadLink(address(name), name));
  return card(el(".row", openPage), el(".row.wrap.files", files));
}

/**
 * List the reports on one session or upload, and offer to make another.
 * `source` is its `{id, name}`, `data()` resolves to the request's fields that name it, and `columns` are the user's
 * own columns, by which the report can contrast conditions.
 */
export function showReports({ source, data, columns = [] }) {
  // A study's participants.tsv has columns too, so any name may be typed.
  const suggestions = el(
    "datalist",
    { id: "contrasts" },
    columns.map((value) => el("option", { value })),
  );
  const by = el("input", { placeholder: "A column of your own, or none", maxLength: 200 });
  by.setAttribute("list", suggestions.id);
  const list = el(".stack.reports");
  const fault = faultLine();
  const showList = whenChanged((reports) => fill(list, reports.map(reportCard)));
  // Through an outage the list stays as it was, since the work goes on.
  const refresh = () => client.get(withQuery("/reports", { source: source.id })).then(showList, () => {});
  const make = asHandler(async () => {
    await client.post("/reports", { ...(await data()), by: by.value.trim() || undefined });
    await refresh();
  }, fault);
  const body = [
    el(
      "p",
      "A report has the analyses of Philiastides 2010 and Williams 2019 as one page that opens anywhere, and their numbers as tables. You can close this while it is being made.",
    ),
    el(
      ".row.bottom",
      el(".grow", field(LABELS.by, by)),
      suggestions,
      el("button.primary", { onclick: make }, "Make report"),
    ),
    fault,
    list,
  ];
  poll(refresh, POLL_MS, dialog({ title: `Reports on ${source.name}`, size: "medium", body }).signal);
}

/** Export a session or an upload in one of the `EXPORTS` formats, and offer the file. */
export async function showExport({ source, data }, format) {
  const path = `/exports/${(await client.post("/exports", { ...(await data()), format })).id}`;
  const body = el(".stack");
  dialog({ title: `${EXPORTS[format]} of ${source.name}`, body });
  try {
    await client.follow(path, (job) => fill(body, progressOf(job)));
    fill(
      body,
      el("p", "It is ready, with the table of trials."),
      el(".row", downloadLink(client.link(`${path}/file`), "Download")),
    );
  } catch (error) {
    fill(body, notice("error", error.message));
  }
}
