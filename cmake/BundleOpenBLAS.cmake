# Links _core to the OpenBLAS of the build requirement scipy-openblas32, and installs that
# library and its licence notices inside the package.

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c [[
from importlib.metadata import files
paths = {path.name: path.locate() for path in files("scipy-openblas32")}
print(paths["cblas.h"].parents[1].as_posix(), paths["LICENSE.txt"].as_posix(), sep=";", end="")
]]
  OUTPUT_VARIABLE openblas_paths
  COMMAND_ERROR_IS_FATAL ANY)
list(GET openblas_paths 0 openblas_root)
list(GET openblas_paths 1 openblas_licence)

find_package(OpenBLAS CONFIG REQUIRED PATHS "${openblas_root}" NO_DEFAULT_PATH)
target_link_libraries(core PUBLIC OpenBLAS::OpenBLAS)
target_compile_definitions(core PRIVATE HEBBPCA_BUNDLED_BLAS)

if(WIN32)
  # Windows has no search path within a library, but Python looks beside the module.
  set(openblas_destination hebbpca)
else()
  set(openblas_destination hebbpca/_openblas)
  set_target_properties(_core PROPERTIES
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/_openblas")
endif()

# Some releases keep the Fortran runtime beside the library.
file(GLOB openblas_libraries "${openblas_root}/lib/*${CMAKE_SHARED_LIBRARY_SUFFIX}*")
install(PROGRAMS ${openblas_libraries} DESTINATION ${openblas_destination})
install(FILES "${openblas_licence}" DESTINATION hebbpca/_openblas)
