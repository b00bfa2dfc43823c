// How an operation describes itself to the analyses. Included by dialect.td.

// Each field is a C++ expression for the member of `Facts` that has its name, and starts as the safe
// answer. What an operation does to an array or a buffer stands on that operand, as an MLIR effect.
class Cubist_Op<string mnemonic, list<Trait> traits = []>
    : Op<Cubist_Dialect, mnemonic, traits # [Described]> {
  code uniformity = "Facts{}.uniformity";
  code convergence = "Facts{}.convergence";
  code involves_plane = "true";
  code is_asynchronous = "true";
  code is_atomic = "true";
  code orders_buffers = "true";
  string origin = "operation";
  code members = "";

  let extraClassDeclaration = "Facts facts();\n" # members;
  let extraClassDefinition = "Facts $cppClass::facts() { return {"
      # !interleave([uniformity, convergence, involves_plane, is_asynchronous, is_atomic,
                     orders_buffers, "\"" # origin # "\""], ", ") # "}; }";
}

// Each unit executes it independently and synchronously.
class Cubist_UnitOp<string mnemonic, list<Trait> traits = []> : Cubist_Op<mnemonic, traits> {
  let uniformity = "Agreement::of_operands()";
  let convergence = "{}";
  let involves_plane = "false";
  let is_asynchronous = "false";
  let is_atomic = "false";
  let orders_buffers = "false";
}
