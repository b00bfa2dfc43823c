// Random programs of branches, loops and jumps, run as plain C++ and as kernels.
//
// CUBIST_FUZZ_PROGRAMS sets how many of each kind are tried, and CUBIST_FUZZ_SEED the first.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

enum class Kind : std::uint8_t {
  update,
  update_by_logic,
  barrier,
  branch,
  counted_loop,
  while_loop,
  endless_loop,
  unrolled_loop,
  helper,
  native_loop,  ///< A jump out of one of these two breaks the rules.
  bare_helper,
  set_host,  ///< So does this, under device control.
  use_host,
  break_out,
  continue_loop,
  return_early,
};
constexpr std::array kind_names{
    "update", "logic",      "barrier", "if",       "range",    "while", "forever",  "unroll",
    "call",   "native for", "helper",  "set host", "use host", "break", "continue", "return"};

/// The first three differ between units. The last is the same in all, until a program changes that.
constexpr int variable_count = 4;

struct Statement {
  Kind kind;
  int a;  ///< These two name variables.
  int b;
  int number;
  std::vector<Statement> body{};
  std::vector<Statement> otherwise{};
};
using Program = std::vector<Statement>;

enum class Flavour : std::uint8_t { plain, barriers, illegal_jumps, host_mutation };

/// Where a block stands.
struct Context {
  int depth = 0;
  bool may_leave_loop = false;
  bool may_return = true;
  bool is_arm = false;
  bool cube_is_together = false;  ///< Kept only in programs with barriers.
};

class Generator {
 public:
  Generator(unsigned seed, Flavour flavour) : random_(seed), flavour_(flavour) {}

  Program program() { return block({.cube_is_together = flavour_ == Flavour::barriers}); }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }
  Kind one_from(Kind first, int count) {
    return static_cast<Kind>(static_cast<int>(first) + below(count));
  }

  Program block(Context context) {
    Program program;
    for (int count = (context.depth == 0 ? 3 : 0) + below(3) + below(2); count > 0; --count) {
      program.push_back(statement(context));
    }
    const int jumps = (context.may_leave_loop ? 2 : 0) + (context.may_return ? 1 : 0);
    if (jumps > 0 && below(context.is_arm ? 3 : 12) == 0) {
      program.push_back(
          {context.may_leave_loop ? one_from(Kind::break_out, jumps) : Kind::return_early, 0, 0,
           0});
    }
    return program;
  }

  Statement statement(Context context) {
    constexpr int uniform = variable_count - 1;
    const int choices = flavour_ == Flavour::barriers ? uniform : variable_count;
    Statement made{Kind::update, below(choices), below(choices), below(97)};
    if (context.cube_is_together) {
      if (below(5) == 0) return {Kind::barrier, 0, 0, 0};
      if (below(2) == 0) {
        made.a = made.b = uniform;
      } else {
        context = {.depth = context.depth, .may_return = false};  // no unit may jump out alone
      }
    }
    const bool may_nest = context.depth++ < 4;
    const int roll = below(12);
    context.is_arm = roll < 3;
    if (may_nest && roll < 3) {
      made.kind = Kind::branch;
      made.body = block(context);
      if (below(2) == 0) made.otherwise = block(context);
    } else if (may_nest && roll < 6) {
      made.kind = flavour_ == Flavour::illegal_jumps && below(3) == 0
                      ? one_from(Kind::native_loop, 2)
                      : one_from(Kind::counted_loop, 5);
      context.may_leave_loop = made.kind != Kind::helper && made.kind != Kind::bare_helper;
      context.may_return = context.may_return || !context.may_leave_loop;
      made.body = block(context);
    } else if (roll == 6) {
      made.kind = Kind::update_by_logic;
    } else if (roll == 7 && flavour_ == Flavour::host_mutation) {
      made.kind = one_from(Kind::set_host, 2);
    }
    return made;
  }

  std::mt19937 random_;
  Flavour flavour_;
};

bool obeys_the_rules(Flavour flavour) { return flavour <= Flavour::barriers; }

