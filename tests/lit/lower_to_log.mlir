// RUN: cubist-opt --lower-prints-to-log %s | FileCheck %s --check-prefixes=CHECK,SILENT
// RUN: cubist-opt --lower-to-log --promote-locals --simplify %s | FileCheck %s --check-prefix=REPORT

// The log comes after the buffers, and the first site's number after the scalars. An entry is the
// site, then a word for each lane, or two for one of 64 bits.
// CHECK-LABEL: func.func @prints(
// CHECK-SAME: %{{[^:]*}}: !cubist.memory<global>, %[[LOG:[^:]*]]: !cubist.memory<global>,
// CHECK-SAME: %[[WIDE:[^:]*]]: f64, %{{[^:]*}}: vector<2xi8>, %[[FIRST:[^:]*]]: i32)
// CHECK: %[[SITE:.*]] = arith.addi %[[FIRST]], %c0_i32
// CHECK: %[[BITS:.*]] = arith.bitcast %[[WIDE]]
// CHECK: %[[LOW:.*]] = arith.trunci %[[BITS]]
// CHECK: %[[SHIFTED:.*]] = arith.shrui %[[BITS]], %c32_i64
// CHECK: %[[HIGH:.*]] = arith.trunci %[[SHIFTED]]
// CHECK: %[[USED:.*]] = cubist.atomic load %c0_i32, %[[LOG]][%c0_i32 : i32]
// CHECK: %[[ROOM:.*]] = arith.cmpi ult, %[[USED]]
// CHECK: cubist.atomic add %c5_i32, %[[LOG]][%c0_i32 : i32] if %[[ROOM]]
// CHECK: scf.if
// CHECK: cubist.store %[[SITE]], %[[LOG]]
// CHECK: cubist.store %[[LOW]], %[[LOG]]
// CHECK: cubist.store %[[HIGH]], %[[LOG]]
// CHECK-COUNT-2: cubist.store {{.*}}, i32
// CHECK-NEXT: else
// CHECK-NEXT: %[[LOST:.*]] = cubist.atomic add %c1_i32, %[[LOG]][%c1_i32 : i32]
// CHECK-NEXT: %[[CARRY:.*]] = arith.cmpi eq, %[[LOST]], %c-1_i32
// CHECK-NEXT: cubist.atomic add %c1_i32, %[[LOG]][%c2_i32 : i32] if %[[CARRY]]
// CHECK: arith.addi %[[FIRST]], %c1_i32
// CHECK-NOT: cubist.print
func.func @prints(%out: !cubist.memory<global>, %wide: f64, %bytes: vector<2xi8>) {
  cubist.print "{} {}" ["F64", "I8"], %wide, %bytes : f64, vector<2xi8>
  cubist.print "done" []
  return
}

// Only a report needs the log. Its one atomic stands at the end, however many checks there are.
// SILENT-LABEL: func.func @accesses(
// SILENT-SAME: %{{[^:]*}}: !cubist.memory<global>, %{{[^:]*}}: i32, %{{[^:]*}}: i32) {
// SILENT-NOT: cubist.atomic
// REPORT-LABEL: func.func @accesses(
// REPORT-SAME: %[[DATA:[^:]*]]: !cubist.memory<global>, %[[LOG:[^:]*]]: !cubist.memory<global>,
// REPORT-NOT: scf.if
// REPORT: cubist.store %{{.*}}, %[[DATA]]
// REPORT: scf.if
// REPORT-NEXT: arith.addi
// REPORT-NEXT: %[[EARLIER:.*]] = cubist.atomic exchange %c1_i32, %[[LOG]][%c3_i32 : i32]
// REPORT-NEXT: arith.cmpi eq, %[[EARLIER]], %c0_i32
// REPORT-COUNT-5: cubist.store %{{.*}}, %[[LOG]]
// REPORT-NOT: cubist.atomic
func.func @accesses(%data: !cubist.memory<global>, %from: i32, %to: i32) {
  %length = cubist.length %data : <global> -> i32
  %can_read = cubist.in_bounds %from, %length : i32, i32
  %value = cubist.load %data[%from : i32] if %can_read : <global>, f32
  %can_write = cubist.in_bounds %to, %length : i32, i32
  cubist.store %value, %data[%to : i32] if %can_write : <global>, f32
  return
}

// A check that is proved leaves no code.
// REPORT-LABEL: func.func @proved(
// REPORT-NEXT: return
func.func @proved() {
  %index = arith.constant 3 : i32
  %length = arith.constant 4 : i32
  %inside = cubist.in_bounds %index, %length : i32, i32
  return
}

// REPORT-LABEL: func.func @has_no_site() {
// REPORT-NEXT: return
func.func @has_no_site() {
  return
}
