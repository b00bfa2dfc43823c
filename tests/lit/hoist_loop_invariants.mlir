// RUN: cubist-opt --hoist-loop-invariants %s | FileCheck %s

// Arithmetic leaves both loops. What varies, may trap, reads memory or involves the plane stays.
// CHECK-LABEL: @nested
// CHECK-NEXT: arith.muli
// CHECK-NEXT: scf.while
// CHECK: scf.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: arith.divui
// CHECK-NEXT: cubist.load
// CHECK-NEXT: cubist.reduce
func.func @nested(%m: !cubist.memory<global>, %a: i32, %b: i32, %g: i1) {
  scf.while : () -> () {
    scf.condition(%g)
  } do {
    scf.for %i = %a to %b step %b : i32 {
      %product = arith.muli %a, %b : i32
      %index = arith.addi %product, %i : i32
      %quotient = arith.divui %a, %b : i32
      %loaded = cubist.load %m[%a : i32] if %g : <global>, i32
      %sum = cubist.reduce add %a : i32
    }
    scf.yield
  }
  return
}
