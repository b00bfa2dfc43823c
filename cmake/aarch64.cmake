# A toolchain file for Linux on Arm: clang, with the sysroot and the emulator of `./dev test --arm`.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)

include(${CMAKE_CURRENT_LIST_DIR}/cache_folder.cmake)
set(CMAKE_SYSROOT ${cubist_cache_folder}/arm64)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_CROSSCOMPILING_EMULATOR ${cubist_cache_folder}/qemu/bin/qemu-execve-aarch64 -L ${CMAKE_SYSROOT})
