// Uses the page as a person would, and leaves notes in the document for ProfilePageTest.
(() => {
  const errors = [];
  window.addEventListener("error", event => errors.push(event.message ?? "a resource failed"), true);
  window.addEventListener("securitypolicyviolation", event => errors.push(event.violatedDirective));

  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(node => node.textContent).join("|");
  const press = text => all("button").find(button => button.textContent === text).click();

  function note(name, value) {
    const node = document.createElement("i");
    node.dataset.note = `${name}=${encodeURIComponent(value)}`;
    document.body.append(node);
  }

  function sortTable() {
    const order = () => texts("#kernels td:first-child");
    note("by time", order());
    press("Roofline");
    note("by roofline", order());
    press("Roofline");
    note("by roofline again", order());
    press("Origin");
    note("by origin", order());
    press("#");
  }

  function moveTimeline() {
    const svg = document.querySelector("#timeline");
    const whole = all("#timeline .lane rect")[0].getBoundingClientRect();
    note("whole", texts("#range"));
    press("Zoom in");
    note("zoomed in", texts("#range"));
    press("Later");
    note("later", texts("#range"));
    press("Earlier");
    press("Zoom out");
    note("zoomed out", texts("#range"));
    svg.dispatchEvent(new WheelEvent("wheel", {deltaY: -250, clientX: 0, cancelable: true}));
    note("wheel", texts("#range"));
    note("growth", Math.round(all("#timeline .lane rect")[0].getBoundingClientRect().width / whole.width));
    svg.dispatchEvent(new PointerEvent("pointerdown", {clientX: 5000, bubbles: true}));
    svg.dispatchEvent(new PointerEvent("pointermove", {clientX: 0, bubbles: true}));
    svg.dispatchEvent(new PointerEvent("pointerup", {bubbles: true}));
    svg.dispatchEvent(new PointerEvent("pointermove", {clientX: 5000, bubbles: true}));
    note("dragged", texts("#range"));
    press("Whole run");
    note("reset", texts("#range"));
  }

  window.addEventListener("load", () => {
    try {
      sortTable();
      moveTimeline();
      note("title", texts("h1"));
      note("headings", texts("#kernels th"));
      note("changes", texts("#kernels .slower, #kernels .faster"));
      note("lanes", texts("#timeline .lane > text"));
      note("roofline", texts("#roofline text"));
      note("points", all("#roofline circle").length);
      note("memory", document.querySelector(".live").getBBox().height > 0);
      note("holders", texts("#holders td:last-child"));
      all("#kernels tbody tr")[1].click();
      note("details", texts("#details .hint"));
      note("dimmed", all("#roofline .dimmed").length);
      note("injected", all("img").length);
      note("not numbers", /NaN|undefined|Infinity/.test(document.querySelector("main").innerHTML));
    } catch (error) {
      errors.push(error.stack);
    }
    note("errors", errors.join("\n"));
  });
})();
