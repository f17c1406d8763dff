#!/usr/bin/env bash
# Runs tests on an emulated Arm CPU, on Debian. It needs no root, and installs nothing outside FOLDER.
#
#     deploy/aarch64-tests.sh FOLDER [PYTEST ARGUMENTS]
#
# By default, a few tests for each family of kernels. Compiling is slow under emulation, so FOLDER keeps the cache.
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
    # Under any other name than site-packages, Hypothesis parses every library in search of constants.
    python3 -m pip install --quiet --target "$folder/site-packages" --python-version "$version" --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux_2_26_aarch64 \
        --platform manylinux2014_aarch64 ".[sklearn,parquet]" hypothesis pytest
    rm -r "$folder/site-packages/cvdist"
    touch "$folder/ready"
fi

[ $# -gt 0 ] || set -- -v tests/kernels/test_{selection,tanh}.py \
    tests/test_streams.py::test_{compiled_normals_are_those_of_numpy,permutations_are_uniform} \
    tests/models/learners/test_learners.py::test_{the_kernels_alone_fit_ordinary_designs,sparse_logistic_regression} \
    tests/models/learners/test_subsets.py::test_any_rows_give_the_plain_fit \
    tests/statistics/test_summary.py::test_every_statistic_and_its_error \
    tests/models/test_{location,ridge}.py::test_fast_path_equals_plain_loop \
    tests/models/test_ar.py::test_fast_path_equals_plain_loop_at_every_ratio \
    tests/models/test_henon.py::test_fast_path_equals_plain_loop_over_a_few_steps
PYTHONPATH="$PWD:$folder/site-packages" NUMBA_CACHE_DIR="$folder/numba" exec "$folder/python" -m pytest -p no:cacheprovider "$@"
