// RUN: cubist-opt --expand-repacks --simplify %s | FileCheck %s

// CHECK-LABEL: @lane_0_is_the_low_half
// CHECK: %[[LOW:.*]] = arith.trunci %arg0 : i32 to i16
// CHECK: %[[SHIFTED:.*]] = arith.shrui %arg0, %c16_i32
// CHECK: %[[HIGH:.*]] = arith.trunci %[[SHIFTED]] : i32 to i16
// CHECK: cubist.insert %[[LOW]], %{{.*}}[%c0_i32 : i32]
// CHECK: cubist.insert %[[HIGH]], %{{.*}}[%c1_i32 : i32]
func.func @lane_0_is_the_low_half(%word: i32) -> vector<2xi16> {
  %halves = cubist.repack %word : i32 to vector<2xi16>
  return %halves : vector<2xi16>
}

// CHECK-LABEL: @constant
// CHECK: arith.constant 67305985 : i32
func.func @constant() -> i32 {
  %bytes = arith.constant dense<[1, 2, 3, 4]> : vector<4xi8>
  %word = cubist.repack %bytes : vector<4xi8> to i32
  return %word : i32
}
