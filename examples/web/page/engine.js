// Runs any kernel that Cubist has exported as WGSL, from its JSON description alone.

/** The bytes of a bound buffer must be a multiple of this. */
const GRANULE = 16;

/** A buffer of `length` 32-bit elements, which start as zero. */
export function makeBuffer(device, length) {
  const size = Math.ceil((4 * length) / GRANULE) * GRANULE;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  return { handle: device.createBuffer({ size, usage }), length };
}

export class Kernel {
  /** Rejects if the browser refuses the code. */
  static async load(device, description) {
    const { name: label, text: code, entry: entryPoint, buffers, tables } = description;
    const types = new Map([[0, "uniform"]]);
    for (const { binding, writable } of [...buffers, ...tables]) {
      if (binding !== null) types.set(binding, writable ? "storage" : "read-only-storage");
    }
    const layout = device.createBindGroupLayout({
      entries: [...types].map(([binding, type]) => (
        { binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
    });
    const pipeline = await device.createComputePipelineAsync({
      label,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ label, code }), entryPoint },
    });
    const constants = tables.map(({ binding, bytes }) => {
      const { handle } = makeBuffer(device, bytes.length / 4);
      device.queue.writeBuffer(handle, 0, Uint8Array.from(bytes));
      return [binding, handle];
    });
    return Object.assign(new Kernel(), { device, description, layout, pipeline, constants });
  }

  /** Queues a grid of `[x, y, z]` cubes. Buffers come from `makeBuffer`; scalars are 32 bits. */
  launch([x, y = 1, z = 1], buffers, scalars = []) {
    const { device, description } = this;
    const values = {
      cube_count: [x, y, z],
      length: buffers.map((buffer) => buffer.length),
      scalar: scalars,
    };
    const most = device.limits.maxComputeWorkgroupsPerDimension;
    for (let first = 0; first < x; first += most) {
      const bound = new Map(this.constants);
      bound.set(0, this.#arguments({ ...values, first_cube: [first, 0, 0] }));
      description.buffers.forEach(({ binding }, number) => {
        if (binding !== null) bound.set(binding, buffers[number].handle);
      });
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(this.pipeline);
      pass.setBindGroup(0, device.createBindGroup({
        layout: this.layout,
        entries: [...bound].map(([binding, buffer]) => ({ binding, resource: { buffer } })),
      }));
      pass.dispatchWorkgroups(Math.min(x - first, most), y, z);
      pass.end();
      device.queue.submit([encoder.finish()]);
    }
  }

  /** The uniform buffer. Fields of the kinds that `values` lacks are zero. */
  #arguments(values) {
    const { argument_bytes: size, fields, scalars } = this.description;
    const buffer = this.device.createBuffer(
      { size, usage: GPUBufferUsage.UNIFORM, mappedAtCreation: true });
    const block = new DataView(buffer.getMappedRange());
    for (const { kind, number, offset } of fields) {
      const value = values[kind]?.[number] ?? 0;
      const isFloat = kind === "scalar" && scalars[number].element === "F32";
      if (isFloat) block.setFloat32(offset, value, true);
      else block.setUint32(offset, value, true);
    }
    buffer.unmap();
    return buffer;
  }
}
