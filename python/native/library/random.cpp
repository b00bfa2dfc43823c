// Random numbers, and sampling.

#include "cubist/kernels/sample.hpp"
#include "gil.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

using kernels::DeviceRandomSource;
using kernels::RandomSource;
using SourceNumbers = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

constexpr auto any_random_bits = [](const auto&... all) { return kernels::random_bits(all...); };
constexpr auto any_random_uniform = [](const auto&... all) {
  return kernels::random_uniform(all...);
};
constexpr auto any_random_normal = [](const auto&... all) {
  return kernels::random_normal(all...);
};
constexpr auto any_sample = [](const auto&... all) { return kernels::sample(all...); };

kernels::UniformOptions uniform_options(const Arguments& given) {
  kernels::UniformOptions options;
  given.read("low", options.low);
  given.read("high", options.high);
  return options;
}

kernels::NormalOptions normal_options(const Arguments& given) {
  kernels::NormalOptions options;
  given.read("mean", options.mean);
  given.read("deviation", options.deviation);
  return options;
}

kernels::SampleOptions sample_options(const Arguments& given) {
  kernels::SampleOptions options;
  given.read("temperature", options.temperature);
  given.read("top_k", options.top_k);
  given.read("top_p", options.top_p);
  return options;
}

RandomSource source_of(const Arguments& given) {
  return {given.get<std::uint64_t>("seed"), given.get<std::uint64_t>("sequence"),
          given.get<std::uint64_t>("first_block")};
}

SourceNumbers numbers_of(const RandomSource& source) {
  return {source.seed, source.sequence, source.first_block};
}

/// For a source on the host, it gives the numbers of the one that follows.
template <class Overloads, class... Types>
nb::object draw(const Arguments& given, const Overloads& function, const Types&... arguments) {
  if (given.has("device_source"))
    return given.run(function, given.get<DeviceRandomSource>("device_source"), arguments...);
  const auto advance = [&](const Stream& stream, const RandomSource& source) {
    const RandomSource next = function(stream, source, arguments...);
    // The tuner compares its candidates on the same numbers.
    const bool is_rehearsal = detail::is_warming_up() || detail::is_in_tuning_trial();
    return numbers_of(is_rehearsal ? source : next);
  };
  return given.run(advance, source_of(given));
}

void add_device_source(nb::module_& module, Library& library) {
  nb::class_<DeviceRandomSource>(module, "DeviceRandomSource")
      .def(
          "read", [](const DeviceRandomSource& self) { return numbers_of(self.read()); },
          Unlocked())
      .def("words", [](const DeviceRandomSource& self) {
        return Array{{self.words(), {self.words().size()}}};
      });
  library["DeviceRandomSource"] = [](const Arguments& given) {
    const auto create = [](const Stream& stream, const RandomSource& first) {
      return DeviceRandomSource(stream.device(), first);
    };
    return given.run(create, source_of(given));
  };
  library["DeviceRandomSource.write"] = [](const Arguments& given) {
    const auto target = given.get<DeviceRandomSource>("device_source");
    const auto write = [&](const Stream& stream, const RandomSource& source) {
      target.write(stream, source);
    };
    return given.run(write, source_of(given));
  };
}

}  // namespace

void add_random(nb::module_& module, Library& library) {
  add_device_source(module, library);
  library["random_bits"] = [](const Arguments& given) {
    return draw(given, any_random_bits, given.tensor("out"));
  };
  library["random_uniform"] = [](const Arguments& given) {
    return draw(given, any_random_uniform, given.tensor("out"), uniform_options(given));
  };
  library["random_normal"] = [](const Arguments& given) {
    return draw(given, any_random_normal, given.tensor("out"), normal_options(given));
  };
  library["sample"] = [](const Arguments& given) {
    return draw(given, any_sample, given.tensor("logits"), given.tensor("out"),
                sample_options(given));
  };
  module.def("philox", traced([](Handle counter, Handle key) {
               return snapshot_of(kernels::philox(Access::wrap<Vec<U32, 4>>(counter),
                                                  Access::wrap<Vec<U32, 2>>(key)));
             }));
}

}  // namespace cubist::python
