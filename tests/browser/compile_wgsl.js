// Gives the errors of each module of modules.json that Chromium rejects, by the module's name.

export default async function () {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });
  const rejected = {};
  const modules = Object.entries(await (await fetch("modules.json")).json());
  await Promise.all(modules.map(async ([name, code]) => {
    device.pushErrorScope("validation");
    device.createShaderModule({ code });
    const error = await device.popErrorScope();
    if (error) rejected[name] = error.message;
  }));
  return rejected;
}
