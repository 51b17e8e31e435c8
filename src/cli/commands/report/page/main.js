// Shows the view that the address names: `#N` is shader N, so a link can lead to it and Back returns to the table.

const batchView = new BatchView();
const shaderView = new ShaderView();
let tableScroll = 0;

async function route() {
  const address = location.hash;
  const shader = /^#\d+$/.test(address) ? shaders[Number(address.slice(1))] : undefined;
  const detail = shader && (await unpack(shader.detail));
  const rows = shader && (await loadRows(detail));
  if (address !== location.hash) return;
  if (!byId("batch").hidden) tableScroll = byId("table").scrollTop;
  byId("batch").hidden = Boolean(shader);
  byId("shader").hidden = !shader;
  document.title = shader?.shader ?? "wavesmith report";
  if (shader) return shaderView.show(shader, detail, rows);
  byId("table").scrollTop = tableScroll;
  batchView.list.draw();
}

addEventListener("hashchange", route);
addEventListener("keydown", (event) => event.key === "Escape" && location.hash && (location.hash = ""));
route();
