// Defines <vram-plan>. The build fills in the strings in capitals and the addresses under ./built/.

/** @typedef {typeof import("./built/bindings.js")} Bindings */

const STYLES = "STYLES";
/** Where the full page is, from this script. Empty in the npm package, which has none. */
const PAGE = /** @type {string} */ ("PAGE");
const DEFAULT_CONTROLS = "batch seq kv-dtype kv-layout";
const OWN_ATTRIBUTES = ["controls", "theme", "page", "scenario"];
/** Attributes of HTML and of frameworks that no property of an element is named after. */
const FOREIGN_ATTRIBUTE = /^(class|is|key|ref|item\w+|exportparts|markdown|on\w+|(data|aria|ng|v|x|hx)-.*|_.*|.*:.*)$/;

/** @type {Promise<Bindings> | undefined} */
let loading;

/**
 * One download, shared by every widget. After a failure, the next widget to appear tries again.
 * @returns {Promise<Bindings>}
 */
function load() {
  loading ??= start();
  loading.catch(() => (loading = undefined));
  return loading;
}

async function start() {
  // The page's Embed dialog loads this script too. There, the wasm is running already.
  const compiling = import.meta.url.endsWith("#preview") ? undefined : fetchModule().then(WebAssembly.compile);
  const scripts = /** @type {const} */ ([import("./built/bindings.js"), import("./link.js")]);
  const [module, bindings, { link, install }] = await Promise.all([compiling, ...scripts]);
  if (module) {
    // The file carries every part that a widget can ask for.
    link(await bindings.default({ module_or_path: module }), async () => {});
    install(module);
  }
  if (!(await bindings.loadWidget())) throw new Error("the widget's code did not arrive");
  return bindings;
}

/**
 * The wasm. A Content-Security-Policy that allows scripts but no connections gets it as a script.
 * @returns {Promise<BufferSource>}
 */
async function fetchModule() {
  const url = new URL("./built/widget.wasm", import.meta.url);
  let isForbidden = false;
  const listening = new AbortController();
  /** @param {SecurityPolicyViolationEvent} event */
  const note = (event) => (isForbidden ||= url.href.startsWith(event.blockedURI));
  document.addEventListener("securitypolicyviolation", note, { signal: listening.signal });
  try {
    return await (await fetch(url)).arrayBuffer();
  } catch (error) {
    // The violation is reported in a task of its own, which can follow the rejection.
    await new Promise((resolve) => setTimeout(resolve, 50));
    if (!isForbidden) throw error;
    const { default: encoded } = await import("./built/widget-as-script.js");
    return Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
  } finally {
    listening.abort();
  }
}

/**
 * The `color-scheme` for a widget: the one that its host declares, or else the one that the background shows.
 * @param {Element} element
 * @param {HTMLElement} probe An element of ours, whose style converts colours from any space.
 * @returns {string}
 */
function schemeAround(element, probe) {
  if (getComputedStyle(element).colorScheme !== "normal") return "inherit";
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    probe.style.floodColor = `lab(from ${getComputedStyle(outer).backgroundColor} l 0 0 / alpha)`;
    const [lightness, , , alpha = 1] = getComputedStyle(probe)
      .floodColor.match(/[\d.]+/g)
      ?.map(Number) ?? [100];
    if (alpha > 0.5) return lightness < 50 ? "dark" : "light";
  }
  return "light";
}

/** @param {string} name */
const attributeFor = (name) => name.replace(/[A-Z]/g, "-$&").replaceAll("_", "-").toLowerCase();

