# The compilers by themselves, with no device. The library is linked only for the empty buffer that
# each `Slice` holds.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test-compiler ${sources})
target_compile_options(test-compiler PRIVATE -O0)
target_link_libraries(test-compiler PRIVATE cubist_language cubist_compiler cubist_compiler_llvm
                      cubist_hal cubist::cubist GTest::gmock GTest::gtest_main)
cubist_link_mlir(test-compiler)
add_test(NAME compiler COMMAND test-compiler)
set_source_files_properties(spirv_grammar.cpp PROPERTIES INCLUDE_DIRECTORIES
                            ${CUBIST_DEPENDENCIES}/include)
