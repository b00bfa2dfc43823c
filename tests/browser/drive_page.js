// Uses the page of examples/web as a visitor would, and tells what it showed.

async function open(preamble) {
  const frame = document.body.appendChild(document.createElement("iframe"));
  const html = await (await fetch("index.html")).text();
  frame.srcdoc = html.replace("<head>", `<head>${preamble}`);
  await new Promise((resolve) => frame.addEventListener("load", resolve));
  return frame.contentDocument;
}

async function settled(page) {
  const status = page.getElementById("status");
  do await new Promise((resolve) => setTimeout(resolve, 20));
  while (status.dataset.state === "busy");
  return { state: status.dataset.state, text: status.textContent, elements: status.children.length };
}

const download = async (url) => (await fetch(url)).blob();

async function pick(page, url, name) {
  const transfer = new DataTransfer();
  transfer.items.add(new File([await download(url)], name));
  const picker = page.getElementById("picker");
  picker.files = transfer.files;
  picker.dispatchEvent(new Event("change"));
  return settled(page);
}

/** The levels of a picture on a grey background, which alpha too affects. */
async function levelsOf(source) {
  const bitmap = await createImageBitmap(source);
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.fillStyle = "grey";
  context.fillRect(0, 0, bitmap.width, bitmap.height);
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height).data;
}

/** The largest difference of the canvas, and of the file to save, from the expected picture. */
async function difference(page, url) {
  const expected = await levelsOf(await download(url));
  const saved = await download(page.getElementById("save").href);
  let most = 0;
  for (const found of await Promise.all([page.getElementById("after"), saved].map(levelsOf))) {
    if (found.length !== expected.length) return 255;
    found.forEach((level, k) => { most = Math.max(most, Math.abs(level - expected[k])); });
  }
  return most;
}

export default async function () {
  // A low limit splits a grid into several dispatches, as 17 million pixels would.
  const page = await open(`<script>Object.defineProperty(GPUSupportedLimits.prototype,
      "maxComputeWorkgroupsPerDimension", { value: 100 })</script>`);
  const seen = { start: await settled(page), pictures: {} };
  if (seen.start.state !== "done") throw new Error(seen.start.text);
  seen.fractalLevels = new Set(await levelsOf(page.getElementById("before"))).size;
  seen.noPicture = await pick(page, "style.css", "<b>notes</b>.png");
  for (const name of await (await fetch("pictures.json")).json()) {
    seen.pictures[name] = {
      ...await pick(page, `${name}.png`, `${name}.png`),
      difference: await difference(page, `${name}-equalised.png`),
    };
  }
  seen.noWebGpu = await settled(await open("<script>delete Navigator.prototype.gpu</script>"));
  return seen;
}
