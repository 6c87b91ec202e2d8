#!/usr/bin/env bash
# Installs what this machine lacks for the named purposes, and says so.
#
# Usage: install-deps.sh {build | test | test-full | compat | test-compat | bench | lint | sanitize}...
#
# System packages come from apt, through sudo if need be. Python and conda packages go into
# build-deps/, where the Makefile finds them. What cannot be installed, or must not be because
# BRAZEN_INSTALL=0, is listed; that is an error only when CI=true.
set -euo pipefail
deps=$(cd "$(dirname "$0")/.." && pwd)/build-deps
export PYTHONPATH=$deps/python${PYTHONPATH:+:$PYTHONPATH}

has_command() { command -v "$1"; }
has_header() { echo "#include <$1>" | "${2:-${CC:-cc}}" -E -x c -; }
has_module() { python3 -c "import $1"; }
has_library() { PATH=$PATH:/sbin ldconfig -p | grep -F "$1"; }
has_pocl() { grep -rs pocl "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}"; }
has_sanitizers() { compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.asan*"; }
has_onednn() { [[ -e ${ONEDNN_ROOT:-$deps/onednn}/include/oneapi/dnnl/dnnl.h ]]; }
has_python_headers() { has_header "$(python3 -c 'import sysconfig as s; print(s.get_path("include"))')/Python.h"; }
has_pytorch() {
    local finds='import importlib.util as u; exit(not all(map(u.find_spec, ["timm", "transformers"])))'
    "${TORCH_PYTHON:-python3}" -c "$finds" || "$deps/pytorch/bin/python" -c "$finds"
}
has_cuda_header() {
    [[ -e ${CUDA_HOME:-/usr/local/cuda}/include/$1 || -e $deps/python/nvidia/cu13/include/$1 ]]
}
has_nvrtc() {
    [[ -n ${BRAZEN_NVRTC:-} ]] || has_library libnvrtc.so ||
        compgen -G "${CUDA_HOME:-/usr/local/cuda}/lib64/libnvrtc.so*" ||
        compgen -G "$deps/python/nvidia/*/lib/libnvrtc.so*"
}

# Prints a line for each need: its installer, its package, and a command that finds it present.
needs() {
    case $1 in
    build)
        echo "apt build-essential has_header stdio.h"
        echo "apt cmake has_command cmake"
        echo "apt opencl-c-headers has_header CL/cl.h"
        ;;
    test)
        needs build
        echo "apt ocl-icd-libopencl1 has_library libOpenCL.so.1"
        echo "apt pocl-opencl-icd has_pocl"
        echo "pip numpy has_module numpy"
        needs examples
        ;;
    test-full)
        needs test
        echo "conda pytorch=*=cpu_generic*+timm+transformers has_pytorch"
        echo "pip scikit-build-core has_module scikit_build_core"
        echo "apt dpkg-dev has_command dpkg-shlibdeps"
        echo "apt file has_command file"
        echo "apt git has_command git"
        echo "apt ccache has_command ccache"
        echo "apt oclgrind has_command oclgrind"
        echo "apt libze-dev has_header level_zero/ze_api.h"
        echo "pip nvidia-cuda-nvrtc==13.0.88 has_nvrtc"
        echo "pip nvidia-cuda-nvrtc==13.0.88 has_cuda_header nvrtc.h"
        echo "pip nvidia-cuda-runtime==13.0.96 has_cuda_header cuda.h"
        ;;
    test-compat)
        needs test
        needs compat
        ;;
    compat | bench)
        needs build
        echo "conda onednn=3.13 has_onednn"
        ;;
    lint)
        needs bench
        needs clang
        needs examples
        echo "apt libze-dev has_header level_zero/ze_api.h"
        echo "apt clang-format has_command clang-format"
        echo "apt clang-tidy has_command clang-tidy"
        echo "apt shellcheck has_command shellcheck"
        echo "pip ruff==0.17.8 python3 -m ruff --version"
        echo "pip mypy==2.5.0 has_module mypy"
        ;;
    sanitize)
        needs test
        needs clang
        echo "apt libclang-rt-dev has_sanitizers"
        ;;
    examples)
        echo "apt python3-dev has_python_headers"
        echo "apt pkgconf has_command pkg-config"
        echo "apt libjansson-dev has_header jansson.h"
        echo "apt libstb-dev has_header stb/stb_image.h"
        ;;
    clang)
        echo "apt clang has_command clang"
        echo "apt libomp-dev has_header omp.h clang"
        ;;
    *)
        echo "install-deps.sh: '$1' is not among the purposes in its usage line" >&2
        return 2
        ;;
    esac
}

wanted=$(for purpose in "$@"; do needs "$purpose" || exit; done | sort -u)
if grep -q '^pip' <<<"$wanted"; then wanted+=$'\napt python3-pip has_module pip'; fi

# The missing packages of the installers that match a pattern.
missing() {
    while read -ra need; do
        if [[ ${need[0]:-} =~ $1 ]] && ! "${need[@]:2}" &>/dev/null </dev/null; then
            echo "${need[1]}"
        fi
    done <<<"$wanted" | uniq
}

install_apt() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::http::Timeout=20)
    if ((EUID != 0)); then apt=(sudo "${apt[@]}"); fi
    "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

install_pip() {
    python3 -m pip install --quiet --disable-pip-version-check --retries 1 --upgrade \
        --target "$deps/python" "$@"
}

# Each package gets an environment of its own name, with any that "+" joins to it.
install_conda() {
    local package specs
    for package in "$@"; do
        IFS=+ read -ra specs <<<"$package"
        micromamba create --quiet --yes --prefix "$deps/${package%%=*}" --override-channels \
            -c conda-forge "${specs[@]}"
    done
}

if [[ ${BRAZEN_INSTALL:-1} != 0 ]]; then
    for installer in apt pip conda; do
        mapfile -t packages < <(missing "$installer")
        if ((${#packages[@]})); then
            echo "Installing with $installer: ${packages[*]} (to prevent this, set BRAZEN_INSTALL=0)"
            "install_$installer" "${packages[@]}" || true # what is left is listed below
        fi
    done
fi

mapfile -t left < <(missing .)
if ((${#left[@]})); then
    echo "Not installed, so what needs them is left out: ${left[*]}" >&2
    [[ ${CI:-} != true ]]
fi
