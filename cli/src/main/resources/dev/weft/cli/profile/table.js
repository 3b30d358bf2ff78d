// The sortable table of kernels.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(kernel: Kernel, index: number) => string | number | undefined} key What it sorts by.
 * @property {(kernel: Kernel, index: number) => HTMLElement} cell
 * @property {string} [class]
 * @property {boolean} [ascending] Whether the first click puts the least first.
 */

/**
 * @param {Profile} profile
 * @returns {Column[]}
 */
function columnsOf(profile) {
  /** @type {(title: string, key: (kernel: Kernel) => number | undefined, digits: number) => Column} */
  const figure = (title, key, digits) =>
    ({title, key, cell: kernel => element("td", {}, formatNumber(key(kernel), digits))});
  /** @type {(title: string, key: (kernel: Kernel) => number, digits: number) => Column} */
  const bar = (title, key, digits) => ({
    title,
    key,
    cell: kernel => element("td", {class: "bar", style: `--filled: ${100 * key(kernel) || 0}%`},
      formatNumber(100 * key(kernel), digits, "%")),
  });
  /** @type {(title: string, key: (kernel: Kernel) => number, text: (kernel: Kernel) => string) => Column} */
  const change = (title, key, text) =>
    ({title, key, cell: kernel => element("td", {class: kernel.change > 0 ? "slower" : "faster"}, text(kernel))});
  /** @param {Kernel} kernel */
  const percent = kernel => 100 * kernel.change / kernel.timeBefore;

  return [
    {
      title: "#",
      ascending: true,
      key: (_, index) => index,
      cell: (kernel, index) => element("td", {}, kernel.status === "gone" ? "" : badge(index)),
    },
    {
      title: "Origin",
      class: "text",
      ascending: true,
      key: kernel => kernel.label,
      // The button lets a keyboard reach the row.
      cell: kernel => element("td", {class: "text origin", title: kernel.label}, element("button", {}, kernel.label)),
    },
    {
      title: "Operators",
      class: "text",
      ascending: true,
      key: kernel => kernel.operators,
      cell: kernel => element("td", {class: "text operators", title: kernel.operators}, kernel.operators),
    },
    figure("Count", kernel => kernel.count, 0),
    figure("Time (µs)", kernel => kernel.time, 1),
    ...(profile.timeBefore === undefined ? [] : [
      change("Change (µs)", kernel => kernel.change, kernel => formatChange(kernel.change, 1)),
      change("Change", percent,
        kernel => (kernel.status === "kept" ? formatChange(percent(kernel), 0, "%") : kernel.status)),
    ]),
    bar("Share", kernel => (kernel.time ?? NaN) / profile.time, 1),
    figure("GFLOP/s", kernel => kernel.gflops, 1),
    figure("GB/s", kernel => kernel.gbs, 1),
    bar("Roofline", kernel => kernel.roofline ?? NaN, 0),
    figure("Lost (µs)", kernel => kernel.lost, 1),
    ...profile.counters.map(name => figure(name, kernel => kernel.counters?.[name], 0)),
  ];
}

/**
 * @param {Profile} profile
 * @param {(kernel: number) => void} select
 * @returns {View}
 */
function kernelTable(profile, select) {
  const columns = columnsOf(profile);
  const rows = profile.kernels.map((kernel, index) => {
    const row = element("tr", {class: kernel.status}, ...columns.map(column => column.cell(kernel, index)));
    row.addEventListener("click", () => select(index));
    return row;
  });
  const headings = columns.map(column => {
    const heading = element("th", {class: column.class ?? "", scope: "col"}, element("button", {}, column.title));
    heading.addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      sort(column, order ? order === "descending" : column.ascending ?? false);
    });
    return heading;
  });

  /**
   * Rows without a value come last in both directions.
   * @param {Column} column
   * @param {boolean} ascending
   */
  function sort(column, ascending) {
    headings.forEach(heading => heading.removeAttribute("aria-sort"));
    headings[columns.indexOf(column)].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const keyed = rows.map((row, index) => ({row, key: column.key(profile.kernels[index], index) ?? NaN}));
    const known = keyed.filter(({key}) => !Number.isNaN(key));
    known.sort((a, b) => (ascending ? 1 : -1) * (Number(a.key > b.key) - Number(a.key < b.key)));
    for (const {row} of [...known, ...keyed.filter(({key}) => Number.isNaN(key))]) find("#kernels tbody").append(row);
  }

  find("#kernels thead").append(element("tr", {}, ...headings));
  sort(/** @type {Column} */ (columns.find(column => column.title === "Time (µs)")), false);
  return selected => {
    rows.forEach((row, index) => row.classList.toggle("selected", index === selected));
    const details = find("#details");
    details.replaceChildren();
    if (selected === undefined) return;
    const kernel = profile.kernels[selected];
    details.append(element("p", {}, element("b", {}, kernel.name), ` ${kernel.shapes}`));
    for (const origins of kernel.origins) details.append(element("p", {class: "hint"}, origins));
  };
}
