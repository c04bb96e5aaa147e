# shellcheck shell=bash
# What the scripts here share. A tool that is missing and cannot be installed fails the script: no
# check is ever skipped.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=$PWD/target/tools

step() {
    printf '\n== [%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
    "$@"
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# from_debian PROOF PACKAGE...: installs the packages, unless PROOF is a command or matches a file.
from_debian() {
    if command -v "$1" >/dev/null || compgen -G "$1" >/dev/null; then return; fi
    command -v apt-get >/dev/null || fail "$1 is missing. Install what Debian calls: ${*:2}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    [ "$EUID" = 0 ] || apt=(sudo "${apt[@]}")
    step "${apt[@]}" update
    step "${apt[@]}" install -y --no-install-recommends "${@:2}"
}

# from_conda FOLDER PACKAGE: installs the package from conda-forge into $tools/FOLDER, once.
from_conda() {
    if [ -e "$tools/$1/complete" ]; then return; fi
    command -v micromamba >/dev/null || fail "$2 is missing, and so is micromamba to fetch it with."
    rm -rf "${tools:?}/$1"
    step micromamba create -qy -p "$tools/$1" -c conda-forge "$2"
    touch "$tools/$1/complete"
}

# tool PROGRAM ARGUMENT...: runs a program that conda-forge has under the same name.
tool() {
    if command -v "$1" >/dev/null; then
        "$@"
    else
        from_conda "$1" "$1"
        "$tools/$1/bin/$1" "${@:2}"
    fi
}

# The engine's features, one on each line.
features() {
    awk '/^\[/ { inside = ($0 == "[features]") }
        inside && /^[a-z0-9_-]+ *=/ && $1 != "default" { print $1 }' engine/Cargo.toml | grep .
}

# Sets rust_src to the folder that has the standard library's source.
find_rust_src() {
    local version
    rust_src=$(rustc --print sysroot)/lib/rustlib/src/rust
    if [ -d "$rust_src/library" ]; then return; fi
    command -v micromamba >/dev/null || fail 'Run this first: rustup component add rust-src'
    version=$(rustc --version | cut -d ' ' -f 2)
    from_conda "rust-src-$version" "rust-src=$version"
    rust_src=$tools/rust-src-$version/lib/rustlib/src/rust
    export __CARGO_TESTS_ONLY_SRC_ROOT=$rust_src/library
}

# with_std FOLDER COMMAND ARGUMENT...: a cargo command, with the standard library built from source.
# It builds in target/FOLDER, because these flags would make cargo rebuild everything else.
with_std() {
    find_rust_src
    RUSTC_BOOTSTRAP=1 cargo "$2" -Zbuild-std --target-dir "target/$1" "${@:3}"
}
