find_program(CUBIST_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_test(NAME passes
         COMMAND ${CUBIST_LIT} --verbose ${CMAKE_CURRENT_SOURCE_DIR}
                 --param output=${CMAKE_CURRENT_BINARY_DIR}
                 --param path=$<TARGET_FILE_DIR:cubist-opt>:${LLVM_TOOLS_BINARY_DIR})
