# What the builds for other systems share. Sourced in the repository's root.

python_version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')

# cross_build FOLDER SITE_PACKAGES [CMake's options]: builds hebbpca in one, installs it in the other.
cross_build() {
    local folder=$1 site=$2
    shift 2
    cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
        -DHEBBPCA_WERROR=ON -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" "$@"
    cmake --build "$folder" -- --quiet
    pip install --quiet --no-build-isolation --no-deps --upgrade --target "$site" -Cwheel.cmake=false .
    cmake --install "$folder" --prefix "$site" > /dev/null
}

# fetch_python TOP CONDA_PLATFORM WHEEL_PLATFORM GROUP [more of conda-forge's packages]
# Unpacks another system's Python in TOP/root, and a dependency group in TOP/root/Lib/site-packages.
fetch_python() {
    local top=$1 conda=$2 wheels=$3 group=$4 site=$1/root/Lib/site-packages
    shift 4
    [ -x "$top/python" ] && return
    rm -rf "$top/root"
    CONDA_OVERRIDE_OSX=11.0 micromamba create --quiet --yes --prefix "$top/root" -c conda-forge \
        --platform "$conda" "python=$python_version" "$@"
    pip install --quiet --no-compile --target "$site" --only-binary :all: --platform "$wheels" \
        --group "$group"
    # This Python runs here, and shows CMake the other system's OpenBLAS.
    printf '#!/bin/sh\nPYTHONPATH="%s" exec "%s" "$@"\n' "$site" "$(command -v python)" > "$top/python"
    chmod +x "$top/python"
}

# clang_build TOP SUFFIX COMPILER_FLAGS LINKER_FLAGS [CMake's options], after fetch_python.
# Nothing is timed there, so it is only lightly optimised.
llvm=/usr/lib/llvm-19
clang_build() {
    local top=$1 suffix=$2 flags=$3 link=$4
    shift 4
    PATH=$llvm/bin:$PATH cross_build "$top/core" "$top/root/Lib/site-packages" \
        -DCMAKE_CXX_COMPILER=$llvm/bin/clang++ -DCMAKE_CXX_FLAGS="$flags" \
        -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" -DCMAKE_{EXE,MODULE}_LINKER_FLAGS="-fuse-ld=lld $link" \
        -DPython_EXECUTABLE="$top/python" -DPYBIND11_USE_CROSSCOMPILING=ON \
        -DPYTHON_MODULE_EXT_SUFFIX="$suffix" "$@"
}
