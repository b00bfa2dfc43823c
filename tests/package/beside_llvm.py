"""usage: beside_llvm.py LIBLLVM LIBKERNEL llvm|cubist

Loads a shared LLVM and Cubist into the global scope, the named one first, and has them compile and
run code in turns.
"""

import ctypes
import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p


def return_through_llvm(llvm: CDLL, number: int) -> int:
    def pointer_from(function: str, *arguments: object) -> c_void_p:
        getattr(llvm, function).restype = c_void_p
        return c_void_p(getattr(llvm, function)(*arguments))

    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
        getattr(llvm, f"LLVMInitializeX86{part}")()
    text = b"define i32 @f() { ret i32 %d }" % number
    source = pointer_from(
        "LLVMCreateMemoryBufferWithMemoryRangeCopy", text, c_size_t(len(text)), b""
    )
    module, engine, error = c_void_p(), c_void_p(), c_char_p()
    if llvm.LLVMParseIRInContext(
        pointer_from("LLVMContextCreate"), source, byref(module), byref(error)
    ) or llvm.LLVMCreateJITCompilerForModule(byref(engine), module, 2, byref(error)):
        sys.exit(f"LLVM failed: {error.value!r}")
    address = pointer_from("LLVMGetFunctionAddress", engine, b"f")
    return int(ctypes.cast(address, ctypes.CFUNCTYPE(c_int))())


def main() -> None:
    paths = {"llvm": sys.argv[1], "cubist": sys.argv[2]}
    order = sorted(paths, key=lambda name: name != sys.argv[3])
    loaded = {name: CDLL(paths[name], ctypes.RTLD_GLOBAL) for name in order}
    scaled_sum = loaded["cubist"].scaled_sum
    scaled_sum.restype = ctypes.c_float
    for number in (2, 3):
        print(return_through_llvm(loaded["llvm"], number), scaled_sum(number))


if __name__ == "__main__":
    main()
