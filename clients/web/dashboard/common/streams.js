// The LSL streams in reach, and the choice of a marker stream among them.

import { select } from "../../dom.js";

/** The `LslQuery` that names a stream in a request, as text that can be a control's value. */
export const streamKey = ({ name, lsl = name, type, source_id, host }) =>
  JSON.stringify({ lsl, type: type || null, source_id: source_id || null, host: host || null });

/**
 * The stream in reach that a saved query means, if there is exactly one. A stream's id and host can change from day
 * to day, so they count only where several streams share its name.
 */
export function findStream(query, streams) {
  const named = streams.filter(({ name }) => name === query.lsl);
  const exact = named.filter((stream) =>
    ["type", "source_id", "host"].every((key) => !query[key] || query[key] === stream[key]),
  );
  return [exact, named].find((found) => found.length === 1)?.[0];
}

/** A select of marker streams. `offerStreams` takes the streams in reach, and the pairs that go before them. */
export function markerStreamSelect(properties) {
  const describe = ({ lsl, channel }) => (lsl ? `${lsl} (out of reach)` : `The channel ${channel}`);
  const node = select([], { missing: (key) => describe(JSON.parse(key)), ...properties });
  node.offerStreams = (streams, first) => {
    const outlets = streams.filter(({ role }) => role === "markers");
    node.offer([...first, ...outlets.map((stream) => [streamKey(stream), `${stream.name} (${stream.host})`])]);
  };
  return node;
}
