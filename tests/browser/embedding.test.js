import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { folderWith, run } from "../package/support/outside.js";
import { TINY, TINY_PARAMETERS } from "./support/checkpoints.js";
import { builtCommand } from "./support/command.js";
import { openHost } from "./support/host.js";
import { GIB, Instrument, becomes, useSite } from "./support/planner.js";
import { DIST, ROOT, serveFolder } from "./support/server.js";

const harness = useSite();

test("the Embed dialog's snippets pin the version, carry an imported model, and give the page's plan", async (t) => {
  const planner = await harness.open(t, "#engine=llama-cpp&weights=bf16&batch=2&seq=1024");
  await planner.drop({ "config.json": JSON.stringify(TINY) });
  await becomes(planner.key("config"), /./);
  const terms = await planner.terms();
  assert.ok(terms.weights < 4 * TINY_PARAMETERS);
  await planner.button("Embed").click();
  await planner.button("KV dtype").click();
  const preview = new Instrument(planner.page.locator("dialog vram-plan"));
  await becomes(preview.terms, terms);
  await becomes(() => preview.root.getByRole("slider").count(), 2);

  const [snippet, iframe] = await planner.page.locator("dialog pre").allTextContents();
  assert.equal(await planner.copy("Copy snippet"), snippet);
  assert.equal(snippet.split("\n").length, 2);
  assert.match(snippet, /engine-version="[^"]+"/);
  const requests = [];
  const before = (page) => page.on("request", (request) => requests.push(request.url()));
  const { page, url, widget } = await openHost(t, harness, snippet + iframe, { before });
  await becomes(widget().terms, terms);
  await becomes(new Instrument(page.frameLocator("iframe")).terms, terms);
  assert.ok(await page.frames()[1].evaluate(() => document.documentElement.scrollHeight <= innerHeight));
  assert.deepEqual(
    requests.filter((request) => request !== url && !request.startsWith(harness.site.url)),
    [],
  );
});

test("a widget asks only for files that are named by one hash", async (t) => {
  const requests = [];
  const before = (page) => page.on("request", (request) => requests.push(request.url()));
  const { widget, url } = await openHost(t, harness, '<vram-plan engine="vllm"></vram-plan>', { before });
  await widget().ready();
  const hashes = requests
    .filter((request) => ![url, `${harness.site.url}widget.js`].includes(request))
    .map((request) => request.match(/\/vramplan-web-([0-9a-f]{16})-[\w-]+\.(js|wasm)$/)[1]);
  assert.equal(new Set(hashes).size, 1);
});

test("the wasm does not name the builder's home folder", () => {
  const files = readdirSync(DIST).filter((name) => name.endsWith(".wasm"));
  assert.ok(files.length > 0);
  for (const name of files) assert.ok(!readFileSync(join(DIST, name)).includes(join(homedir(), ".cargo")), name);
});

test("the manual's widgets all plan, and their arrow keys do not turn its pages", async (t) => {
  const page = await harness.newPage(t);
  await page.goto(`${harness.site.url}manual/learn.html`);
  const widgets = (await page.locator("vram-plan").all()).map((element) => new Instrument(element));
  assert.ok(widgets.length >= 4);
  for (const widget of widgets) {
    await widget.root.scrollIntoViewIfNeeded();
    await widget.ready();
    const total = await widget.total();
    await widget.slide("Batch", "ArrowRight");
    assert.ok((await widget.total()) > total);
    assert.equal(await widget.alert.count(), 0);
  }
  assert.match(page.url(), /learn\.html$/);
});

test("the widget works in a MkDocs site, from the two lines in a Markdown page", async (t) => {
  const project = folderWith({
    "mkdocs.yml": "site_name: Docs\ntheme:\n  name: mkdocs\n  highlightjs: false\n",
    "docs/next.md": "# Next\n",
    "docs/index.md": `# Sizing\n\n<script type="module" src="${harness.site.url}widget.js"></script>
<vram-plan model="meta-llama/Llama-3.1-8B-Instruct" seq="32k" kv-dtype="fp8" controls="batch seq"></vram-plan>\n`,
  });
  run(project, "mkdocs", "build", "--quiet");
  const docs = await serveFolder(join(project, "site"));
  t.after(docs.close);
  const page = await harness.newPage(t);
  await page.goto(docs.url);
  const widget = new Instrument(page.locator("vram-plan"));
  await becomes(widget.term("kv_cache"), 2 * GIB);
  // In this theme, n opens the next page.
  await widget.slide("Batch", "n");
  await widget.slide("Batch", "ArrowRight");
  assert.deepEqual([await widget.term("kv_cache")(), page.url()], [4 * GIB, docs.url]);
});

test("the page, the widget and the command line give the same plan for every catalogue model", async (t) => {
  const command = builtCommand();
  const planner = await harness.open(t);
  await planner.picker("Model").click();
  const models = await planner.page.getByRole("listbox").getByRole("option").allTextContents();
  assert.ok(models.length >= 120);
  await planner.picker("Model").press("Escape");
  await planner.openTab("Export");
  const { widget } = await openHost(t, harness, "<vram-plan></vram-plan>");
  await widget().ready();

  for (const model of models) {
    const link = `#model=${model}&device=200000GiB&batch=3&seq=1000`;
    const expected = JSON.parse(run(ROOT, command, `https://example.org/${link}`, "--json"));
    const fromWidget = await widget().root.evaluate((element, link) => {
      element.scenario = link;
      return new Promise((resolve) =>
        element.addEventListener("plan", ({ detail }) => resolve(detail), { once: true }),
      );
    }, link);
    assert.deepEqual(fromWidget, expected, model);
    const fromPage = await planner.page.evaluate(async (link) => {
      location.hash = link;
      await new Promise((resolve) => setTimeout(resolve));
      return (await fetch(document.querySelector("[download$=json]").href)).json();
    }, link);
    assert.deepEqual(fromPage, expected, model);
  }
});
