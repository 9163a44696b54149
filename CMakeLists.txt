cmake_minimum_required(VERSION 3.24)
project(hebbpca LANGUAGES CXX)

option(HEBBPCA_SYSTEM_BLAS "Link the system's thread-safe CBLAS and LAPACKE; bundle nothing" OFF)
option(HEBBPCA_WERROR "Treat compiler warnings as errors" OFF)
set(HEBBPCA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR "The kernels need the vector types of GCC or Clang. On Windows, use clang-cl.")
endif()
# GCC 11 lacks __builtin_shufflevector, and Clang 15 parts of C++20.
if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
   OR (CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
  message(FATAL_ERROR "hebbpca needs GCC 12, Clang 16, or later. ${CMAKE_CXX_COMPILER} is version "
                      "${CMAKE_CXX_COMPILER_VERSION}: name another in the environment variable CXX.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HEBBPCA_WERROR})

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include_directories(cpp)
if(MSVC)  # which here means clang-cl
  add_compile_options(/W4 /clang:-ffp-contract=fast /clang:-fno-math-errno)
  add_compile_definitions(NOMINMAX)
  # Python comes without msvcp140.dll, so Microsoft's C++ library is linked in.
  set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=fast -fno-math-errno)
endif()
if(HEBBPCA_SANITIZE)
  add_compile_options(-fsanitize=${HEBBPCA_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${HEBBPCA_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cpp/*_kernels.cpp)
file(GLOB_RECURSE bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${kernels} ${bindings})

# pybind11 is slow to compile, and the bindings do no arithmetic. So they are compiled as one
# file, with little optimisation, or none under a sanitizer. They come first, so that the other
# cores have work meanwhile.
add_library(bindings OBJECT ${bindings})
target_link_libraries(bindings PRIVATE pybind11::module)
if(HEBBPCA_SANITIZE)
  target_compile_options(bindings PRIVATE -O0)
else()
  target_compile_options(bindings PRIVATE -O1)
endif()
set_target_properties(bindings PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# This one opens the network's namespace, whose names would meet the solvers'.
set_source_files_properties(cpp/bindings/network.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

include(cmake/StandardHeaders.cmake)
add_library(core OBJECT ${sources})
target_link_libraries(core PUBLIC Threads::Threads)
precompile_standard_headers(core)

pybind11_add_module(_core NO_EXTRAS)
include(cmake/Kernels.cmake)
# The linker keeps the first copy of a shared inline function, so the best optimised comes first.
target_link_libraries(_core PRIVATE core kernels_portable bindings)

if(HEBBPCA_SYSTEM_BLAS)
  find_package(BLAS REQUIRED)
  find_library(LAPACKE_LIBRARY lapacke REQUIRED)
  target_link_libraries(core PUBLIC ${LAPACKE_LIBRARY} BLAS::BLAS)
else()
  include(cmake/BundleOpenBLAS.cmake)
endif()

install(TARGETS _core DESTINATION hebbpca)
