// An operation that does not describe itself gets the safe answer from every analysis.

// RUN: cubist-opt --allow-unregistered-dialect --mark-buffer-access --mark-uniform --place-arrays --split-input-file %s | FileCheck %s
// RUN: cubist-opt --allow-unregistered-dialect --verify-barriers --split-input-file --verify-diagnostics %s

// CHECK-LABEL: @reads_writes_and_diverges
// CHECK-SAME: cubist.access = "read_write"
// CHECK: "other.op"(%arg0) : (
func.func @reads_writes_and_diverges(%buffer: !cubist.memory<global>) {
  %0 = "other.op"(%buffer) : (!cubist.memory<global>) -> i32
  return
}

// -----

// CHECK-LABEL: @outlasts_barriers
// CHECK-DAG: cubist.shared 64 align 16 at 0
// CHECK-DAG: cubist.shared 64 align 16 at 64
func.func @outlasts_barriers(%i: i32, %g: i1) {
  %first = cubist.shared 64 align 16 : <shared>
  %second = cubist.shared 64 align 16 : <shared>
  "other.op"(%first) : (!cubist.memory<shared>) -> ()
  cubist.barrier cube
  cubist.store %i, %second[%i : i32] if %g : <shared>, i32
  return
}

// -----

func.func @needs_the_whole_cube(%n: i32) {
  %unit = cubist.position unit : i32
  %some = arith.cmpi ult, %unit, %n : i32
  // expected-note @+1 {{because this branch depends on}}
  scf.if %some {
    // expected-error @+1 {{this operation is not reached by every unit of the cube}}
    "other.op"() : () -> ()
  }
  return
}
