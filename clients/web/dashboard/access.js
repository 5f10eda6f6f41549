// The dashboard's client of the service. Its token comes from the page's address, or else the user is asked for it.

import { el, field } from "../dom.js";
import { dialog } from "./common/dialogs.js";
import { Client } from "../rewp.js";

/** The parameters after the `#` of the page's address. */
export const route = () => new URLSearchParams(location.hash.slice(1));

function askToken(refused) {
  return new Promise((resolve) => {
    const input = el("input", { type: "password", required: true, autocomplete: "off" });
    const submit = () => {
      const typed = input.value.trim();
      const token = new URLSearchParams(typed.split("#")[1]).get("token") ?? typed;
      if (token === refused) throw new Error("That is the token that was refused.");
      if (!/^[ -~]+$/.test(token)) throw new Error("A token holds only plain letters, digits and signs.");
      sessionStorage.setItem("rewp.token", token);
      resolve(token);
    };
    const body = [
      el(
        "p",
        "EEG is personal data, so this service asks for a token. It is in the address that “rewp serve” printed, or in REWP_TOKEN.",
      ),
      field("Token", input),
      refused && el("p.fault", "The service refused the last token."),
    ];
    dialog({ title: "Enter the token", body, action: "Unlock", submit, required: true });
  });
}

export const client = new Client({ token: sessionStorage.getItem("rewp.token"), askToken });

/** Move a token out of the address, so that it stays out of bookmarks and screenshots. */
export function takeToken() {
  const parts = route();
  if (!parts.has("token")) return;
  client.token = parts.get("token");
  sessionStorage.setItem("rewp.token", client.token);
  parts.delete("token");
  history.replaceState(null, "", `#${parts}`);
}

/**
 * A path with a query, as in `withQuery("/models", {limit: 5})`. An array repeats its name, and blanks are left out.
 */
export function withQuery(path, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return `${path}?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/** The address of one of the dashboard's views, as in `addressOf({session: id})`. */
export const addressOf = (view) => `#${new URLSearchParams(view)}`;

export const openSession = ({ id }) => (location.hash = addressOf({ session: id }));
