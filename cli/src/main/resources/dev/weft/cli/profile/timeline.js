// Lanes of slices on one axis of time, and below them the memory curve of a profile.

/**
 * @typedef {object} Slice
 * @property {number} start
 * @property {number} time
 * @property {string} colour
 * @property {string[]} texts The first that fits is shown.
 * @property {number} [kernel]
 */

/**
 * The caller's lane, then the workers' by name.
 * @param {Call[]} calls
 * @returns {[string, Slice[]][]}
 */
function lanesOf(calls) {
  /** @type {(call: Call, start: number, time: number) => Slice} */
  const slice = ({kernel, label}, start, time) =>
    ({start, time, kernel, colour: colourOf(kernel), texts: [`${kernel + 1}: ${label}`, `${kernel + 1}`]});
  /** @type {Map<string, Slice[]>} */
  const workers = new Map();
  for (const call of calls) {
    for (const {thread, start, time} of call.workers) {
      if (!workers.has(thread)) workers.set(thread, []);
      workers.get(thread)?.push(slice(call, start, time));
    }
  }
  // A call that holds others starts before them, and so is drawn beneath them.
  const own = calls.map(call => slice(call, call.start, call.time)).sort((a, b) => a.start - b.start);
  return [["caller", own], ...[...workers].sort(([a], [b]) => a.localeCompare(b, "en", {numeric: true}))];
}

/**
 * @param {number} duration
 * @param {[string, Slice[]][]} lanes
 * @param {Profile} [profile] Whose live memory is drawn.
 * @returns {View}
 */
function timeline(duration, lanes, profile) {
  // In pixels.
  const LEFT = 96, AXIS = 20, LANE = 26, MEMORY = 84, TICK_SPACING = 90, LETTER = 6.5;
  const SHORTEST_VIEW = 0.5;
  const svg = find("#timeline");
  const whole = Math.max(duration, SHORTEST_VIEW);
  const memoryTop = AXIS + lanes.length * LANE + 14;
  const bottom = profile ? memoryTop + MEMORY : memoryTop - 14;
  let from = 0;
  let length = whole;
  /** @type {number | undefined} */
  let selected;

  const plotWidth = () => Math.max(1, svg.clientWidth - LEFT);

  /**
   * @param {number} start
   * @param {number} wanted The length of the view.
   */
  function show(start, wanted) {
    length = wanted;
    from = Math.min(Math.max(start, 0), whole - length);
    draw();
  }

  /**
   * @param {number} factor
   * @param {number} anchor The place that stays still, from 0 at the left edge to 1 at the right.
   */
  function zoom(factor, anchor) {
    const wanted = Math.min(Math.max(length / factor, SHORTEST_VIEW), whole);
    show(from + anchor * (length - wanted), wanted);
  }

  function draw() {
    const width = plotWidth();
    /** @param {number} time */
    const x = time => LEFT + width * Math.min(Math.max((time - from) / length, 0), 1);
    svg.setAttribute("height", String(bottom + 6));
    svg.replaceChildren(drawAxis(x, width), ...lanes.map((lane, row) => drawLane(x, lane, row)));
    if (profile) svg.append(drawMemory(x, profile));
    find("#range").textContent = `${formatNumber(from, 1)} to ${formatNumber(from + length, 1)} µs`;
  }

  /** @type {(x: (time: number) => number, width: number) => SVGElement} */
  function drawAxis(x, width) {
    const group = shape("g", {});
    const step = roundStep(length * TICK_SPACING / width);
    const [scale, unit] = step >= 100 ? [1000, " ms"] : [1, " µs"];
    const digits = Math.max(0, -Math.floor(Math.log10(step / scale)));
    for (let tick = Math.ceil(from / step); tick * step <= from + length; tick++) {
      const at = x(tick * step);
      const text = formatNumber(tick * step / scale, digits, unit);
      group.append(gridLine(at, 4, at, bottom));
      if (at + text.length * LETTER < LEFT + width) group.append(caption(at + 4, 13, "start", text));
    }
    return group;
  }

  /** @type {(x: (time: number) => number, lane: [string, Slice[]], row: number) => SVGElement} */
  function drawLane(x, [thread, slices], row) {
    const y = AXIS + row * LANE;
    const group = shape("g", {class: "lane"}, caption(LEFT - 8, y + 15, "end", thread));
    for (const {start, time, colour, texts, kernel} of slices) {
      if (!(start + time >= from && start <= from + length)) continue;
      const left = x(start);
      // The gap keeps neighbours of one colour apart.
      const width = Math.max(x(start + time) - left - 0.5, 0.5);
      const mark = shape("g", {class: markClass(kernel, selected)},
        shape("title", {}, `${texts[0]}\n${formatTime(time)}, from ${formatTime(start)}`),
        shape("rect", {x: left, y, width, height: LANE - 4, fill: colour}));
      const text = texts.find(candidate => candidate.length * LETTER + 4 < width);
      if (text) mark.append(caption(left + width / 2, y + 15, "middle", text));
      group.append(mark);
    }
    return group;
  }

  /** @type {(x: (time: number) => number, profile: Profile) => SVGElement} */
  function drawMemory(x, profile) {
    // Each level holds until the next call that states one.
    let path = `M${LEFT},${bottom}`;
    for (const call of profile.calls.toSorted((a, b) => a.start - b.start)) {
      if (call.liveBytes === undefined) continue;
      path += `H${x(call.start)}V${bottom - MEMORY * call.liveBytes / (profile.peakBytes || 1)}`;
    }
    return shape("g", {},
      gridLine(LEFT, memoryTop, x(whole), memoryTop),
      shape("path", {class: "live", d: `${path}H${x(whole)}V${bottom}Z`}),
      caption(LEFT - 8, memoryTop + 4, "end", formatBytes(profile.peakBytes)),
      caption(LEFT - 8, memoryTop + MEMORY / 2 + 4, "end", "live tensors"),
      caption(LEFT - 8, bottom + 4, "end", "0"));
  }

  svg.addEventListener("wheel", event => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const anchor = (event.clientX - svg.getBoundingClientRect().left - LEFT) / plotWidth();
    from += length * event.deltaX * pixels / plotWidth();
    zoom(2 ** (-event.deltaY * pixels / 250), Math.min(Math.max(anchor, 0), 1));
  }, {passive: false});

  /** @type {{x: number, from: number} | undefined} */
  let grip;
  svg.addEventListener("pointerdown", event => {
    if (event.button === 0) grip = {x: event.clientX, from};
  });
  window.addEventListener("pointermove", event => {
    if (grip) show(grip.from - length * (event.clientX - grip.x) / plotWidth(), length);
  });
  for (const type of ["pointerup", "pointercancel"]) window.addEventListener(type, () => (grip = undefined));

  find("#zoom-in").addEventListener("click", () => zoom(2, 0.5));
  find("#zoom-out").addEventListener("click", () => zoom(0.5, 0.5));
  find("#earlier").addEventListener("click", () => show(from - length / 2, length));
  find("#later").addEventListener("click", () => show(from + length / 2, length));
  find("#whole").addEventListener("click", () => show(0, whole));
  return kernel => {
    selected = kernel;
    draw();
  };
}
