#include <algorithm>
#include <array>
#include <numeric>

#include <cubist/lang/plane_matrix.hpp>

#include "support/every_device.hpp"
#include "support/reals.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using enum MatrixUse;
using enum MatrixOrder;
using Matrix = PlaneMatrix<Number>;
using Memory = Slice<Number>;

constexpr Type f32 = type_of<F32>;

Trial planes(const Device& device, int count, bool unchecked = false) {
  return {.grid = {.cubes = 1, .units = count * device.properties().target.plane_size},
          .unchecked = unchecked};
}

/// Runs a kernel over an input and an output that starts as ones, and gives the output.
Reals transform(const Device& device, const Trial& trial, const AnyBuffer& input, Type output_type,
                std::size_t count,
                const std::function<void(const Memory&, const Memory&)>& kernel) {
  const AnyBuffer output = upload_reals(device, output_type, Reals(count, 1));
  run_on(device, trial, {input, output}, 1, [&](const NumberSlices& slices) {
    kernel(slices[0].as<Number>(input.element_type()), slices[1].as<Number>(output_type));
  });
  return read_reals(output);
}

/// Where each of a unit's many elements becomes a gather or a scatter, a test takes fewer cases.
bool compiles_quickly(const Device& device) {
  return device.properties().is_gpu || is_interpreter(device);
}

Memory from(const Memory& memory, const Index& offset) {
  return memory.subslice(offset, memory.size());
}

Reals small_integers(Type type, std::size_t count) {
  return random_reals(type.is_float() ? type_of<I8> : type, count, 7);
}

/// Each of two planes adds a product to a filled matrix. Emulated ones compile slowly, so are
/// small.
void expect_product(const Device& device, Type left_type, Type right_type) {
  SCOPED_TRACE(left_type.name() + " x " + right_type.name());
  const int size = compiles_quickly(device) ? 32 : 16;
  const int depth = left_type.bytes() == 1 ? 2 * size : size;
  const Type sum_type = left_type.is_float() ? f32 : type_of<I32>;
  const auto draw = [](Type type, int count) {
    if (type.is_float()) return small_integers(type, count);
    return random_reals(type, count, type.is_signed_integer() ? 127 : 255);
  };
  const Reals a = draw(left_type, 2 * size * depth);
  const Reals b = draw(right_type, depth * size);
  Reals expected(2UL * size * size, 3);
  for (int at = 0; at < 2 * size * size; ++at) {
    for (int k = 0; k < depth; ++k)
      expected[at] += a[(at / size * depth) + k] * b[(k * size) + (at % size)];
  }

  const auto upload = [&](Type type, const Reals& values) {
    return upload_reals(device, {detail::buffer_element(type.element)}, values);
  };
  const AnyBuffer out = device.zeros(sum_type, expected.size());
  run_on(device, planes(device, 2, true), {upload(left_type, a), upload(right_type, b), out}, 1,
         [&](const NumberSlices& slices) {
           Matrix x(left_type, left, size, depth);
           Matrix y(right_type, right, depth, size);
           Matrix sums(sum_type, accumulator, size, size);
           x.load(from(slices[0].as<Number>(left_type), plane_pos() * size * depth), depth);
           y.load(slices[1].as<Number>(right_type), size);
           sums.fill(3);
           multiply_accumulate(sums, x, y);
           sums.store(from(slices[2].as<Number>(sum_type), plane_pos() * size * size), size);
         });
  EXPECT_EQ(read_reals(out), expected);
}

DEVICE_TEST(PlaneMatrices, MultiplyEveryType) {
  for (const Type type : {type_of<F16>, type_of<BF16>, type_of<I8>})
    expect_product(device, type, type);
  if (!compiles_quickly(device)) return;
  for (const Type type : {type_of<Tf32>, f32, type_of<U8>}) expect_product(device, type, type);
  expect_product(device, type_of<E4M3>, type_of<E5M2>);
}

DEVICE_TEST(PlaneMatrices, MultiplyAtEveryPlaneSize) {
  if (!is_interpreter(device)) GTEST_SKIP() << "one device that chooses its planes is enough";
  for_each_plane_size(device, [](const Device& sized, int /*plane_size*/) {
    for (const Type type : {type_of<F16>, f32, type_of<I8>}) expect_product(sized, type, type);
  });
}

