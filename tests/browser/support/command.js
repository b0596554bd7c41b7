import { resolve } from "node:path";

import { ROOT } from "./server.js";

/** The path of the command line, as cargo builds it for the tests or, with "release", for the bench. */
export const builtCommand = (profile = "debug") =>
  resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", profile, "vramplan");
