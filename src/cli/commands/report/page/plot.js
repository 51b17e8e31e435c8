// The plot of live registers along the code.

class Plot {
  static EDGE = { left: 34, right: 12, top: 14, bottom: 18 };
  canvas = byId("plot").firstChild;

  /** `pick` gets the instruction that is clicked. */
  constructor(pick) {
    this.canvas.onclick = (event) => this.detail && pick(this.instructionAt(event));
    this.canvas.onmousemove = (event) => this.detail && this.read(this.instructionAt(event));
    this.canvas.onmouseleave = () => byId("reading").replaceChildren();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  /** `goal` is the count of VGPRs that would gain a step, if there is one. */
  show(detail, goal) {
    const most = Math.max(detail.vgprs[detail.peak], largest(detail.sgprs), goal ?? 0, 1);
    const tick = 2 ** Math.max(Math.ceil(Math.log2(most / 4)), 0);
    Object.assign(this, { detail, goal, tick, top: Math.ceil(most / tick) * tick, sight: [0, 0], chosen: [] });
  }

  instructionAt(event) {
    const { left, right } = Plot.EDGE;
    const length = this.detail.vgprs.length;
    const share = (event.clientX - this.canvas.getBoundingClientRect().left - left) / (this.canvas.clientWidth - left - right);
    return Math.min(Math.max(Math.floor(share * length), 0), length - 1);
  }

  read(index) {
    const { vgprs, sgprs, line } = this.detail;
    const where = line[index] ? `line ${line[index]}` : `instruction ${format(index)}`;
    byId("reading").textContent = `${where}: ${count(vgprs[index], "VGPR")}, ${count(sgprs[index], "SGPR")}`;
  }

  draw() {
    const { canvas, detail } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!detail || width === 0) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "10px system-ui, sans-serif";
    const style = getComputedStyle(canvas);
    const use = (color) => (pen.fillStyle = pen.strokeStyle = style.getPropertyValue(`--${color}`));
    const write = (text, x, y, textAlign) => Object.assign(pen, { textAlign }).fillText(text, x, y);
    const { left, right, top, bottom } = Plot.EDGE;
    const length = detail.vgprs.length;
    const x = (index) => left + ((width - left - right) * index) / length;
    const y = (registers) => Math.round(height - bottom - ((height - top - bottom) * registers) / this.top);
    const band = (from, to, y, height) => pen.fillRect(x(from), y, Math.max(x(to) - x(from), 1.5), height);

    // Where instructions share a pixel, the highest shows.
    const trace = (values) => {
      const stride = Math.ceil(length / width);
      pen.beginPath();
      for (let from = 0; from < length; from += stride) {
        const level = y(largest(values.slice(from, from + stride)));
        pen.lineTo(x(from), level);
        pen.lineTo(x(Math.min(from + stride, length)), level);
      }
    };
    use("fill");
    trace(detail.vgprs);
    pen.lineTo(x(length), y(0));
    pen.lineTo(x(0), y(0));
    pen.fill();
    for (let registers = 0; registers <= this.top; registers += this.tick) {
      use("rule");
      band(0, length, y(registers), 1);
      use("quiet");
      write(registers, left - 6, y(registers) + 4, "right");
    }
    write(count(length, "instruction"), x(length), height - 3, "right");
    pen.globalAlpha = 0.18;
    band(...this.sight, top, y(0) - top);
    pen.globalAlpha = 1;
    use("second");
    this.chosen.forEach((index) => band(index, index + 1, y(0) + 1, 5));
    trace(detail.sgprs);
    pen.stroke();
    use("accent");
    pen.lineWidth = 1.5;
    trace(detail.vgprs);
    pen.stroke();
    use("alarm");
    if (this.goal) {
      for (let dash = left; dash < x(length) - 4; dash += 8) pen.fillRect(dash, y(this.goal), 4, 1);
      write(`${this.goal} VGPRs: next step`, x(length), y(this.goal) - 4, "right");
    }
    pen.beginPath();
    pen.arc(x(detail.peak + 0.5), y(detail.vgprs[detail.peak]), 3.5, 0, 2 * Math.PI);
    pen.fill();
  }
}
