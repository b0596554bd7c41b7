// Shows the scenario of this page's fragment in a widget, for sites that allow only iframes.

function show() {
  const pairs = new URLSearchParams(location.hash.slice(1));
  const widget = document.createElement("vram-plan");
  for (const name of ["controls", "theme"]) {
    const value = pairs.get(name);
    if (value !== null) widget.setAttribute(name, value);
    pairs.delete(name);
  }
  // As one value: a name from the address must never become an attribute, which could be an event handler.
  widget.setAttribute("scenario", pairs.toString());
  document.querySelector("vram-plan")?.replaceWith(widget);
}

show();
addEventListener("hashchange", show);
