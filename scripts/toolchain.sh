# Sourced by the other scripts. Installs what the build lacks besides Rust, and sets where it builds.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Outside the checkout, so that every clone and CI share the compiled dependencies.
build_cache=${XDG_CACHE_HOME:-$HOME/.cache}/sensift-build
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$build_cache/target}
# The tests of plug-ins need the Python of the peers, once it is installed.
export PATH=$build_cache/peers/bin:$build_cache/cmake/bin:$PATH:$HOME/.cargo/bin

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalent of these Debian packages: $*" >&2
    exit 1
  fi
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Usage: python_environment NAME PIP-ARGUMENTS...
python_environment() {
  local folder=$build_cache/$1
  shift
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv ca-certificates
  [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet "$@" >&2
}

has_libclang() {
  [ -n "${LIBCLANG_PATH:-}" ] || [ "$(uname)" = Darwin ] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null ||
    compgen -G '/usr/lib*/libclang.so*' >/dev/null
}

# LightGBM needs CMake 3.28, and Debian 12 has 3.25.
has_cmake() {
  local version
  version=$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }') &&
    printf '3.28\n%s\n' "$version" | sort --version-sort --check=quiet
}

{ command -v c++ && command -v make; } >/dev/null || install_packages g++ make
has_libclang || install_packages libclang-dev
has_cmake || python_environment cmake 'cmake>=3.28'
