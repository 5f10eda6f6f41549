// The dashboard's entry point. It shows the view that the address names: a session, a participant, or the first page.

import { fill } from "../dom.js";
import { route, takeToken } from "./access.js";
import { clearToast } from "./common/dialogs.js";
import { homeView } from "./home/home.js";
import { participantView } from "./participant.js";
import { sessionView } from "./session/session.js";

let shown = null;

/** Each view stops its work when `signal` aborts. */
function viewOf(address, signal) {
  if (address.get("session")) return sessionView(address.get("session"), signal);
  if (address.get("participant")) return participantView(address.get("participant"), signal);
  return homeView(address.get("new") ?? "", signal);
}

function show() {
  takeToken();
  const address = route();
  if (shown?.address === address.toString()) return;
  shown?.leave.abort();
  // Nothing of the last view may stay above this one, but for the question for the token.
  for (const dialog of document.querySelectorAll("dialog:not(:has([type=password]))")) dialog.close();
  clearToast();
  shown = { address: address.toString(), leave: new AbortController() };
  fill(document.getElementById("view"), viewOf(address, shown.leave.signal));
}

addEventListener("hashchange", show);
show();
