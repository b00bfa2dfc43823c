// RUN: cubist-opt --simplify %s | FileCheck %s

// CHECK-LABEL: @booleans
// CHECK-SAME: (%[[B:.*]]: i1, %[[C:.*]]: i1)
// CHECK-DAG: %[[T:.*]] = arith.constant true
// CHECK-DAG: %[[F:.*]] = arith.constant false
// CHECK-DAG: %[[AND:.*]] = arith.andi %[[B]], %[[C]]
// CHECK-DAG: %[[OR:.*]] = arith.ori %[[B]], %[[C]]
// CHECK: return %[[B]], %[[F]], %[[T]], %[[B]], %[[B]], %[[F]], %[[AND]], %[[OR]] :
func.func @booleans(%b: i1, %c: i1) -> (i1, i1, i1, i1, i1, i1, i1, i1) {
  %true = arith.constant true
  %false = arith.constant false
  %0 = arith.andi %b, %true : i1
  %1 = arith.andi %b, %false : i1
  %2 = arith.ori %b, %true : i1
  %3 = arith.ori %b, %false : i1
  %not = arith.xori %b, %true : i1
  %4 = arith.xori %not, %true : i1
  %5 = arith.xori %b, %b : i1
  %6 = arith.select %b, %c, %false : i1
  %7 = arith.select %b, %true, %c : i1
  return %0, %1, %2, %3, %4, %5, %6, %7 : i1, i1, i1, i1, i1, i1, i1, i1
}

// CHECK-LABEL: @vector_identities
// CHECK-SAME: (%[[V:.*]]: vector<4xi32>, %[[W:.*]]: vector<4xi32>, %[[M:.*]]: vector<4xi1>)
// CHECK: %[[ZERO:.*]] = arith.constant dense<0> : vector<4xi32>
// CHECK: return %[[ZERO]], %[[ZERO]], %[[V]], %[[W]], %[[M]] :
func.func @vector_identities(%v: vector<4xi32>, %w: vector<4xi32>, %m: vector<4xi1>)
    -> (vector<4xi32>, vector<4xi32>, vector<4xi32>, vector<4xi32>, vector<4xi1>) {
  %true = arith.constant true
  %all = arith.constant dense<true> : vector<4xi1>
  %0 = arith.subi %v, %v : vector<4xi32>
  %1 = arith.xori %v, %v : vector<4xi32>
  %2 = arith.select %true, %v, %w : vector<4xi32>
  %3 = arith.select %m, %w, %w : vector<4xi1>, vector<4xi32>
  %4 = arith.andi %m, %all : vector<4xi1>
  return %0, %1, %2, %3, %4 : vector<4xi32>, vector<4xi32>, vector<4xi32>, vector<4xi32>, vector<4xi1>
}

// CHECK-LABEL: @lane_by_lane
// CHECK-DAG: arith.constant dense<[1, 20]> : vector<2xi32>
// CHECK-DAG: arith.constant dense<[2.000000e+00, -4.000000e+00]> : vector<2xf32>
// CHECK-DAG: arith.constant dense<8.750000e+00> : vector<2xf32>
// CHECK-NOT: math.
// CHECK-NOT: arith.select
func.func @lane_by_lane() -> (vector<2xi32>, vector<2xf32>, vector<2xf32>) {
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %a = arith.constant dense<[1, 2]> : vector<2xi32>
  %b = arith.constant dense<[10, 20]> : vector<2xi32>
  %x = arith.constant dense<[2.5, -3.5]> : vector<2xf32>
  %0 = arith.select %mask, %a, %b : vector<2xi1>, vector<2xi32>
  %1 = math.roundeven %x : vector<2xf32>
  %2 = math.fma %x, %x, %x : vector<2xf32>
  return %0, %1, %2 : vector<2xi32>, vector<2xf32>, vector<2xf32>
}

// CHECK-LABEL: @casts_of_constants
// CHECK-DAG: arith.constant 1.000000e-01 : f32
// CHECK-DAG: arith.constant 0xFF800000 : f32
// CHECK-DAG: arith.constant 0x4B800000 : f32
// CHECK-DAG: arith.constant 67305985 : i32
// CHECK-NEXT: return
func.func @casts_of_constants() -> (f32, f32, f32, i32) {
  %tenth = arith.constant 0.1 : f64
  %bits = arith.constant 0xFF800000 : i32
  %tie = arith.constant 16777217 : i32
  %bytes = arith.constant dense<[1, 2, 3, 4]> : vector<4xi8>
  %0 = arith.truncf %tenth : f64 to f32
  %1 = arith.bitcast %bits : i32 to f32
  %2 = arith.sitofp %tie : i32 to f32
  %3 = cubist.repack %bytes : vector<4xi8> to i32
  return %0, %1, %2, %3 : f32, f32, f32, i32
}