std::string spell(const Program& program, const std::string& indent = "") {
  std::string text;
  for (const Statement& s : program) {
    text += indent + kind_names[static_cast<int>(s.kind)] + " v" + std::to_string(s.a) + " v" +
            std::to_string(s.b) + " " + std::to_string(s.number) + "\n" +
            spell(s.body, indent + "  ");
    if (!s.otherwise.empty()) text += indent + "else\n" + spell(s.otherwise, indent + "  ");
  }
  return text;
}

struct Plain {
  using Value = int;
  using Truth = bool;
  static Ints counted(int start, int end, int step) {
    Ints counters;
    for (int k = start; step != 0 && (step > 0 ? k < end : k > end); k += step)
      counters.push_back(k);
    return counters;
  }
  /// The loops that use this end within eight trips.
  static Ints endless() { return Ints(8); }
  static void barrier() {}
  static Ints unrolled(int count) { return counted(0, count, 1); }
  static auto helper(const auto& body) { return body(); }
};

struct Traced {
  using Value = I32;
  using Truth = Bool;
  static auto counted(const I32& start, const I32& end, const I32& step) {
    return range(start, end, step);
  }
  static auto endless() { return forever(); }
  static void barrier() { sync_cube(); }
  static auto unrolled(int count) { return unroll(count); }
  static auto helper(const auto& body) { return call(body); }
};

/// Runs a program with native jumps. `if_` on a host `bool` is a plain `if`.
template <class Mode>
struct Machine {
  using Value = typename Mode::Value;
  using Truth = typename Mode::Truth;

  std::array<Value, variable_count> v;
  int host = 0;

  /// Gives the jump that left the block, or `update` for none.
  Kind run(const Program& program) {
    for (const Statement& s : program) {
      if (const Kind jump = step(s); jump != Kind::update) return jump;
    }
    return Kind::update;
  }

  Truth condition(const Statement& s) {
    switch (s.number % 4) {
      case 0: return v[s.a] % 2 == 0;
      case 1: return v[s.a] > s.number / 2 && (v[s.b] % 2 == 0 || v[s.b] > 70);
      case 2: return v[s.a] < 30 || (++v[s.b] % 3 == 0 && v[s.a] != v[s.b]);
      default: return !(v[s.a] < v[s.b]);
    }
  }

  Kind step(const Statement& s) {
    switch (s.kind) {
      case Kind::update: v[s.a] = ((v[s.a] * 3) + v[s.b] + s.number) % 101; break;
      case Kind::update_by_logic: condition(s); break;
      case Kind::barrier: Mode::barrier(); break;
      case Kind::branch: {
        Kind jump = Kind::update;
        if_ (condition(s)) {
          jump = run(s.body);
        } else {
          jump = run(s.otherwise);
        }
        return jump;
      }
      case Kind::helper: {
        const Value result = Mode::helper([&]() -> Value {
          if_ (v[s.a] % 7 == 0) return s.number;
          Mode::helper([&] { run(s.body); });
          return v[s.b];
        });
        v[s.a] = result;
        break;
      }
      case Kind::bare_helper: run(s.body); break;
      case Kind::set_host: host = s.a != 0 ? s.number : host + 1; break;
      case Kind::use_host: v[s.a] = (v[s.a] + host) % 101; break;
      case Kind::break_out:
      case Kind::continue_loop:
      case Kind::return_early: return s.kind;
      default: return loop(s);
    }
    return Kind::update;
  }

