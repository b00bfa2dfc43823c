// Mistakes that must not compile. Each `#ifdef` is a test, and the comment after it is a regular
// expression for the compiler's message. With none of them defined, the file must compile.

#include <cubist/cubist.hpp>

using namespace cubist;

void kernel(Slice<const F32> in, Slice<F32> out, U32 n, Comptime<bool> flag) {
  [[maybe_unused]] const bool host = flag;
  Index i = absolute_pos();
  if_ (i < n && host) out[i] = in[i];
#ifdef NATIVE_IF  // cannot steer a native if.*use if_
  if (i < n) return;
#endif
#ifdef NATIVE_WHILE  // cannot steer a native if, while.*while_
  while (i < n) ++i;
#endif
#ifdef NATIVE_FOR  // cannot steer a native if, while, for.*range
  for (U32 k = 0; k < n; ++k) out[k] = 1;
#endif
#ifdef NATIVE_CONDITIONAL  // cannot steer a native.*select
  out[i] = i < n ? in[i] : in[0];
#endif
#ifdef NATIVE_SWITCH  // (host_value_use|local_or)_switch_
  switch (n) {}
#endif
#ifdef OPTIONAL_AS_CONDITION  // write if_ .x.has_value
  if_ (Optional<F32>(in[i])) return;
#endif
#ifdef PRINT_POINTER  // print takes device values, structs of them, host numbers and host strings
  print("{}", &host);
#endif
#ifdef HOST_AND_DEVICE  // write Bool.host. &&
  if_ (host && i < n) return;
#endif
#ifdef HOST_OR_DEVICE  // write Bool.host. [|][|]
  if_ (host || i < n) return;
#endif
#ifdef ADDRESS_OF_ELEMENT  // host pointer: use subslice
  std::ignore = &out[i];
#endif
#ifdef BRANCH_ON_VECTOR  // use select.*any or all
  if_ (Vec<F32, 4>() < 1) return;
#endif
#ifdef BRANCH_ON_NUMBER  // need a Bool: compare
  if_ (n) return;
#endif
#ifdef STORE_THROUGH_CONST  // (no viable overloaded '='|discards qualifiers)
  in[i] = 1;
#endif
#ifdef MIXED_TYPES  // do not mix: convert one of them
  out[i] = in[i] + n;
#endif
#ifdef INDEX_AND_SIGNED  // do not mix: convert one of them
  i = i + I32(1);
#endif
#ifdef MIXED_WIDTHS  // do not mix: convert one of them
  std::ignore = Vec<F32, 4>() + Vec<F32, 2>();
#endif
#ifdef FRACTION_AND_INTEGER  // a fraction cannot meet an integer type: cast
  i = i * 0.5;
#endif
#ifdef DEVICE_INTO_HOST  // not_an_int_declare_an_Index
  [[maybe_unused]] const int position = absolute_pos();
#endif
#ifdef DEVICE_INDEX_INTO_HOST_ARRAY  // not_an_int_declare_an_Index_and_subscript_slices
  const std::array<F32, 2> pair{in[0], in[1]};
  out[i] = pair[i];
#endif
#ifdef INDEX_INTO_SIGNED  // declare an Index, or write I32
  [[maybe_unused]] const I32 position = absolute_pos();
#endif
#ifdef ASSIGNED_FROM_ANOTHER_TYPE  // cannot be assigned: convert it
  out[i] = i;
#endif
#ifdef INDEX_COMPARED_WITH_SIGNED  // do not mix: convert one of them
  if_ (i >= I32(1)) return;
#endif
#ifdef FLOAT_WITHOUT_A_TYPE  // no matching (constructor|function)
  Float sum;
#endif
#ifdef LIMIT_WITHOUT_A_TYPE  // the launch chooses this type, so pass it
  std::numeric_limits<Float>::max();
#endif
#ifdef ODD_WIDTH  // the width of a Vec is 1, 2, 3, 4
  Vec<F32, 5> five;
#endif
#ifdef SLICE_OF_HOST_TYPE  // as in Slice<F32>, not Slice<float>
  static_assert(sizeof(Slice<float>) > 0);
#endif
#ifdef DEVICE_ARRAY_LENGTH  // must be known while recording.*Comptime
  shared<F32>(n);
#endif
#ifdef CALL_GIVES_HOST_VALUE  // call can return only device values
  call([] { return 1; });
#endif
#ifdef CALL_GIVES_REFERENCE  // must return by value
  call([&]() -> F32& { return out[i]; });
#endif
}

struct Particle {
  F32 mass;
  I32 cell;
};

template <class Host>
void move_particles(const Device& device) {
  launch<[](Slice<Particle>) {}>(device, {}, device.zeros<Host>(1));
}

struct HostParticle {
#ifdef MEMBER_IN_ANOTHER_PLACE  // this_member_has_another_place.*cell
  int cell;
  float mass;
#else
  float mass;
#ifdef MEMBER_OF_ANOTHER_TYPE  // this_host_member_does_not_match.*cell
  long cell;
#else
  int cell;
#endif
#endif
#ifdef MEMBER_THAT_THE_KERNEL_LACKS  // this_member_is_missing.*charge
  float charge;
#endif
};

void launches(const Device& device, const Buffer<float>& floats) {
  launch<kernel>(device, {}, floats, floats, 4, true);
  move_particles<HostParticle>(device);
#ifdef WRONG_BUFFER_TYPE  // no match.* for call to
  launch<kernel>(device, {}, device.zeros<int>(1), floats, 4, true);
#endif
#ifdef MISSING_ARGUMENT  // no match.* for call to
  launch<kernel>(device, {}, floats, floats, 4);
#endif
#ifdef HOST_PARAMETER  // for an int, write I32 or Comptime<int>
  launch<[](int) {}>(device, {}, 1);
#endif
#ifdef KERNEL_GIVES_A_VALUE  // a kernel returns nothing
  launch<[] { return F32(1); }>(device, {});
#endif
#ifdef COMPTIME_POINTER  // owns its contents, not a pointer or a view
  Comptime<const char*> text;
#endif
#ifdef NAMED_TUNING_KEY  // deleted.*TuningKey
  const TuningKey key{floats.size()};
  Tuner<int>("dangling").run(device, key, [] { return Tuning<int>{}; }, [](int) {});
#endif
#ifdef CONST_MEMBER  // members of a parameter cannot be const
  struct Constant {
    const F32 value;
  };
  launch<[](Constant) {}>(device, {}, {1});
#endif
}
