import { Studio } from "./studio.js";

const [picker, pickerLabel, save, status, before, after, results] =
  ["picker", "picker-label", "save", "status", "before", "after", "results"]
    .map((id) => document.getElementById(id));

/** `state` is busy, done or failed. */
function report(state, message) {
  status.dataset.state = state;
  status.textContent = message;
}

function draw(canvas, picture) {
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

async function decode(file) {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(() => {
    throw new Error("It is not a picture that this browser can read. Try a JPEG or a PNG.");
  });
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return context.getImageData(0, 0, width, height);
}

/** On failure, the last good picture stays. */
async function show(studio, name, load) {
  report("busy", `Working on ${name}…`);
  try {
    const picture = await load();
    const start = performance.now();
    const developed = await studio.develop(picture);
    const milliseconds = (performance.now() - start).toFixed(1);
    draw(before, picture);
    draw(after, developed);
    const blob = await new Promise((resolve) => after.toBlob(resolve));
    URL.revokeObjectURL(save.href);
    save.href = URL.createObjectURL(blob);
    save.download = `${name.replace(/\.[^.]*$/, "")}-equalised.png`;
    save.hidden = results.hidden = false;
    report("done", `${name}: ${picture.width} × ${picture.height} pixels in ${milliseconds} ms, ` +
                   "with the copies to and from the GPU.");
  } catch (error) {
    report("failed", `Cannot use ${name}. ${error.message}`);
  }
}

try {
  const studio = await Studio.open();
  // One picture at a time, so that the last one picked is the one left showing.
  let queue = show(studio, "fractal", () => studio.fractal(960, 640));
  const take = ([file]) => {
    if (file) queue = queue.then(() => show(studio, file.name, () => decode(file)));
  };
  picker.addEventListener("change", () => take(picker.files));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    take(event.dataTransfer.files);
  });
  pickerLabel.hidden = false;
} catch (error) {
  report("failed", error.message);
}
