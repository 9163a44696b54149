# Chooses clang-cl, since Visual Studio's own compiler has no vector types. pyproject.toml names this
# file on Windows, and CMake reads it before it looks for a compiler.

if(CMAKE_CXX_COMPILER OR DEFINED ENV{CXX} OR CMAKE_GENERATOR_TOOLSET)
  return()  # the user has chosen
endif()

execute_process(
  COMMAND "$ENV{ProgramFiles\(x86\)}/Microsoft Visual Studio/Installer/vswhere.exe"
          -latest -products * -find VC/Tools/Llvm/x64/bin
  OUTPUT_VARIABLE llvm_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(HEBBPCA_CLANG_CL clang-cl HINTS "${llvm_folder}")
if(NOT HEBBPCA_CLANG_CL)
  message(FATAL_ERROR "hebbpca needs clang-cl. In the Visual Studio Installer, choose Modify, and "
                      "add \"C++ Clang tools for Windows\".")
endif()

if(CMAKE_GENERATOR MATCHES "Visual Studio")
  set(CMAKE_GENERATOR_TOOLSET ClangCL)
else()  # Ninja refuses a toolset
  set(CMAKE_CXX_COMPILER "${HEBBPCA_CLANG_CL}")
endif()
