/**
 * Does to a box what pasting does, for text too long for a test's clipboard, and gives the milliseconds until the
 * layout is finished. It runs in the page.
 */
export function pasteInto(box, data) {
  const paste = new InputEvent("beforeinput", { inputType: "insertFromPaste", data, bubbles: true, cancelable: true });
  const start = performance.now();
  if (box.dispatchEvent(paste)) {
    box.value = data;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  box.getBoundingClientRect();
  return performance.now() - start;
}
