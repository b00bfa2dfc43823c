add_library(swiglu MODULE swiglu.cpp)
target_link_libraries(swiglu PRIVATE cubist::cubist)
add_test(NAME example-pytorch
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/swiglu.py $<TARGET_FILE:swiglu>)
add_test(NAME example-numpy
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/mapped.py $<TARGET_FILE:swiglu>)
set_tests_properties(example-pytorch example-numpy PROPERTIES SKIP_RETURN_CODE 77)
