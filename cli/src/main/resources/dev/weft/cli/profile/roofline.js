// Each kernel's speed over its operations per byte, beneath the limits of the machine. Both axes are logarithmic.

/**
 * An axis that holds the positive values with some room around them, and its ticks at powers of ten.
 * @param {number[]} values
 * @param {number} first The pixel of the low end.
 * @param {number} last The pixel of the high end.
 */
function logarithmicAxis(values, first, last) {
  const exponents = values.map(Math.log10).filter(Number.isFinite);
  if (exponents.length === 0) exponents.push(0);
  const low = Math.floor(Math.min(...exponents) - 0.1);
  const high = Math.max(Math.max(...exponents) + 0.35, low + 1);
  return {
    least: 10 ** low,
    most: 10 ** high,
    ticks: Array.from({length: Math.floor(high) - low + 1}, (_, index) => 10 ** (low + index)),
    /** @param {number} value */
    at: value => first + (last - first) * (Math.log10(value) - low) / (high - low),
  };
}

/**
 * Where a point's number covers nothing. Good kernels crowd beneath the roof, so it looks downwards and sideways.
 * @param {number} x
 * @param {number} y
 * @param {number[][]} taken
 */
function freePlaceNear(x, y, taken) {
  const CLEARANCE = 16;
  const places = [18, 30, 44].flatMap(distance => [90, 45, 135, 20, 160].map(degrees =>
    [x + distance * Math.cos(degrees * Math.PI / 180), y + distance * Math.sin(degrees * Math.PI / 180)]));
  return places.find(([px, py]) => taken.every(([tx, ty]) => Math.hypot(px - tx, py - ty) >= CLEARANCE)) ?? places[0];
}

/**
 * @param {Profile} profile
 * @returns {View}
 */
function roofline(profile) {
  // In pixels.
  const LEFT = 54, TOP = 10, BOTTOM = 246, HEIGHT = 282;
  const svg = find("#roofline");
  const peak = profile.peakGflops;
  const roofs = [{name: "memory", gbs: profile.memoryGbs}, {name: "cache", gbs: profile.cacheGbs}]
    .filter(roof => roof.gbs > 0 && peak > 0);
  const points = profile.kernels
    .map(({label, gflops = 0, gbs = 0, time = 0}, index) => ({index, label, gflops, time, intensity: gflops / gbs}))
    .filter(point => point.gflops > 0 && Number.isFinite(point.intensity) && point.time > profile.time / 1000);
  /** @param {number} tick */
  const tickText = tick => formatNumber(tick, Math.max(0, -Math.round(Math.log10(tick))));

  return selected => {
    const right = svg.clientWidth - 12;
    // The slopes get a decade at least, to hold their names.
    const corners = roofs.flatMap(roof => [peak / roof.gbs, peak / roof.gbs / 5]);
    const x = logarithmicAxis([...points.map(point => point.intensity), ...corners], LEFT, right);
    const y = logarithmicAxis([...points.map(point => point.gflops), peak, peak / 5], BOTTOM, TOP);
    svg.setAttribute("height", String(HEIGHT));
    svg.replaceChildren(
      caption((LEFT + right) / 2, HEIGHT - 3, "middle", "Arithmetic intensity (FLOP per byte)"),
      shape("g", {transform: "rotate(-90)"}, caption(-(TOP + BOTTOM) / 2, 11, "middle", "GFLOP/s")));
    for (const tick of x.ticks) {
      svg.append(gridLine(x.at(tick), TOP, x.at(tick), BOTTOM));
      svg.append(caption(x.at(tick), BOTTOM + 15, "middle", tickText(tick)));
    }
    for (const tick of y.ticks) {
      svg.append(gridLine(LEFT, y.at(tick), right, y.at(tick)));
      svg.append(caption(LEFT - 6, y.at(tick) + 4, "end", tickText(tick)));
    }

    for (const {name, gbs} of roofs) {
      const start = Math.max(x.least, y.least / gbs);
      const [x0, y0, x1, y1] = [x.at(start), y.at(start * gbs), x.at(peak / gbs), y.at(peak)];
      const degrees = Math.atan2(y1 - y0, x1 - x0) * 180 / Math.PI;
      svg.append(
        shape("path", {class: `roof ${name}`, d: `M${x0},${y0}L${x1},${y1}H${right}`}),
        shape("g", {transform: `translate(${x0},${y0}) rotate(${degrees})`},
          caption(18, -5, "start", `${name} ${formatNumber(gbs, 0, " GB/s")}`)));
    }
    if (peak > 0) svg.append(caption(right, y.at(peak) - 10, "end", `peak ${formatNumber(peak, 0, " GFLOP/s")}`));

    const taken = points.map(point => [x.at(point.intensity), y.at(point.gflops)]);
    for (const {index, label, gflops, time, intensity} of points) {
      const [cx, cy] = [x.at(intensity), y.at(gflops)];
      const [numberX, numberY] = freePlaceNear(cx, cy, taken);
      taken.push([numberX, numberY]);
      const figures = `${formatNumber(gflops, 1)} GFLOP/s at ${formatNumber(intensity, 2)} FLOP per byte`;
      svg.append(shape("g", {class: markClass(index, selected)},
        shape("title", {}, `${index + 1}: ${label}\n${figures}`),
        shape("line", {x1: cx, y1: cy, x2: numberX, y2: numberY, stroke: colourOf(index)}),
        shape("circle", {cx, cy, r: 3 + 6 * Math.sqrt(time / profile.time), fill: colourOf(index)}),
        caption(numberX, numberY + 4, "middle", String(index + 1))));
    }
  };
}
