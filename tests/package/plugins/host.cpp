// usage: host keep|reload FIRST.so SECOND.so
// Prints what each plug-in computes by itself, and what its function gives in a kernel of the
// host's.

#include <dlfcn.h>

#include <cstdio>
#include <string_view>

#include <cubist/cubist.hpp>

using namespace cubist;

namespace {

void apply(Slice<I32> x, Function<I32(I32)> function) { x[0] = function(x[0]); }

void use(const char* file, bool closes) {
  void* plugin = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  const Device device = Device::open("cpu");
  const Buffer<int> x = device.upload({1});
  launch<apply>(device, {}, x, reinterpret_cast<I32 (*)(I32)>(dlsym(plugin, "scaled")));
  std::printf("%d %d\n", reinterpret_cast<int (*)()>(dlsym(plugin, "run"))(), x.read()[0]);
  if (closes) dlclose(plugin);
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const bool reloads = std::string_view(arguments[1]) == "reload";
  use(arguments[2], reloads);
  if (reloads && std::rename(arguments[3], arguments[2]) != 0) return 1;
  use(arguments[reloads ? 2 : 3], false);
}
