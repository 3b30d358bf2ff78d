// Fills in the summary and the short lists, and keeps the views on one selected kernel.

/** @param {Profile} profile */
function showSummary(profile) {
  document.title = `${profile.title}: Weft profile`;
  find("#title").textContent = profile.title;
  const threads = `${profile.threads} ${profile.threads === 1 ? "thread" : "threads"}`;
  find("#machine").textContent = `Weft profile of one run on ${profile.target} with ${threads}`;

  const figures = [["Total", formatTime(profile.time)]];
  if (profile.timeBefore !== undefined) {
    const change = formatChange(100 * (profile.time / profile.timeBefore - 1), 1, "%");
    figures.push([`Against ${formatTime(profile.timeBefore)}`, change]);
  }
  const calls = profile.kernels.reduce((sum, kernel) => sum + (kernel.count ?? 0), 0);
  const inCalls = profile.kernels.reduce((sum, kernel) => sum + (kernel.time ?? 0), 0);
  figures.push(
    [`In ${formatNumber(calls, 0)} calls`, formatNumber(100 * inCalls / profile.time, 1, "%")],
    ["Peak memory", formatBytes(profile.peakBytes)],
    ["Weights", formatBytes(profile.weightBytes)]);
  showFigures(figures);
}

/** @param {Profile} profile */
function showLists(profile) {
  const worst = profile.kernels
    .flatMap(({label, lost}, index) => (lost === undefined ? [] : [{index, label, lost}]))
    .sort((a, b) => b.lost - a.lost)
    .slice(0, 3);
  for (const {index, label, lost} of worst) {
    find("#worst tbody").append(element("tr", {},
      element("td", {class: "text origin", title: label}, badge(index), ` ${label}`),
      element("td", {}, formatTime(lost))));
  }
  for (const {label, origin, type, bytes} of profile.holders) {
    find("#holders tbody").append(element("tr", {},
      element("td", {class: "text origin", title: origin}, label),
      element("td", {class: "text operators"}, type),
      element("td", {}, formatBytes(bytes))));
  }
}

/** @param {Profile} profile */
function showProfile(profile) {
  /** @type {number | undefined} */
  let selected;
  const views = [kernelTable(profile, select), timeline(profile.time, lanesOf(profile.calls), profile), roofline(profile)];
  const draw = () => views.forEach(view => view(selected));

  /** @param {number} kernel */
  function select(kernel) {
    selected = kernel === selected ? undefined : kernel;
    draw();
  }

  showSummary(profile);
  showLists(profile);
  keepDrawn(draw);
}

showProfile(JSON.parse(find("#data").textContent ?? ""));
