add_executable(cubist-opt main.cpp)
target_link_libraries(cubist-opt PRIVATE cubist_language cubist_compiler cubist_compiler_llvm)
target_precompile_headers(cubist-opt PRIVATE <mlir/Tools/mlir-opt/MlirOptMain.h>)
cubist_link_mlir(cubist-opt MLIROptLib)
