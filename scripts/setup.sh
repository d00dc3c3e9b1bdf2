# Sourced by the other scripts: installs what is missing, and configures a build folder.
# Everything goes to stderr, so that stdout is left to the command that follows.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH=$root/build-tools/meson/bin:$PATH

has() { command -v "$1"; }
has_header() { echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | "${CXX:-c++}" -E -xc++ -; }
# The tests need both modules in one Python, and Meson tries these two.
has_test_python() {
  python3 -c "import pytest, jsonschema" || /usr/bin/python3 -c "import pytest, jsonschema"
}

# Each row is a Debian package, and the command that shows that it is there.
build_needs=(
  "g++ has ${CXX:-c++}"
  "meson has meson"
  "ninja-build has ninja"
  "pkg-config has pkg-config"
  "nlohmann-json3-dev has_header nlohmann/json.hpp"
  "libspdlog-dev has_header spdlog/logger.h"
  "libcli11-dev has_header CLI/CLI.hpp"
  "libzstd-dev has_header zstd.h"
  "liblz4-dev has_header lz4.h"
  "libarchive-dev has_header archive.h"
  "zlib1g-dev has_header zlib.h"
  "libisal-dev has_header isa-l/igzip_lib.h"
)
test_needs=(
  "doctest-dev has_header doctest/doctest.h"
  "python3-pytest has_test_python"
  "python3-jsonschema has_test_python"
  "zstd has zstd"
)

# For a build that only has to be right.
quick_build=-Doptimization=0

install_missing() {
  local row missing=() as_root=()
  for row in "$@"; do
    ${row#* } &>/dev/null || missing+=("${row%% *}")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ! has apt-get >/dev/null || ! has "${as_root[0]:-env}" >/dev/null; then
    echo "Install these packages (by their Debian names), and run this again: ${missing[*]}"
    return 1
  fi
  echo "Installing with apt-get: ${missing[*]}"
  # CI runs two steps at once, and apt-get would refuse the second.
  {
    flock 9
    "${as_root[@]}" apt-get update -qq || echo "Going on with the package lists that are here."
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
      install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  } 9<"$root/scripts/setup.sh"
} >&2

# configure FOLDER [OPTION]...
configure() {
  if [[ $(meson --version) == 0.* ]]; then
    echo "This Meson is older than 1.0. Installing a newer one into build-tools/meson."
    install_missing "python3-venv python3 -m ensurepip --version"
    python3 -m venv "$root/build-tools/meson"
    "$root/build-tools/meson/bin/pip" install --quiet meson
    hash -r
  fi
  [[ -f $1/build.ninja ]] || meson setup "$1" "$root" "${@:2}"
} >&2
