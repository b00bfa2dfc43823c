# A user's project that builds Cubist from source. Configure it with -DREPOSITORY=URL -DTAG=COMMIT.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(cubist GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${TAG})
FetchContent_MakeAvailable(cubist)

add_executable(user ../main.cpp ../kernel.cpp)
target_link_libraries(user PRIVATE cubist::cubist)