DEVICE_TEST(PlaneMatrices, Tf32ProductsIgnoreLowBits) {
  const AnyBuffer input = upload_reals(device, f32, Reals(256, 1 + 0x1p-10 + 0x1p-11 + 0x1p-12));
  EXPECT_THAT(transform(device, planes(device, 1, true), input, f32, 256,
                        [](const Memory& in, const Memory& out) {
                          PlaneMatrix<Tf32> x(left, 16, 16);
                          PlaneMatrix<Tf32> y(right, 16, 16);
                          PlaneMatrix<F32> sums(accumulator, 16, 16);
                          x.load(in.as<Tf32>(), 16);
                          y.fill(1);
                          multiply_accumulate(sums, x, y);
                          sums.store(out.as<F32>(), 16);
                        }),
              testing::Each(16 + 0x1p-6));
}

struct Shape {
  MatrixUse use;
  int rows;
  int columns;
};
std::array<Shape, 3> shapes_of(int length) {
  return {Shape{left, 16, length}, Shape{right, length, 16}, Shape{accumulator, 16, length}};
}

/// Each use is loaded in one order and stored in the other, and so comes out transposed.
void expect_transposes(const Device& device, Type type, bool through_shared, int length) {
  const std::array shapes = shapes_of(length);
  SCOPED_TRACE(type.name() + (through_shared ? " in shared memory" : " in a buffer"));
  constexpr int stride = 48;
  constexpr int size = 32 * stride;
  const Reals values = random_reals(type, size, 100);
  const Reals found = transform(
      device, planes(device, 1, true), upload_reals(device, type, values), type,
      std::size_t{6} * size, [&](const Memory& in, const Memory& out) {
        const Memory source = through_shared ? shared<Number>(type, size) : in;
        if (through_shared) {
          for (const Index k : range(unit_pos(), size, cube_dim())) source[k] = in[k];
          sync_cube();
        }
        int start = 0;
        for (const Shape& shape : shapes) {
          for (const MatrixOrder order : {row_major, column_major}) {
            Matrix matrix(type, shape.use, shape.rows, shape.columns);
            matrix.load(source, stride, order);
            matrix.store(from(out, start), stride, order == row_major ? column_major : row_major);
            start += size;
          }
        }
      });
  Reals expected(found.size(), 1);
  for (int copy = 0; copy < 6; ++copy) {
    const Shape& shape = shapes[copy / 2];
    const int lines = copy % 2 == 0 ? shape.rows : shape.columns;
    for (int at = 0; at < 16 * length; ++at) {
      const int line = at % lines;
      const int place = at / lines;
      expected[(copy * size) + (place * stride) + line] = values[(line * stride) + place];
    }
  }
  EXPECT_EQ(found, expected);
}

DEVICE_TEST(PlaneMatrices, LoadAndStoreInBothOrders) {
  if (!compiles_quickly(device)) {
    const bool is_native = has_matrix_products(device.properties().target, type_of<F16>);
    return expect_transposes(device, is_native ? type_of<F16> : f32, true, 16);
  }
  for (const Type type : {type_of<F16>, type_of<I8>, f32}) {
    for (const bool through_shared : {true, false})
      expect_transposes(device, type, through_shared, 32);
  }
}

DEVICE_TEST(PlaneMatrices, TakeAnyAlignmentWhenChecked) {
  const Type f16 = type_of<F16>;
  const Reals values = random_reals(f16, 600, 100);
  // Each trip has a start and a stride that the compiler cannot know.
  constexpr std::array starts{8, 3, 8, 0};
  constexpr std::array strides{24, 24, 17, 0};
  const Reals found = transform(device, planes(device, 1), upload_reals(device, f16, values), f16,
                                1024, [&](const Memory& in, const Memory& out) {
                                  const Memory copy = shared<Number>(f16, 600);
                                  for (const Index k : range(unit_pos(), 600, cube_dim()))
                                    copy[k] = in[k];
                                  sync_cube();
                                  for (const Index trip : range(out.size() / 256)) {
                                    Matrix matrix(f16, left, 16, 16);
                                    matrix.load(from(copy, constants<U32>(starts)[trip]),
                                                constants<U32>(strides)[trip]);
                                    matrix.store(from(out, trip * 256), 16);
                                  }
                                });
  Reals expected(1024);
  for (int at = 0; at < 1024; ++at)
    expected[at] = values[starts[at / 256] + (at % 256 / 16 * strides[at / 256]) + (at % 16)];
  EXPECT_EQ(found, expected);
}

