// The participant's code in the form for a new session, and the offer to start from what is remembered of them.

import { checkbox, el, field, fill } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { count, day, joined } from "../common/format.js";
import { LABELS } from "../common/messages.js";

/** The code of sessions that were given none. They need not be of one person, so nothing is remembered of them. */
const UNNAMED = "unnamed";
const MOST_SUGGESTED = 50;

/** `code()` gives the typed code, and `remember()` resolves to whether the session should start from earlier ones. */
export function participantField(firstCode) {
  let returning = null;
  let lookUp;
  const suggestions = el("datalist", { id: "participants" });
  const input = el("input", {
    value: firstCode,
    placeholder: "A code such as p01, not a name",
    maxLength: 200,
    autocomplete: "off",
    oninput: search,
  });
  input.setAttribute("list", suggestions.id);
  const box = checkbox(LABELS.remember);
  const history = el("span.hint");
  const offer = el(".row.wrap.remember", { hidden: true }, box, history);
  const code = () => input.value.trim();

  function show(known) {
    const others = known.filter(({ name }) => name !== UNNAMED);
    fill(
      suggestions,
      others.map(({ name }) => el("option", { value: name })),
    );
    returning = others.find(({ name }) => name === code());
    offer.hidden = !returning;
    if (!returning) return;
    const { name, sessions, models, last } = returning;
    const stored =
      joined([sessions && count(sessions, "session"), models && count(models, "model")], " and ") || "an upload";
    history.textContent = `${name} has ${stored}, the latest from ${day(last)}.`;
  }

  function search() {
    const typed = code();
    // While the service is away nobody counts as returning, and the page says that it is away.
    const found = client.get(withQuery("/participants", { search: typed, limit: MOST_SUGGESTED })).catch(() => []);
    lookUp = found.then((known) => typed === code() && show(known));
  }

  search();
  return {
    node: [field(LABELS.participant, input), suggestions],
    offer,
    input,
    code,
    /** The offer is ticked where a person sits at the rig, and not for a replay or a simulation. */
    suggest: (ticked) => (box.input.checked = ticked),
    remember: () => lookUp.then(() => Boolean(returning) && box.input.checked),
  };
}
