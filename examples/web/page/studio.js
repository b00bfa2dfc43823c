// The host's side of the photo kernels: their buffers and their grids. Pictures are ImageData.

import { Kernel, makeBuffer } from "./engine.js";

const parts = (whole, part) => Math.ceil(whole / part);

export class Studio {
  /** Rejects with a message for the visitor. */
  static async open() {
    const adapter = await navigator.gpu?.requestAdapter();
    if (!adapter) {
      throw new Error("This page needs WebGPU, which this browser lacks or has turned off. " +
                      "It is offered only on https and localhost.");
    }
    const program = await (await fetch(new URL("program.json", import.meta.url))).json();
    const requiredFeatures = [...new Set(program.kernels.flatMap((kernel) => kernel.features))];
    const missing = requiredFeatures.filter((feature) => !adapter.features.has(feature));
    if (missing.length > 0) throw new Error(`This browser's WebGPU lacks ${missing.join(", ")}.`);

    const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
    const device = await adapter.requestDevice({
      requiredFeatures,
      requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
    });
    const kernels = Object.fromEntries(await Promise.all(
      program.kernels.map(async (kernel) => [kernel.name, await Kernel.load(device, kernel)])));
    return Object.assign(new Studio(), { device, program, kernels });
  }

  fractal(width, height) {
    return this.#produce(width, height, (allocate) => {
      const out = allocate(width * height);
      const [x, y] = this.kernels.fractal.description.units;
      this.kernels.fractal.launch([parts(width, x), parts(height, y)], [out], [width, height]);
      return out;
    });
  }

  /** Blurs a picture and equalises its brightness. */
  develop({ width, height, data }) {
    const { blur, count_levels, rank_levels, shift_levels } = this.kernels;
    const { tile, levels, pixels_per_histogram } = this.program;
    const count = width * height;
    return this.#produce(width, height, (allocate) => {
      const [input, pixels, histogram, shifts] = [count, count, levels, levels].map(allocate);
      this.device.queue.writeBuffer(input.handle, 0, data);
      blur.launch([parts(width, tile[0]), parts(height, tile[1])], [input, pixels], [width, height]);
      count_levels.launch([parts(count, pixels_per_histogram)], [pixels, histogram]);
      rank_levels.launch([1], [histogram, shifts]);
      shift_levels.launch([parts(count, shift_levels.description.units[0])], [shifts, pixels]);
      return pixels;
    });
  }

  /** Reads back the buffer that `work` returns, and frees all that it has allocated. */
  async #produce(width, height, work) {
    const { device } = this;
    const size = 4 * width * height;
    const most = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    if (size > most) {
      throw new Error(`It has ${width * height} pixels, and this GPU takes ${Math.floor(most / 4)}.`);
    }
    const scopes = ["validation", "out-of-memory"];
    scopes.forEach((scope) => device.pushErrorScope(scope));
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const staging = device.createBuffer({ size, usage });
    const handles = [staging];
    try {
      const result = work((length) => {
        const buffer = makeBuffer(device, length);
        handles.push(buffer.handle);
        return buffer;
      });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(result.handle, 0, staging, 0, size);
      device.queue.submit([encoder.finish()]);
      const error = (await Promise.all(scopes.map(() => device.popErrorScope()))).find(Boolean);
      if (error) throw new Error(error.message);
      await staging.mapAsync(GPUMapMode.READ);
      return new ImageData(new Uint8ClampedArray(staging.getMappedRange().slice(0)), width, height);
    } finally {
      handles.forEach((handle) => handle.destroy());
    }
  }
}
