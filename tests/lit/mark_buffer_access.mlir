// RUN: cubist-opt --mark-buffer-access %s | FileCheck %s

// CHECK: %arg0: !cubist.memory<global> {cubist.access = "none"}
// CHECK-SAME: %arg1: !cubist.memory<global> {cubist.access = "read"}
// CHECK-SAME: %arg2: !cubist.memory<global> {cubist.access = "write"}
// CHECK-SAME: %arg3: !cubist.memory<global> {cubist.access = "read_write"}
// CHECK-SAME: %arg4: !cubist.memory<global> {cubist.access = "read"}
// CHECK-SAME: %arg5: i1)
func.func @each_kind(%measured: !cubist.memory<global>, %in: !cubist.memory<global>, %out: !cubist.memory<global>,
                     %counter: !cubist.memory<global>, %flag: !cubist.memory<global>, %g: i1) {
  %i = cubist.length %measured : <global> -> i32
  %x = cubist.load %in[%i : i32] if %g : <global>, i32
  scf.if %g {
    cubist.store %x, %out[%i : i32] if %g : <global>, i32
  }
  %0 = cubist.atomic add %x, %counter[%i : i32] if %g relaxed device : <global>, i32
  %1 = cubist.atomic load %x, %flag[%i : i32] if %g relaxed device : <global>, i32
  return
}