// CHECK-LABEL: @casts_there_and_back
// CHECK-SAME: (%[[X:.*]]: i32)
// CHECK-NEXT: return %[[X]], %[[X]], %[[X]] :
func.func @casts_there_and_back(%x: i32) -> (i32, i32, i32) {
  %real = arith.bitcast %x : i32 to f32
  %0 = arith.bitcast %real : f32 to i32
  %bytes = cubist.repack %x : i32 to vector<4xi8>
  %halves = cubist.repack %bytes : vector<4xi8> to vector<2xi16>
  %1 = cubist.repack %halves : vector<2xi16> to i32
  %wide = arith.extsi %x : i32 to i64
  %2 = arith.trunci %wide : i64 to i32
  return %0, %1, %2 : i32, i32, i32
}

// CHECK-LABEL: @lanes
// CHECK-SAME: (%[[X:.*]]: f32, %[[Y:.*]]: f32, %[[V:.*]]: vector<4xf32>, %[[K:.*]]: i32)
// CHECK: %[[ZERO:.*]] = arith.constant 0.000000e+00 : f32
// CHECK: %[[UNKNOWN:.*]] = cubist.extract
// CHECK: return %[[Y]], %[[X]], %[[ZERO]], %[[UNKNOWN]], %[[V]], %[[V]] :
func.func @lanes(%x: f32, %y: f32, %v: vector<4xf32>, %k: i32) -> (f32, f32, f32, f32, vector<4xf32>, vector<4xf32>) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c4 = arith.constant 4 : i32
  %splat = cubist.splat %x : vector<4xf32>
  %with_y = cubist.insert %y, %splat[%c1 : i32] : vector<4xf32>
  %0 = cubist.extract %with_y[%c1 : i32] : vector<4xf32>
  %1 = cubist.extract %with_y[%c2 : i32] : vector<4xf32>
  %2 = cubist.extract %v[%c4 : i32] : vector<4xf32>
  %anywhere = cubist.insert %y, %splat[%k : i32] : vector<4xf32>
  %3 = cubist.extract %anywhere[%c2 : i32] : vector<4xf32>
  %4 = cubist.insert %y, %v[%c4 : i32] : vector<4xf32>
  %own = cubist.extract %v[%k : i32] : vector<4xf32>
  %5 = cubist.insert %own, %v[%k : i32] : vector<4xf32>
  return %0, %1, %2, %3, %4, %5 : f32, f32, f32, f32, vector<4xf32>, vector<4xf32>
}

// What is out of range has a value like any other: 0.
// CHECK-LABEL: @accesses
// CHECK-DAG: %[[ZERO:.*]] = arith.constant 0 : i16
// CHECK-DAG: %[[ENTRY:.*]] = arith.constant 1027 : i16
// CHECK-NOT: cubist.store
// CHECK: return %[[ZERO]], %[[ENTRY]] :
func.func @accesses(%m: !cubist.memory<global>, %i: i32, %x: i16) -> (i16, i16) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %table = cubist.table [1, 2, 3, 4] : <constant>
  %outside = cubist.in_bounds %c2, %c2 : i32, i32
  %inside = cubist.in_bounds %c1, %c2 : i32, i32
  cubist.store %x, %m[%i : i32] if %outside : <global>, i16
  %0 = cubist.load %m[%i : i32] if %outside : <global>, i16
  %1 = cubist.load %table[%c1 : i32] if %inside : <constant>, i16
  return %0, %1 : i16, i16
}

// CHECK-LABEL: @floats_keep_their_special_cases
// CHECK: arith.mulf
// CHECK: arith.subf
// CHECK: arith.addf
// CHECK: arith.cmpf oeq
// CHECK: arith.sitofp %{{.*}} : i64 to f64
// CHECK: arith.truncf
func.func @floats_keep_their_special_cases(%x: f32, %n: i64) -> (f32, f32, f32, i1, f32) {
  %zero = arith.constant 0.0 : f32
  %0 = arith.mulf %x, %zero fastmath<contract> : f32
  %1 = arith.subf %x, %x fastmath<contract> : f32
  %2 = arith.addf %x, %zero fastmath<contract> : f32
  %3 = arith.cmpf oeq, %x, %x : f32
  %wide = arith.sitofp %n : i64 to f64
  %4 = arith.truncf %wide : f64 to f32
  return %0, %1, %2, %3, %4 : f32, f32, f32, i1, f32
}
