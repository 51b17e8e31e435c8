// The view of one shader: its figures, its registers, and its source beside its code.

/** The rows of both panes. A source row lists its instructions, and an instruction names its source row. */
async function loadRows(detail) {
  const texts = await Promise.all(detail.files.map((file) => unpack(file.lines)));
  const files = texts.map((lines) => new Map(lines.map(([number, text]) => [number, { number, text, code: [] }])));
  const code = [];
  const instructions = [];
  let offset = 0;
  for (const text of detail.listing.trimEnd().split("\n")) {
    const row = { text: text.trim(), row: code.length };
    code.push(row);
    if (!text.startsWith("\t")) continue;
    const index = instructions.push(row) - 1;
    const [lines, number] = [files[detail.file[index]], detail.line[index]];
    if (lines && !lines.has(number)) lines.set(number, { number, text: "", code: [] });
    Object.assign(row, { index, offset, line: lines?.get(number) });
    row.line?.code.push(index);
    offset += 4 * detail.dwords[index];
  }
  const source = files.flatMap((lines, at) => {
    const { name } = detail.files[at];
    const heading = { heading: texts[at].length ? name : `${name} (the module does not hold its text: see --source-root)` };
    lines.forEach((line) => (line.file = name.split(/[/\\]/).at(-1)));
    return [heading, ...[...lines.values()].sort((a, b) => a.number - b.number)];
  });
  source.forEach((line, row) => (line.row = row));
  return { source, code, instructions };
}

function occupancyCard(shader, { step, most_waves }) {
  const limit = shader.occupancy < 100 ? `, limited by ${LIMITS[shader.limit]}` : "";
  const savings = [
    shader.vgprs_over && `${count(shader.vgprs_over, "VGPR")} fewer`,
    step?.lds_over && `${count(step.lds_over, "byte")} of LDS less`,
  ];
  let advice = shader.occupancy < 100 ? "Only another workgroup size would give more." : "The SIMD is full.";
  if (step) advice = `${savings.filter(Boolean).join(" and ")} would give ${step.waves} waves.`;
  if (shader.wave === 64) advice += " A wave64 counts as two.";
  const title = `${shader.waves_per_simd} of ${most_waves} waves on a SIMD${limit}`;
  return element("div", { className: "card" }, element("b", {}, title), span("quiet", advice));
}

function figureCards(shader) {
  const figures = [
    ["instructions", "instructions"],
    ["VGPRs", "vgprs_used"],
    ["SGPRs", "sgprs_used"],
    ["VGPRs spilled", "spilled_vgprs", "alarm"],
    ["SGPRs spilled", "spilled_sgprs", "alarm"],
    ["bytes of scratch", "scratch_size", "alarm"],
    ["bytes of LDS used", "lds_used"],
    ["cycles of latency", "latency"],
  ];
  const card = ([label, column, className = ""]) =>
    element("div", { className: "card" }, element("b", { className }, format(shader[column])), span("quiet", label));
  return figures.filter((figure) => shader[figure[1]] > 0).map(card);
}

function unitOf(mnemonic) {
  if (/^s_(waitcnt|delay_alu|clause|nop)/.test(mnemonic)) return "quiet";
  if (/^v_/.test(mnemonic)) return "vector";
  return /^s_(?!load|buffer)/.test(mnemonic) ? "scalar" : "memory";
}

class ShaderView {
  source = new VirtualList(byId("source"), 18);
  code = new VirtualList(byId("code"), 18);
  plot = new Plot((index) => this.goTo(index));

  constructor() {
    this.source.onDraw = () => this.mark();
    this.code.onDraw = () => {
      this.mark();
      const inSight = this.rows.code.slice(...this.code.sight).filter((row) => "index" in row);
      this.plot.sight = inSight.length ? [inSight[0].index, inSight.at(-1).index + 1] : [0, 0];
      this.plot.draw();
    };
    byId("panes").onmouseleave = () => this.hover(null);
  }

