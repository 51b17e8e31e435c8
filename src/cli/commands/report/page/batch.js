// The view of the batch: distributions over a table, both of the shaders that pass the filter.

const BAR_PIXELS = 62;

/** Each bar has a label, and the filter that picks its shaders. `ends` are the largest values of all but the last. */
function ranges(column, ends, label) {
  return [...ends, Infinity].map((end, at) => ({
    label: end === Infinity ? "more" : `≤${label(end)}`,
    filter: [at > 0 && `${column}>${ends[at - 1]}`, end < Infinity && `${column}<=${end}`].filter(Boolean).join(" "),
  }));
}

const DISTRIBUTIONS = [
  ["Instructions", "instructions", ranges("instructions", [30, 100, 300, 1e3, 3e3, 1e4], (n) => (n < 1e3 ? n : `${n / 1e3}k`))],
  ["VGPRs used", "vgprs_used", ranges("vgprs_used", [24, 48, 72, 96, 120, 144, 192], String)],
  ["Occupancy, %", "occupancy", ranges("occupancy", [25, 50, 75, 99], String).with(-1, { label: "100", filter: "occupancy=100" })],
  ["Occupancy limited by", null, Object.entries(LIMITS).map(([name, label]) => ({ label, filter: `limit=${name}` }))],
];

function matching(list, filter) {
  const tests = parseFilter(filter);
  return list.filter((shader) => tests.every((test) => test(shader)));
}

class BatchView {
  list = new VirtualList(byId("table"), 24);
  order = { column: "shader", direction: 1 };

  constructor() {
    byId("filter").oninput = byId("all-columns").onchange = () => this.update();
    const failures = byId("failures");
    failures.hidden = summary.failures.length === 0;
    failures.firstChild.append(count(summary.failures.length, "failure"));
    failures.lastChild.append(summary.failures.join("\n"));
    this.update();
  }

  update() {
    const { column, direction } = this.order;
    const shown = sorted(matching(shaders, byId("filter").value), column, direction);
    const columns = byId("all-columns").checked ? ALL_COLUMNS : Object.keys(MAIN_COLUMNS);
    const instructions = shown.reduce((sum, shader) => sum + shader.instructions, 0);
    const part = shown.length < shaders.length ? `${format(shown.length)} of ` : "";
    const gpus = [...new Set(shown.map((shader) => shader.gpu))];
    const totals = [part + count(shaders.length, "shader"), count(instructions, "instruction"), ...gpus];
    byId("totals").textContent = [...totals, `version ${summary.version}`].join(" · ");
    byId("distributions").replaceChildren(...DISTRIBUTIONS.map((chart) => this.distribution(shown, ...chart)));
    byId("headings").replaceChildren(...columns.map((column) => this.heading(column)));
    this.list.show(shown.length, (index) => this.row(shown[index], columns));
  }

  distribution(shown, title, column, bars) {
    const counts = bars.map((bar) => matching(shown, bar.filter).length);
    const bar = ({ label, filter }, at) => {
      const pixels = Math.ceil((BAR_PIXELS * counts[at]) / Math.max(...counts, 1));
      const onclick = () => {
        byId("filter").value = `${byId("filter").value} ${filter}`.trim();
        this.update();
      };
      const column = element("i", { style: `height: ${pixels}px` });
      return element("button", { title: filter, onclick }, span("", format(counts[at] || null)), column, span("", label));
    };
    const values = column ? Uint32Array.from(shown, (shader) => shader[column]).sort() : [];
    const median = values.length ? `median ${format(values[values.length >> 1])}` : "";
    const heading = element("h2", {}, title, span("quiet", median));
    return element("div", { className: "card" }, heading, element("div", { className: "bars" }, ...bars.map(bar)));
  }

  heading(column) {
    const isSorted = column === this.order.column;
    const onclick = () => {
      this.order = { column, direction: isSorted ? -this.order.direction : isText(column) ? 1 : -1 };
      this.update();
      byId("headings").querySelector(".sorted").focus({ preventScroll: true });
    };
    const className = `${isText(column) ? "text" : ""} ${isSorted ? "sorted" : ""}`;
    const arrow = isSorted ? (this.order.direction > 0 ? " ↑" : " ↓") : "";
    const label = MAIN_COLUMNS[column] ?? column.replaceAll("_", " ");
    return element("button", { className, title: column, onclick }, label + arrow);
  }

  row(shader, columns) {
    const cell = (column) => {
      const value = shader[column];
      if (column === "limit") return span("text", shader.occupancy < 100 ? LIMITS[value] : "");
      if (isText(column)) return element("span", { className: "text", title: value }, element("bdi", {}, value));
      return span(value === 0 ? "quiet" : column.startsWith("spilled") ? "alarm" : "", format(value));
    };
    return element("a", { className: "row", href: `#${shader.index}` }, ...columns.map(cell));
  }
}