DEVICE_TEST(PlaneMatrices, ReadZerosAndDropWritesOutOfRange) {
  if (is_interpreter(device)) GTEST_SKIP() << "check reports an index out of range";
  const Reals values = small_integers(f32, 512);
  const Reals found = transform(device, planes(device, 1), upload_reals(device, f32, values), f32,
                                512, [](const Memory& in, const Memory& out) {
                                  Matrix matrix(f32, accumulator, 16, 16);
                                  matrix.load(in.subslice(0, 100), 16);
                                  matrix.store(out.subslice(0, 255), 16);
                                  matrix.load(from(in, 1 << 28), 1 << 20);
                                  matrix.store(from(out, 496), 1 << 20);
                                });
  Reals expected(512, 1);
  for (int at = 0; at < 255; ++at) expected[at] = at < 100 ? values[at] : 0;
  std::fill(expected.begin() + 496, expected.end(), 0);
  EXPECT_EQ(found, expected);
}

DEVICE_TEST(PlaneMatrices, GiveEachElementWithItsPosition) {
  const int length = compiles_quickly(device) ? 32 : 16;
  const std::array shapes = shapes_of(length);
  const std::array types{type_of<F16>, length == 32 ? type_of<I8> : f32, f32};
  const Reals found =
      transform(device, planes(device, 1), device.zeros(f32, 1), f32, 3UL * 16 * length,
                [&](const Memory& /*in*/, const Memory& out) {
                  for (int which = 0; which < 3; ++which) {
                    const auto [use, rows, columns] = shapes[which];
                    Matrix matrix(types[which], use, rows, columns);
                    matrix.for_each([&](Number& x, const Index& row, const Index& /*column*/) {
                      x = cast(x.type(), row * 2);
                    });
                    for (int k = 0; k < matrix.size(); ++k)
                      matrix[k] += cast(types[which], matrix.column(k));
                    cast(f32, matrix).store(View(from(out, which * 16 * length), {rows, columns}));
                  }
                });
  Reals expected;
  for (const Shape& shape : shapes) {
    for (int row = 0; row < shape.rows; ++row) {
      for (int column = 0; column < shape.columns; ++column) expected.push_back((2 * row) + column);
    }
  }
  EXPECT_EQ(found, expected);
}

DEVICE_TEST(PlaneMatrices, CastToOtherTypesAndUses) {
  const int size = compiles_quickly(device) ? 32 : 16;
  std::vector<std::pair<Type, MatrixUse>> steps{{type_of<F16>, left}, {type_of<I32>, accumulator}};
  if (size == 32) steps.insert(steps.begin() + 1, {{type_of<I8>, left}, {type_of<F16>, right}});
  const Reals values = small_integers(f32, 2UL * size * size);
  const auto kernel = [&](const Memory& in, const Memory& out) {
    std::vector<Matrix> chain{Matrix(f32, accumulator, size, size)};
    chain.reserve(steps.size() + 1);
    chain[0].load(from(in, plane_pos() * size * size), size);
    for (const auto& [type, use] : steps) chain.push_back(cast(type, chain.back(), use));
    cast(f32, chain.back()).store(from(out, plane_pos() * size * size), size);
  };
  EXPECT_EQ(transform(device, planes(device, 2, true), upload_reals(device, f32, values), f32,
                      values.size(), kernel),
            values);
}

DEVICE_TEST(PlaneMatrices, CombineRows) {
  const Reals values = random_reals(type_of<I16>, 1024, 1000);
  const Reals found = transform(device, planes(device, 1, true), upload_reals(device, f32, values),
                                f32, 1024, [](const Memory& in, const Memory& out) {
                                  PlaneMatrix<F32> matrix(accumulator, 32, 32);
                                  matrix.load(in.as<F32>(), 32);
                                  const std::vector<F32> maxima = row_max(matrix);
                                  const std::vector<F32> sums = row_sum(matrix);
                                  for (int k = 0; k < matrix.size(); ++k)
                                    matrix[k] =
                                        maxima[matrix.held_row(k)] - (2 * sums[matrix.held_row(k)]);
                                  matrix.store(out.as<F32>(), 32);
                                });
  Reals expected;
  for (auto row = values.begin(); row != values.end(); row += 32) {
    expected.insert(expected.end(), 32,
                    *std::max_element(row, row + 32) - (2 * std::accumulate(row, row + 32, 0.0)));
  }
  EXPECT_EQ(found, expected);
}

