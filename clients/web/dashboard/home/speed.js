// The choice of how fast a replay or a simulation runs.

import { select } from "../../dom.js";

const describe = (speed) => (speed === 1 ? "Real time" : `${speed.toLocaleString("en")} times as fast`);

export const speedSelect = (speeds) =>
  select(
    speeds.map((speed) => [speed, describe(speed)]),
    { missing: (speed) => describe(Number(speed)) },
  );
