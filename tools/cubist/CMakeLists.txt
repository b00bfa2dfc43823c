find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cubist_command ${sources})
set_target_properties(cubist_command PROPERTIES OUTPUT_NAME cubist)
target_link_libraries(cubist_command PRIVATE cubist::cubist cubist_fuzz CLI11::CLI11
                      nlohmann_json::nlohmann_json)
target_compile_definitions(cubist_command PRIVATE CUBIST_VERSION="${PROJECT_VERSION}")
# Only launches are timed, and the other files' libraries are slow to optimise.
list(FILTER sources EXCLUDE REGEX "/launch_cost.cpp$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