function define() {
  // A constructed sheet needs no style-src, and is parsed once for all widgets.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLES);
  const elementProperties = new Set();
  for (const name in HTMLElement.prototype) elementProperties.add(name.toLowerCase());
  /** @type {string[]} The properties that mirror an attribute. */
  const mirrored = [];

  class VramPlan extends HTMLElement {
    #frame = document.createElement("div");
    /** @type {ReturnType<Bindings["Widget"]["draw"]>} */
    #widget;
    /** @type {AbortController | undefined} Ends what this stay in the document has started. */
    #stay;
    #attributes = new MutationObserver(() => this.#show());

    constructor() {
      super();
      const root = this.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [sheet];
      root.append(this.#frame);
      this.#frame.className = "vp widget";
      for (const type of ["keydown", "keypress", "keyup"]) root.addEventListener(type, keepHandledKey);
    }

    connectedCallback() {
      const { signal } = (this.#stay = new AbortController());
      this.#adoptEarlyProperties();
      this.#attributes.observe(this, { attributes: true });
      this.#frame.replaceChildren();
      this.#show();

      const themes = new MutationObserver(() => this.#followTheme());
      for (const top of document.querySelectorAll("html, body")) themes.observe(top, { attributes: true });
      matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#followTheme(), { signal });

      const nearness = new IntersectionObserver(
        (entries) => {
          if (!entries.some((entry) => entry.isIntersecting)) return;
          nearness.disconnect();
          this.#start(signal);
        },
        { rootMargin: "400px" },
      );
      nearness.observe(this);
      signal.onabort = () => [themes, nearness, this.#attributes].forEach((observer) => observer.disconnect());
    }

    disconnectedCallback() {
      this.#stay?.abort();
      this.#widget?.free();
      this.#widget = undefined;
    }

    /** @param {AbortSignal} signal */
    async #start(signal) {
      const bindings = await load().catch(() => undefined);
      if (signal.aborted) return;
      if (!bindings) return this.#showFailure();
      mirror(bindings.keyNames());
      this.#adoptEarlyProperties();
      this.#widget = bindings.Widget.draw(
        this.#frame,
        (key, text) => {
          // The reader's moves are kept in attributes, so they outlive a removal. The widget has them already.
          Reflect.set(this, key, text);
          this.#attributes.takeRecords();
        },
        // Later, so that a listener may remove or change the widget.
        (json) =>
          queueMicrotask(() =>
            this.dispatchEvent(new CustomEvent("plan", { detail: JSON.parse(json), bubbles: true })),
          ),
      );
      this.#show();
    }

    /** A property that was set before its accessor existed hides the accessor. */
    #adoptEarlyProperties() {
      for (const name of mirrored.filter((name) => Object.hasOwn(this, name))) {
        const value = Reflect.get(this, name);
        Reflect.deleteProperty(this, name);
        Reflect.set(this, name, value);
      }
    }

    #show() {
      const controls = this.getAttribute("controls") ?? DEFAULT_CONTROLS;
      this.#frame.style.setProperty("--controls", String(controls.match(/[^\s,]+/g)?.length ?? 0));
      this.#followTheme();
      this.#widget?.show(this.#fragment(), controls, this.#page());
    }

    #followTheme() {
      const theme = this.getAttribute("theme")?.trim().toLowerCase();
      this.#frame.style.colorScheme = theme === "light" || theme === "dark" ? theme : schemeAround(this, this.#frame);
    }

    /** The scenario as a link's fragment: the `scenario` attribute, with the other attributes over it. */
    #fragment() {
      const pairs = new URLSearchParams(this.getAttribute("scenario")?.replace(/^[^#]*#/, ""));
      for (const { name, value } of this.attributes) {
        const isKey = !OWN_ATTRIBUTES.includes(name) && !elementProperties.has(name) && !FOREIGN_ATTRIBUTE.test(name);
        if (isKey) pairs.set(name.replaceAll("-", "_"), value);
      }
      return pairs.toString();
    }

    /** The full page's address, or nothing if there is no such web page. */
    #page() {
      const given = this.getAttribute("page");
      const url = given ? URL.parse(given, document.baseURI) : PAGE && URL.parse(PAGE, import.meta.url);
      return url && /^https?:$/.test(url.protocol) ? url.href.replace(/#.*/, "") : "";
    }

    #showFailure() {
      const message = document.createElement("p");
      message.className = "unloaded";
      message.append("The memory planner could not load here. ");
      if (this.#page()) {
        const href = `${this.#page()}#${this.#fragment()}`;
        const link = { href, target: "_blank", rel: "noopener", textContent: "Open in vramplan" };
        message.append(Object.assign(document.createElement("a"), link));
      }
      this.#frame.replaceChildren(message);
    }
  }

  /**
   * Gives each name a property, in snake and camel case, that reads and writes its attribute.
   * @param {string[]} names
   */
  function mirror(names) {
    const spellings = names.flatMap((name) => [name, name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())]);
    for (const name of spellings) {
      if (name in VramPlan.prototype) continue;
      mirrored.push(name);
      Object.defineProperty(VramPlan.prototype, name, {
        get() {
          return this.getAttribute(attributeFor(name));
        },
        set(value) {
          if (value === null || value === undefined) this.removeAttribute(attributeFor(name));
          else this.setAttribute(attributeFor(name), value);
        },
      });
    }
  }

  mirror(OWN_ATTRIBUTES);
  customElements.define("vram-plan", VramPlan);
}

/**
 * Keeps keys that go to a slider or a box from reaching the host's shortcuts, such as arrows that turn the page.
 * @param {Event} event
 */
function keepHandledKey(event) {
  const leaves = event instanceof KeyboardEvent && ["Tab", "Escape"].includes(event.key);
  if (event.target instanceof HTMLInputElement && !leaves) event.stopPropagation();
}

// Server-side rendering has no registry, and a page may load this script twice.
if (globalThis.customElements && !customElements.get("vram-plan")) define();
