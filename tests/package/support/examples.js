// Finds the examples in the README and the manual.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { ROOT } from "../../browser/support/server.js";

const FENCED = /^```(\w*)\n(.*?)^```$/gms;
const INDENTED = /(?<=\n\n)(?: {4}.*\n)+/g;
const LIVE_WIDGET = /^<vram-plan .*$/gm;
const LINK = /#v=\d+&[^\s`)"'…]+(?=[\s`)"'])/g;

/** An indented block has no language. It is a formula, unless it starts with a program or a path. */
const COMMAND = /^(\w+=\S* )*(vramplan|cargo|npm|node|python3?|docker|git|[\w.]+\/\S+)\s/;

function examplesIn(page) {
  const text = readFileSync(join(ROOT, page), "utf8");
  const prose = text.replace(FENCED, (block) => block.replace(/./g, "."));
  const example = ({ index }, language, code) => ({
    place: `${page}:${text.slice(0, index).split("\n").length}`,
    language,
    code,
  });
  const indented = [...prose.matchAll(INDENTED)].map((found) => example(found, "sh", found[0].replace(/^ {4}/gm, "")));
  return [
    ...[...text.matchAll(FENCED)].map((found) => example(found, found[1], found[2])),
    ...indented.filter(({ code }) => COMMAND.test(code)),
    ...[...prose.matchAll(LIVE_WIDGET)].map((found) => example(found, "html", found[0])),
    ...[...prose.matchAll(LINK)].map((found) => example(found, "link", found[0])),
  ];
}

/** The files under a folder of the checkout whose names end so, by their paths from its top. */
export const filesUnder = (folder, ending) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((path) => path.endsWith(ending))
    .map((path) => join(folder, path));

/** Every example, with its `place`, `language` and `code`. A share link's language is `link`. */
export const EXAMPLES = ["README.md", ...filesUnder("docs", ".md")].flatMap(examplesIn);
