// Shows the view that the address names.

import { route, takeToken } from "../access.js";
import { fill } from "../dom.js";
import { homeView } from "./home/home.js";
import { sessionView } from "./session/session.js";

let shown = null;

function show() {
  takeToken();
  const id = route().get("session");
  if (shown?.id === id) return;
  shown?.leave.abort();
  for (const open of document.querySelectorAll("dialog:not(:has([type=password]))")) open.close();
  shown = { id, leave: new AbortController() };
  fill(document.getElementById("view"), id ? sessionView(id, shown.leave.signal) : homeView(shown.leave.signal));
}

addEventListener("hashchange", show);
show();
