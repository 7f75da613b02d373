#!/usr/bin/env bash
# Installs factmem as users do, from git and from the packaged crate, and runs each copy's demo away from the source.
# The git copy is the last commit; the crate is the working tree. Each is a release build, so this takes minutes.
set -euo pipefail
cd "$(dirname "$0")/.."

# What crates.io accepts.
most_crate_bytes=10000000

# `cargo install` would otherwise build every dependency anew, both times.
mkdir -p "${CARGO_TARGET_DIR:=target}"
CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
export CARGO_TARGET_DIR

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "error: $1" >&2
    exit 1
}

# Takes a name for the copy, and then cargo's words for where its source is.
install_and_run() {
    local root=$scratch/$1
    cargo install --locked --root "$root" "${@:2}"
    (cd "$root" && bin/factmem demo --listen 127.0.0.1:0 --http 127.0.0.1:0) </dev/null | tee "$root/demo.txt"
    # The demo gives this answer only once it has replaced a fact.
    grep -q Lindqvist "$root/demo.txt" || fail "the demo of the copy from $1 did not give the new answer"
}

cargo package --locked --no-verify --allow-dirty
package=factmem-$(cargo pkgid | sed 's/.*[#@]//')
crate=$CARGO_TARGET_DIR/package/$package.crate
crate_bytes=$(wc -c <"$crate")
((crate_bytes < most_crate_bytes)) || fail "the crate has $crate_bytes bytes, and must have under $most_crate_bytes"
tar -xzf "$crate" -C "$scratch"

install_and_run git --git "file://$PWD" factmem
install_and_run crate --path "$scratch/$package"
echo "Both copies run. The crate has $crate_bytes bytes."
