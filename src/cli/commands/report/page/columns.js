// The batch's table as data, and the language of its filter.

const summary = JSON.parse(byId("summary").textContent);
const shaders = summary.rows.map((cells, index) => {
  const shader = { index };
  summary.columns.forEach((column, at) => (shader[column] = cells[at]));
  shader.searched = `${shader.shader} ${shader.entry}`.toLowerCase();
  return shader;
});

/** The columns that are shown at first, with their headings. */
const MAIN_COLUMNS = {
  shader: "Shader",
  entry: "Entry point",
  stage: "Stage",
  ...(shaders.some((shader) => shader.gpu !== shaders[0].gpu) && { gpu: "GPU" }),
  wave: "Wave size",
  instructions: "Instr.",
  vgprs_used: "VGPRs used",
  spilled_vgprs: "VGPRs spilled",
  lds_size: "LDS bytes",
  occupancy: "Occup. %",
  limit: "Limited by",
  vgprs_over: "VGPRs to next step",
  latency: "Latency, cycles",
};
const ALL_COLUMNS = [...new Set([...Object.keys(MAIN_COLUMNS), ...summary.columns])].filter(
  (column) => column !== "detail" && column !== "has_lines",
);
const LIMITS = { wave_slots: "wave slots", vgprs: "VGPRs", lds: "LDS", barriers: "barriers" };

const isText = (column) => typeof shaders[0]?.[column] === "string";

const COMPARISONS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "=": (a, b) => a === b,
};

/** A test for each word of the filter: a comparison of a column, or else a part of the name. */
function parseFilter(text) {
  const words = text.toLowerCase().replace(/\s*([<>!]=|[<>=])\s*/g, "$1").split(/\s+/);
  return words.map((word) => {
    const [, column, sign, value] = word.match(/^(\w+)([<>!]=|[<>=])(.*)$/) ?? [];
    if (!ALL_COLUMNS.includes(column)) return (shader) => shader.searched.includes(word);
    if (value === "") return () => true;
    const compare = COMPARISONS[sign];
    if (isText(column)) return (shader) => compare(shader[column].toLowerCase(), value);
    const number = Number(value.replaceAll(",", ""));
    return (shader) => shader[column] !== null && compare(shader[column], number);
  });
}

/** Empty cells come last, whichever way the order runs. */
function sorted(list, column, direction) {
  const rank = (a, b) => (a === null) - (b === null) || direction * ((a > b) - (a < b));
  return [...list].sort((a, b) => rank(a[column], b[column]));
}
