# shellcheck shell=bash
# Sourced by test-backends.sh. Each function installs what is missing, and says so. Nothing adds an
# OpenCL or Level Zero driver to the system: those stay under build-deps/.

deps=$PWD/build-deps

announce() {
    if [[ ${BRAZEN_INSTALL:-1} == 0 ]]; then
        echo "The back-end tests need $*, and BRAZEN_INSTALL=0 forbids installing" >&2
        return 1
    fi
    echo "Installing $*"
}

run_apt() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then apt=(sudo "${apt[@]}"); fi
    if [[ -z ${apt_is_updated:-} ]]; then "${apt[@]}" update; fi
    apt_is_updated=1
    if (($#)); then "${apt[@]}" "$@" >/dev/null; fi
}

need_system_packages() {
    if dpkg -s "$@" 2>/dev/null | grep -c '^Status: install ok installed' | grep -qx $#; then return; fi
    announce "$* with apt"
    run_apt install -y --no-install-recommends "$@"
}

# Unpacks a Debian package into build-deps/NAME, without its dependencies.
need_unpacked() {
    if [[ -d $deps/$1/usr ]]; then return; fi
    announce "$1, unpacked in build-deps/"
    run_apt
    mkdir -p "$deps/$1"
    (cd "$deps/$1" && apt-get -qq -o APT::Sandbox::User=root download "$1" && dpkg-deb -x ./*.deb .)
}

# Installs NAME=VERSION from conda-forge into build-deps/NAME.
need_conda() {
    local prefix=$deps/${1%=*}
    if [[ -e $prefix/.complete ]]; then return; fi
    announce "$1 from conda-forge, in build-deps/"
    if ! command -v micromamba >/dev/null; then
        echo "That needs micromamba: https://mamba.readthedocs.io" >&2
        return 1
    fi
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$1"
    touch "$prefix/.complete"
}

need_ocloc() {
    need_system_packages libigc1 libigdfcl1
    need_unpacked intel-opencl-icd
    BRAZEN_OCLOC=$(find "$deps/intel-opencl-icd" -name libocloc.so)
    export BRAZEN_OCLOC
}
