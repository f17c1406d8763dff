#!/usr/bin/env bash
# Runs tests on an emulated Arm CPU, on Debian. It needs no root, and installs nothing outside FOLDER.
#
#     deploy/aarch64-tests.sh FOLDER [PYTEST ARGUMENTS]
#
# By default these are the kernels' tests. Compiling is slow under emulation, so FOLDER keeps the cache.
set -euo pipefail
mkdir -p "${1:?Name a folder for the Arm files.}"
folder=$(realpath "$1")
shift
cd "$(dirname "$0")/.."

# unpack ARCHITECTURE PACKAGE...: the packages and all that they depend on, by an apt of their own.
unpack() {
    local state="$folder/apt-$1" tree="$folder/$1"
    local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Debug::NoLocking=true
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    shift
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    touch "$state/status"
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do dpkg -x "$package" "$tree"; done
    rm -r "$state"
}

if [ ! -e "$folder/ready" ]; then
    host=$(dpkg --print-architecture)
    unpack "$host" qemu-user-static
    unpack arm64 python3 libstdc++6 libgomp1
    [ -e "$folder/arm64/lib" ] || ln -s usr/lib "$folder/arm64/lib"
    # Without binfmt, a child process can be started only through a script, so Python is told that this is it.
    printf '#!/usr/bin/env bash\nPYTHONHOME=%q exec %q -cpu neoverse-n1 -L %q -0 "$0" %q "$@"\n' \
        "$folder/arm64/usr" "$folder/$host/usr/bin/qemu-aarch64-static" "$folder/arm64" \
        "$folder/arm64/usr/bin/python3" >"$folder/python"
    chmod +x "$folder/python"
    version=$("$folder/python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    python3 -m pip install --quiet --target "$folder/packages" --python-version "$version" --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux_2_26_aarch64 \
        --platform manylinux2014_aarch64 ".[sklearn,parquet]" hypothesis pytest
    rm -r "$folder/packages/cvdist"
    touch "$folder/ready"
fi

[ $# -gt 0 ] || set -- tests/kernels tests/models/learners tests/models/test_{location,ar,ridge,linear,network,henon}.py
PYTHONPATH="$PWD:$folder/packages" NUMBA_CACHE_DIR="$folder/numba" exec "$folder/python" -m pytest -p no:cacheprovider "$@"
