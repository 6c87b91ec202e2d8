#!/usr/bin/env bash
# Gets Brazen in each way that docs/install.md gives, outside the checkout, and uses it from C, C++
# and Python. What was installed is used only once its sources and its build are deleted.
#
# It builds the library three times. That takes seconds if ccache, with CCACHE_BASEDIR set to the
# checkout, has seen a build with -DBRAZEN_WERROR=ON in a folder directly under it.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
export BRAZEN_DEVICE=cpu CCACHE_BASEDIR=$work TMPDIR=$work
export CC=${CC:-cc} # or the wheel takes the name of Python's own compiler, and misses the cache
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" && echo "FAILED: $*" && exit 1; }; }

# Usage: consume FOLDER LANGUAGES [CMAKE OPTION]...
consume() {
    quietly cmake -G 'Unix Makefiles' -S consumer -B "$1" -DLANGUAGES="$2" "${@:3}"
    quietly cmake --build "$1"
    if [[ $2 != CXX ]]; then quietly "$1/C_brazen" 2 && quietly "$1/C_static" 2; fi
    if [[ $2 != C ]]; then quietly "$1/CXX_brazen" && quietly "$1/CXX_static"; fi
}

# Usage: use_installed PREFIX
use_installed() {
    quietly "$1/bin/brazen" check --matmul --attr-post-ops=gelu_erf 33x65:65x17
    local libraries flags
    libraries=$(dirname "$(find "$1" -name libbrazen.so.0)")
    read -ra flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs brazen)
    quietly cc consumer/mlp.c "${flags[@]}" -lm -o program
    LD_LIBRARY_PATH=$libraries quietly ./program 2
    read -ra flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs --static brazen)
    quietly c++ consumer/api_from_cxx.cpp "${flags[@]/#-lbrazen/-l:libbrazen.a}" -o program
    quietly ./program
}

mkdir "$work/repository" "$work/consumer"
git ls-files -z --cached --others --exclude-standard |
    tar -c --null --ignore-failed-read -T - | tar -xC "$work/repository"
cp tests/install/CMakeLists.txt examples/mlp.c tests/api_from_cxx.cpp "$work/consumer"
cd "$work"
quietly git -C repository init --initial-branch=main
mkdir repository/build && touch repository/build/.keep # FetchContent needs it in the clone
quietly git -C repository add --force .
quietly git -C repository -c user.name=test -c user.email= commit --no-gpg-sign -m 'A copy'

echo "install: FetchContent and add_subdirectory"
consume embedded 'C;CXX' -DWAY=fetch -DREPOSITORY="file://$work/repository" -DCLONE="$work/clone" \
    -DBRAZEN_WERROR=ON
consume embedded 'C;CXX' -DWAY=subdirectory

echo "install: cmake --install and CPack"
quietly cmake -S repository -B repository/build -DBRAZEN_TESTS=OFF -DBRAZEN_WERROR=ON
quietly cmake --build repository/build
quietly cmake --install repository/build --prefix "$work/first"
quietly cpack --config repository/build/CPackConfig.cmake -B "$work/packages"

echo "install: a wheel from a git URL"
quietly python3 -m pip wheel --no-build-isolation --no-deps --wheel-dir wheels \
    --config-settings=build-dir=build --config-settings=cmake.define.BRAZEN_WERROR=ON \
    "git+file://$work/repository"
rm -rf repository clone embedded
mv first moved

echo "install: find_package and pkg-config"
consume found_c C -DCMAKE_PREFIX_PATH="$work/moved"
consume found_cxx CXX -DCMAKE_PREFIX_PATH="$work/moved"
use_installed "$work/moved"

echo "install: the tarball and the .deb"
tar -xf packages/brazen-*.tar.gz
use_installed "$work"/brazen-*-linux-*
dpkg-deb --extract packages/brazen_*.deb deb
dpkg-deb --field packages/brazen_*.deb Depends | grep 'omp'
use_installed "$work/deb/usr"
size=$(stat -c %s "$(find deb -name 'libbrazen.so.*' -type f)")
echo "the stripped libbrazen.so has $size bytes"
((size <= 3 * 1024 * 1024)) || { echo "FAILED: that is over 3 MB" && exit 1; }

echo "install: the wheel"
quietly python3 -m pip install --no-index --target site wheels/brazen-*-cp311-abi3-*.whl
PYTHONPATH=site:${PYTHONPATH:-} python3 - <<'PYTHON'
import importlib.metadata, importlib.resources, numpy, brazen
x = numpy.array([[1, -2], [3, 4]], "float32")
assert brazen.matmul(x, x, bias=1, post_ops=["relu"]).tolist() == [[0, 0], [16, 11]]
assert brazen.__version__ == importlib.metadata.version("brazen")
for name in "py.typed", "_core.pyi", "torch/__init__.py":
    assert importlib.resources.files(brazen).joinpath(name).is_file(), name
PYTHON
