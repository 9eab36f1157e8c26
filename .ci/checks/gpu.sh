#!/bin/bash
# The GPU back end against the CPU's, on Mesa's software Vulkan; and what the command says when it cannot use one.
set -euo pipefail
if ! dpkg -s mesa-vulkan-drivers >/dev/null 2>&1; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends mesa-vulkan-drivers >/dev/null
fi
cargo clippy --locked --workspace --all-targets --features view -- -D warnings
cargo test --locked --features view --test gpu -- --nocapture
cargo build --locked --features view

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
render=(render examples/car.kdl --backend gpu --size 160x90 -o "$folder/car.png")
with_feature="${CARGO_TARGET_DIR:-target}/debug/gambol"
refuses() {
    local wanted=$1 said
    shift
    if said=$("$@" 2>&1); then return 1; fi
    grep -F -- "$wanted" <<<"$said"
}
refuses '--features view' "$GAMBOL" "${render[@]}"
refuses '--backend cpu' env VK_ICD_FILENAMES="$folder/none.json" "$with_feature" "${render[@]}"
"$with_feature" "${render[@]}"
test -s "$folder/car.png"