  show(shader, detail, rows) {
    Object.assign(this, { detail, rows, chosen: null, near: null });
    const shape = shader.stage === "compute" ? [`workgroup ${detail.workgroup.join("×")}`] : [];
    byId("name").textContent = shader.shader;
    byId("kind").textContent = [shader.entry, shader.stage, shader.gpu, `wave${shader.wave}`, ...shape].join(" · ");
    byId("figures").replaceChildren(occupancyCard(shader, detail), ...figureCards({ ...shader, lds_used: detail.lds_used }));
    byId("no-source").hidden = shader.has_lines;
    byId("source").hidden = !shader.has_lines;
    this.plot.show(detail, shader.vgprs_over && detail.step.vgprs);
    this.showPeak();
    this.source.show(rows.source.length, (row) => this.sourceRow(rows.source[row]));
    this.code.show(rows.code.length, (row) => this.codeRow(rows.code[row]));
    this.goTo(detail.peak);
  }

  /** Lists the lines whose results are live at the peak; without lines, the instructions. */
  showPeak() {
    const { peak, vgprs, writers } = this.detail;
    const groups = new Map();
    for (const [index, registers] of writers) {
      const owner = this.rows.instructions[index].line ?? this.rows.instructions[index];
      groups.set(owner, { index, registers: registers + (groups.get(owner)?.registers ?? 0) });
    }
    const entries = [...groups].map(([owner, group]) => {
      return { ...group, where: owner.code ? `${owner.file}:${owner.number}` : this.offset(owner), text: owner.text.trim() };
    });
    const unwritten = vgprs[peak] - entries.reduce((sum, entry) => sum + entry.registers, 0);
    if (unwritten > 0) entries.push({ index: 0, registers: unwritten, where: "start", text: "set at launch" });
    entries.sort((a, b) => b.registers - a.registers || a.index - b.index);
    const entry = ({ index, registers, where, text }) => {
      const cells = [meter(registers, entries[0].registers), span("quiet", where), element("span", { title: text }, text)];
      return element("button", { className: "row", onclick: () => this.goTo(index) }, ...cells);
    };
    const link = element("button", { className: "alarm", onclick: () => this.goTo(peak) }, "● The peak");
    byId("peak").replaceChildren(link, ` of ${count(vgprs[peak], "live VGPR")} holds results of`);
    byId("writers").replaceChildren(...entries.map(entry));
  }

  offset(instruction) {
    return `0x${instruction.offset.toString(16)}`;
  }

  sourceRow(line) {
    if (line.heading !== undefined) return element("div", { className: "row file" }, span("", line.heading));
    const cells = [span("", String(line.number)), span("", format(line.code.length || null)), span("", line.text)];
    const row = element("div", { className: "row source" }, ...cells);
    return line.code.length ? this.link(row, line, () => this.goTo(this.nextRun(line))) : row;
  }

  codeRow(instruction) {
    const { index, text, line } = instruction;
    if (index === undefined) return element("div", { className: "row" }, span("quiet", text));
    const { vgprs, peak } = this.detail;
    const [mnemonic] = text.split(" ", 1);
    const cells = [
      span("", this.offset(instruction)),
      span("", String(line?.number ?? "")),
      meter(vgprs[index], vgprs[peak]),
      span("", span(unitOf(mnemonic), mnemonic), text.slice(mnemonic.length)),
    ];
    return this.link(element("div", { className: "row code", index }, ...cells), line ?? instruction, () => this.goTo(index));
  }

  /** `owner` is the source line that the row belongs to, or an instruction that has none. */
  link(row, owner, onclick) {
    row.classList.add("linked");
    return Object.assign(row, { owner, onclick, onmouseenter: () => this.hover(owner) });
  }

  /** A line's first instruction; or on a further click, its next that is out of sight. */
  nextRun(line) {
    const isBelow = (index) => this.rows.instructions[index].row >= this.code.sight[1];
    return (line === this.chosen ? line.code.find(isBelow) : undefined) ?? line.code[0];
  }

  goTo(index) {
    const instruction = this.rows.instructions[index];
    this.current = index;
    this.chosen = instruction.line ?? instruction;
    this.plot.chosen = instruction.line?.code ?? [index];
    if (instruction.line) this.source.reveal(instruction.line.row);
    this.code.reveal(instruction.row);
  }

  hover(owner) {
    this.near = owner;
    this.mark();
  }

  mark() {
    for (const row of byId("panes").querySelectorAll(".linked")) {
      row.classList.toggle("chosen", row.owner === this.chosen);
      row.classList.toggle("current", row.index === this.current);
      row.classList.toggle("near", row.owner === this.near);
    }
  }
}
