// The data's types, and what all views share. Times are in microseconds. A number that was not measured is absent.
// Names are not trusted: they reach the document only through element() and shape(), as text nodes.

/**
 * @typedef {object} Kernel The calls that share code and shapes. One that is gone has no measures.
 * @property {string} label
 * @property {string} name
 * @property {string} operators
 * @property {string} shapes
 * @property {string[]} origins One entry for each call.
 * @property {"kept" | "new" | "gone"} status Against the baseline, if there is one.
 * @property {number} timeBefore
 * @property {number} change
 * @property {number} [count]
 * @property {number} [time]
 * @property {number} [gflops]
 * @property {number} [gbs]
 * @property {number} [roofline] The share of the roofline, from 0 to about 1.
 * @property {number} [lost] The time beyond what the roofline allows.
 * @property {Record<string, number>} [counters]
 */

/**
 * @typedef {object} Call
 * @property {number} kernel An index into the kernels.
 * @property {string} label
 * @property {number} start
 * @property {number} time
 * @property {number} [liveBytes]
 * @property {{thread: string, start: number, time: number}[]} workers
 */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {string} target
 * @property {number} threads
 * @property {number} time
 * @property {number} [timeBefore] Present if there is a baseline.
 * @property {number} peakGflops
 * @property {number} cacheGbs
 * @property {number} memoryGbs
 * @property {number} weightBytes
 * @property {number} peakBytes
 * @property {string[]} counters
 * @property {Kernel[]} kernels The longest first, then those that are gone.
 * @property {Call[]} calls
 * @property {{bytes: number, type: string, label: string, origin: string}[]} holders
 */

/** @typedef {Record<string, string | number>} Attributes */

/** @typedef {(selected: number | undefined) => void} View Draws itself, with that kernel standing out. */

/** White text is readable on all of these. */
const COLOURS = ["#2f66b3", "#c4560c", "#25804a", "#8a4fb5", "#b8324b", "#0f7c8a", "#8a6d12", "#b0428f", "#5a5fc7"];

/** @param {number} kernel */
function colourOf(kernel) {
  return COLOURS[kernel] ?? "#6b7482";
}

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @type {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => HTMLElement} */
const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => SVGElement} */
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(x: number, y: number, anchor: "start" | "middle" | "end", text: string) => SVGElement} */
const caption = (x, y, anchor, text) => shape("text", {x, y, "text-anchor": anchor}, text);

/** @type {(x1: number, y1: number, x2: number, y2: number) => SVGElement} */
const gridLine = (x1, y1, x2, y2) => shape("line", {class: "grid", x1, y1, x2, y2});

/** @type {(kernel: number | undefined, selected: number | undefined) => string} */
const markClass = (kernel, selected) => (selected === undefined || selected === kernel ? "mark" : "mark dimmed");

/**
 * The number and colour that stand for a kernel in every view.
 * @param {number} kernel
 */
function badge(kernel) {
  return element("span", {class: "badge", style: `background: ${colourOf(kernel)}`}, String(kernel + 1));
}

/**
 * The same in every locale, and empty for a missing number.
 * @param {number | undefined} value
 * @param {number} digits
 */
function formatNumber(value, digits, unit = "") {
  if (value === undefined || !Number.isFinite(value)) return "";
  return value.toLocaleString("en-US", {minimumFractionDigits: digits, maximumFractionDigits: digits}) + unit;
}

/** @type {(value: number, digits: number, unit?: string) => string} */
const formatChange = (value, digits, unit) =>
  (value > 0 && Number.isFinite(value) ? "+" : "") + formatNumber(value, digits, unit);

/** @param {number} time */
function formatTime(time) {
  if (time >= 1e6) return formatNumber(time / 1e6, 2, " s");
  return time < 1000 ? formatNumber(time, 1, " µs") : formatNumber(time / 1000, 2, " ms");
}

/**
 * The least of 1, 2 or 5 times a power of ten that is not below the argument.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
}

/** @param {string[][]} figures Names and values, for the page's header. */
function showFigures(figures) {
  for (const [name, value] of figures) {
    find("#figures").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
}

/** @param {() => void} draw Is called now, and whenever the page's width changes. */
function keepDrawn(draw) {
  draw();
  // Unlike the window's resize event, this also notices a scroll bar that appears.
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(find("header"));
}

/** @param {number} bytes */
function formatBytes(bytes) {
  if (bytes < 1024) return formatNumber(bytes, 0, " B");
  return bytes < 2 ** 20 ? formatNumber(bytes / 1024, 1, " KiB") : formatNumber(bytes / 2 ** 20, 1, " MiB");
}
