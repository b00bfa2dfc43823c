#include "compiler/shader/wgsl/compile.hpp"

#include "compiler/shader/wgsl/statements.hpp"
#include "cubist/error.hpp"

namespace cubist::wgsl {
namespace {

abi::Binary compile(const trace::Record& record, const Profile& profile, const Dump& dump) {
  const shader::Shader shader = shader::lower(record, profile, dump);
  Module module(shader, profile, record.signature.flat_grid);
  abi::Binary binary = module.finish(print_statements(shader.kernel(), module));
  if (binary.shape.shared_bytes > profile.target.max_shared_bytes) {
    throw Error(ErrorKind::limit_exceeded,
                binary.name + " needs " + std::to_string(binary.shape.shared_bytes) +
                    " bytes of shared memory, with padding and the values of uniform_load and "
                    "assume_uniform, and the device has " +
                    std::to_string(profile.target.max_shared_bytes));
  }
  if (dump) dump("wgsl", binary.code);
  return binary;
}

}  // namespace

compiler::Compiler compiler_for(const Profile& profile) { return compiler::bind(compile, profile); }

}  // namespace cubist::wgsl
