cmake_minimum_required(VERSION 3.24)
project(hebbpca LANGUAGES CXX)

option(HEBBPCA_SYSTEM_BLAS "Link the system's sequential CBLAS and LAPACKE; bundle nothing" OFF)
option(HEBBPCA_WERROR "Treat compiler warnings as errors" OFF)
set(HEBBPCA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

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
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=fast -fno-math-errno)
if(HEBBPCA_SANITIZE)
  add_compile_options(-fsanitize=${HEBBPCA_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${HEBBPCA_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cpp/*_kernels.cpp)
list(REMOVE_ITEM sources ${kernels})
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE Threads::Threads)

# Each *_kernels.cpp is compiled once per instruction set. The linker keeps the first copy of
# a shared inline function, so the sets are linked from the plainest up.
function(add_kernels isa)
  add_library(kernels_${isa} OBJECT ${kernels})
  target_compile_definitions(kernels_${isa} PRIVATE HEBBPCA_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  target_link_libraries(_core PRIVATE kernels_${isa})
endfunction()
add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma -mf16c)
  add_kernels(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mf16c)
endif()

if(HEBBPCA_SYSTEM_BLAS)
  find_package(BLAS REQUIRED)
  find_library(LAPACKE_LIBRARY lapacke REQUIRED)
  target_link_libraries(_core PRIVATE ${LAPACKE_LIBRARY} BLAS::BLAS)
else()
  include(cmake/BundleOpenBLAS.cmake)
endif()

install(TARGETS _core DESTINATION hebbpca)
