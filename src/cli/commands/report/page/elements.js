// What both views are built from. Text reaches the page as text nodes alone, so no name or source can become markup.

const byId = (id) => document.getElementById(id);
const numbers = new Intl.NumberFormat("en-US");
const format = (value) => (typeof value === "number" ? numbers.format(value) : (value ?? ""));
const count = (amount, noun) => `${format(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, ...children) => element("span", { className }, ...children);

function meter(value, most) {
  const made = span("meter", format(value));
  made.style.setProperty("--share", `${(100 * value) / Math.max(most, 1)}%`);
  return made;
}

/** A list of any length that has elements only for the rows in sight. */
class VirtualList {
  static MARGIN = 8;

  constructor(frame, rowHeight) {
    Object.assign(this, { frame, rowHeight, length: 0, rows: element("div", { className: "rows" }) });
    this.rows.style.setProperty("--row", `${rowHeight}px`);
    frame.style.overflowAnchor = "none";
    frame.append(this.rows);
    frame.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(frame);
  }

  show(length, makeRow) {
    Object.assign(this, { length, makeRow, shown: new Map() });
    this.rows.replaceChildren();
    this.rows.style.height = `${length * this.rowHeight}px`;
    this.rows.style.paddingTop = 0;
    this.frame.scrollTop = 0;
    this.draw();
  }

  /** The first row in sight, and the one after the last. */
  get sight() {
    const { scrollTop, clientHeight } = this.frame;
    const end = Math.ceil((scrollTop + clientHeight) / this.rowHeight);
    return [Math.floor(scrollTop / this.rowHeight), Math.min(end, this.length)];
  }

  /** Rows that stay in sight keep their elements, and with them the focus and any selected text. */
  draw() {
    if (!this.makeRow) return;
    const [top, bottom] = this.sight;
    const first = Math.max(top - VirtualList.MARGIN, 0);
    const end = Math.min(bottom + VirtualList.MARGIN, this.length);
    for (const [index, row] of this.shown) {
      if (index >= first && index < end) continue;
      row.remove();
      this.shown.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.shown.has(index)) continue;
      this.shown.set(index, this.makeRow(index));
      this.rows.insertBefore(this.shown.get(index), this.shown.get(index + 1) ?? null);
    }
    this.rows.style.paddingTop = `${first * this.rowHeight}px`;
    this.onDraw?.();
  }

  reveal(index) {
    const [top, bottom] = this.sight;
    if (index <= top || index >= bottom - 1) this.frame.scrollTop = (index - (bottom - top) / 3) * this.rowHeight;
    this.draw();
  }
}

/** Unpacks one of the compressed pieces of JSON at the end of the file. */
async function unpack(id) {
  if (document.readyState === "loading" && !byId(id)?.nextElementSibling) {
    await new Promise((loaded) => addEventListener("DOMContentLoaded", loaded));
  }
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}
