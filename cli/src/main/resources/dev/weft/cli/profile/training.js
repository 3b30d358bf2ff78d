// The page of a training run: a plot for the loss and for each metric, and what the profiler saw, if there was one.

/**
 * @typedef {object} Point
 * @property {"batch" | "training" | "validation" | "testing"} kind A mean over some batches, or over a whole pass.
 * @property {number} epoch The epochs and steps of training that were complete by then.
 * @property {number} step
 * @property {(number | null)[]} values One for each measure; null where it is not finite.
 */

/**
 * @typedef {object} Run
 * @property {string} title
 * @property {string[]} measures The loss, then the metrics.
 * @property {Point[]} points
 * @property {{name: string, colour: string, count: number, time: number, own: number, share: number}[]} regions
 * @property {{name: string, colour: string, depth: number, start: number, time: number}[]} batch Kernels have depth -1.
 */

const KINDS = ["batch", "training", "validation", "testing"];

/** @param {number | null | undefined} value */
function formatValue(value) {
  if (value === null || value === undefined) return "";
  return value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6) ? value.toFixed(4) : value.toExponential(3);
}

/**
 * @param {Run} run
 * @param {number} measure
 * @returns {() => void}
 */
function plot(run, measure) {
  // In pixels.
  const LEFT = 64, RIGHT = 16, TOP = 8, BOTTOM = 238, HEIGHT = 274, TICK_SPACING = 90;
  const name = run.measures[measure];
  const points = run.points.flatMap(point => {
    const value = point.values[measure];
    return value === null ? [] : [{...point, value}];
  });
  const kinds = KINDS.filter(kind => points.some(point => point.kind === kind));
  const svg = shape("svg", {role: "img", "aria-label": `${name} over the steps of training`, height: HEIGHT});
  const legend = kinds.map(kind =>
    element("span", {class: "hint"}, element("span", {class: `swatch ${kind}`}), kind === "batch" ? "batches" : kind));
  find("#plots").append(element("section", {}, element("div", {class: "heading"}, element("h2", {}, name), ...legend), svg));

  const least = points.reduce((low, {value}) => Math.min(low, value), Infinity);
  const most = points.reduce((high, {value}) => Math.max(high, value), -Infinity);
  const unit = roundStep(Math.max(most - least, Math.abs(most) / 1000) / 6 || 1);
  const low = Math.floor(least / unit), high = Math.max(Math.ceil(most / unit), low + 1);
  const steps = points.reduce((last, {step}) => Math.max(last, step), 1);

  return () => {
    if (points.length === 0) return;
    const width = Math.max(1, svg.clientWidth - LEFT - RIGHT);
    /** @param {number} step */
    const x = step => LEFT + width * step / steps;
    /** @param {number} value */
    const y = value => BOTTOM - (BOTTOM - TOP) * (value / unit - low) / (high - low);
    svg.replaceChildren(caption(LEFT + width / 2, HEIGHT - 3, "middle", "step"));
    for (let tick = low; tick <= high; tick++) {
      const at = y(tick * unit), value = Number((tick * unit).toPrecision(6));
      svg.append(gridLine(LEFT, at, LEFT + width, at),
        caption(LEFT - 8, at + 4, "end", String(value).length > 8 ? value.toExponential() : String(value)));
    }
    for (let step = 0; step <= steps; step += Math.max(1, roundStep(steps * TICK_SPACING / width))) {
      svg.append(caption(x(step), BOTTOM + 16, "middle", formatNumber(step, 0)));
    }
    for (const kind of kinds) {
      const curve = points.filter(point => point.kind === kind);
      const marks = (kind === "batch" ? [] : curve).map(({epoch, step, value}) =>
        shape("circle", {cx: x(step), cy: y(value), r: curve.length > 60 ? 1.5 : 4},
          shape("title", {}, `${kind}, epoch ${epoch}: ${formatValue(value)}`)));
      svg.append(shape("g", {class: `curve ${kind}`},
        shape("polyline", {points: curve.map(({step, value}) => `${x(step)},${y(value)}`).join(" ")}), ...marks));
    }
  };
}

/** @param {Run} run */
function showPasses(run) {
  const passes = run.points.filter(({kind}) => kind !== "batch");
  const last = run.points.at(-1) ?? {epoch: 0, step: 0};
  document.title = `${run.title}: Weft training`;
  find("#title").textContent = run.title;
  find("#length").textContent = `Weft training run, to step ${formatNumber(last.step, 0)} and epoch ${last.epoch}`;
  const best = KINDS.toReversed().map(kind => passes.findLast(pass => pass.kind === kind)).find(pass => pass);
  if (best) showFigures(run.measures.map((name, index) => [`${best.kind} ${name}`, formatValue(best.values[index])]));

  find("#passes thead").append(element("tr", {},
    element("th", {class: "text"}, "Pass"), ...["Epoch", "Step", ...run.measures].map(name => element("th", {}, name))));
  for (const {kind, epoch, step, values} of passes) {
    const cells = [String(epoch), formatNumber(step, 0), ...values.map(formatValue)];
    find("#passes tbody").append(element("tr", {},
      element("td", {class: "text"}, element("span", {class: `swatch ${kind}`}), kind),
      ...cells.map(text => element("td", {}, text))));
  }
}

/** @param {Run} run */
function showRegions(run) {
  for (const {name, colour, count, time, own, share} of run.regions.toSorted((a, b) => b.own - a.own)) {
    find("#regions tbody").append(element("tr", {},
      element("td", {class: "text origin", title: name}, element("span", {class: "swatch", style: `color: ${colour}`}), name),
      ...[formatNumber(count, 0), formatTime(time), formatTime(own)].map(text => element("td", {}, text)),
      element("td", {class: "bar", style: `--filled: ${share}%`}, formatNumber(share, 1, "%"))));
  }
  if (run.regions.length === 0) {
    find("#regions").remove();
    find("#passes").classList.add("wide");
  }
}

/**
 * @param {Run} run
 * @returns {() => void}
 */
function batchTimeline({batch}) {
  if (batch.length === 0) {
    find("#batch").remove();
    return () => {};
  }
  const depths = [...new Set(batch.map(({depth}) => depth))].filter(depth => depth >= 0).sort((a, b) => a - b);
  const view = timeline(batch[0].time, [...depths, -1].map(lane => [
    lane < 0 ? "kernels" : ["batch", "pass", "layer"][lane] ?? "",
    batch.filter(({depth}) => depth === lane).map(slice => ({...slice, texts: [slice.name]}))]));
  return () => view(undefined);
}

/** @param {Run} run */
function showRun(run) {
  showPasses(run);
  showRegions(run);
  const views = [...run.measures.map((_, measure) => plot(run, measure)), batchTimeline(run)];
  keepDrawn(() => views.forEach(view => view()));
}

showRun(JSON.parse(find("#data").textContent ?? ""));