  Kind loop(const Statement& s) {
    Kind jump = Kind::update;
    const auto leaves = [&] {
      jump = run(s.body);
      return jump == Kind::break_out || jump == Kind::return_early;
    };
    if (s.kind == Kind::counted_loop) {
      const Value step = s.number % 3 == 0 ? Value((v[s.b] % 5) - 2) : Value(s.number % 3);
      for (const Value k : Mode::counted(v[s.b] % 3, (v[s.a] % 7) - 2, step)) {
        if (s.number % 2 == 0) v[s.b] += k * k;
        if (leaves()) break;
      }
    } else if (s.kind == Kind::unrolled_loop) {
      for ([[maybe_unused]] const int k : Mode::unrolled(s.number % 3)) {
        if (leaves()) break;
      }
    } else if (s.kind == Kind::native_loop) {
      for (int k = 0; k < 2 && !leaves(); ++k) {
      }
    } else if (Value left = v[s.a] % 4; s.kind == Kind::endless_loop) {
      for ([[maybe_unused]] const auto trip : Mode::endless()) {
        if_ (left-- < 0) break;
        if (leaves()) break;
      }
    } else if constexpr (std::is_same_v<Mode, Plain>) {
      while (left-- > 0 && v[s.b] != s.number) {
        if (leaves()) break;
      }
    } else {
      while_ (left-- > 0 && v[s.b] != s.number) {
        if (leaves()) break;
      }
    }
    return jump == Kind::return_early ? jump : Kind::update;
  }
};

unsigned setting(const char* variable, unsigned otherwise) {
  const char* given = std::getenv(variable);
  return given != nullptr ? std::stoul(given) : otherwise;
}

/// Whether the program was accepted; if so, it must be right.
bool try_program(const Device& device, unsigned seed, Flavour flavour) {
  constexpr int units = 45;
  const Program program = Generator(seed, flavour).program();
  SCOPED_TRACE("CUBIST_FUZZ_SEED=" + std::to_string(seed) + "\n" + spell(program));
  std::mt19937 random(seed);
  Ints in;
  Ints expected;
  for (int unit = 0; unit < units; ++unit) {
    Machine<Plain> plain{};
    for (int& value : plain.v) value = static_cast<int>(random() % 101);
    plain.v.back() = static_cast<int>(seed % 101);
    in.insert(in.end(), plain.v.begin(), plain.v.end());
    if (plain.run(program) == Kind::return_early && seed % 2 == 1) plain.v.fill(unwritten);
    expected.insert(expected.end(), plain.v.begin(), plain.v.end());
  }

  const auto kernel = [&](Input in, Output out) {
    const Index first = unit_pos() * variable_count;
    Machine<Traced> traced{{in[first], in[first + 1], in[first + 2], in[3]}};
    // A program's return leaves a helper; or, for odd seeds, the kernel with nothing stored.
    if (seed % 2 == 0) {
      call([&] { traced.run(program); });
    } else if (traced.run(program) == Kind::return_early) {
      return;
    }
    for (int k = 0; k < variable_count; ++k) out[first + k] = traced.v[k];
  };
  try {
    expect_outputs(device, {.in = in, .grid = {.units = units}}, expected, kernel);
    return true;
  } catch (const Error& error) {
    EXPECT_FALSE(obeys_the_rules(flavour)) << error.what();
    EXPECT_EQ(error.kind(), ErrorKind::invalid_kernel) << error.what();
    EXPECT_THAT(error.what(), testing::StartsWith("control_flow_fuzz.cpp:"));
    return false;
  }
}

void fuzz(const Device& device, Flavour flavour, unsigned usual_count) {
  const unsigned first = setting("CUBIST_FUZZ_SEED", 0);
  const unsigned count = setting("CUBIST_FUZZ_PROGRAMS", usual_count);
  unsigned accepted = 0;
  for (unsigned seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    accepted += try_program(device, seed, flavour) ? 1 : 0;
  }
  if (obeys_the_rules(flavour) || count < usual_count) return;
  EXPECT_GT(accepted, 0) << "every program was refused, so nothing was compared";
  EXPECT_LT(accepted, count) << "no program broke a rule";
}

DEVICE_TEST(ControlFlowFuzz, AgreesWithPlainCpp) { fuzz(device, Flavour::plain, 200); }

DEVICE_TEST(ControlFlowFuzz, BarriersThatAllUnitsReachAreAccepted) {
  fuzz(device, Flavour::barriers, 100);
}

DEVICE_TEST(ControlFlowFuzz, IllegalJumpsAreRightOrAnError) {
  fuzz(device, Flavour::illegal_jumps, 50);
}

DEVICE_TEST(ControlFlowFuzz, HostMutationIsRightOrAnError) {
  fuzz(device, Flavour::host_mutation, 50);
}

}  // namespace
}  // namespace cubist::test