DEVICE_TEST(PlaneMatrices, AreAssignedInABranchOfOnePlane) {
  Ints expected(512, 5);
  std::fill(expected.begin() + 256, expected.end(), 9);
  expect_outputs(device, planes(device, 2), expected, [](Input /*in*/, Output out) {
    PlaneMatrix<I32> matrix(accumulator, 16, 16);
    matrix.fill(5);
    if_ (plane_pos() == 1) {
      PlaneMatrix<I32> other(accumulator, 16, 16);
      other.fill(9);
      matrix = other;
    }
    matrix.store(out.subslice(plane_pos() * 256, 256), 16);
  });
}

void expect_rejected(const Device& device, const Phrases& phrases, const IntKernel& kernel,
                     Location where = Location::current()) {
  expect_error_at_line(
      ErrorKind::invalid_kernel, phrases, [&] { run(device, planes(device, 1), 256, kernel); },
      where);
}

DEVICE_TEST(PlaneMatrices, RefuseWrongShapesAndTypes) {
  expect_rejected(device, {"multiples of 16", "16 x 24"}, [](Input, Output) {
    blame_next_line();
    const PlaneMatrix<F16> matrix(left, 16, 24);
  });
  expect_rejected(device, {"rows of a right PlaneMatrix<I8>", "32"}, [](Input, Output) {
    blame_next_line();
    const PlaneMatrix<I8> matrix(right, 16, 32);
  });
  expect_rejected(device, {"not F64"}, [](Input, Output) {
    blame_next_line();
    const PlaneMatrix<F64> matrix(accumulator, 16, 16);
  });
  expect_rejected(device, {"<F16> of 16 x 32", "<F16> of 16 x 16", "M x K"}, [](Input, Output) {
    PlaneMatrix<F32> sums(accumulator, 16, 16);
    const PlaneMatrix<F16> x(left, 16, 32);
    blame_next_line();
    multiply_accumulate(sums, x, PlaneMatrix<F16>(right, 16, 16));
  });
  expect_rejected(device, {"<BF16>", "only 8-bit floats mix"}, [](Input, Output) {
    PlaneMatrix<F32> sums(accumulator, 16, 16);
    const PlaneMatrix<F16> x(left, 16, 16);
    blame_next_line();
    multiply_accumulate(sums, x, PlaneMatrix<BF16>(right, 16, 16));
  });
  expect_rejected(device, {"a slice of I32"}, [](Input in, Output) {
    Matrix matrix(f32, left, 16, 16);
    blame_next_line();
    matrix.load(in.as<Number>(type_of<I32>), 16);
  });
  expect_rejected(device, {"no element 999"}, [](Input, Output) {
    const PlaneMatrix<F32> matrix(left, 16, 16);
    blame_next_line();
    std::ignore = matrix.row(999);
  });
  expect_rejected(device, {"only an accumulator's rows"}, [](Input, Output) {
    blame_next_line();
    row_max(PlaneMatrix<F32>(left, 16, 16));
  });
}

DEVICE_TEST(PlaneMatrices, RefusePartOfAPlane) {
  expect_rejected(device, {"PlaneMatrix", "every unit of the plane"}, [](Input, Output out) {
    const PlaneMatrix<I32> matrix(accumulator, 16, 16);
    cite_next_line();
    if_ (unit_pos() > 0) {
      blame_next_line();
      matrix.store(out, 16);
    }
  });
  expect_error_at_line(ErrorKind::invalid_kernel, {"PlaneMatrix", "units in the cube, not 3"}, [&] {
    run(device, {.grid = {.cubes = 1, .units = 3}}, 256, [](Input, Output out) {
      blame_next_line();
      PlaneMatrix<I32>(accumulator, 16, 16).store(out, 16);
    });
  });
}

}  // namespace
}  // namespace cubist::test
