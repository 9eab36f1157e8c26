#!/bin/bash
# The `view` feature, on Mesa's software Vulkan: the GPU back end against the CPU's, and the real window under Xvfb.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
refuses() {
    local wanted=$1 said
    shift
    if said=$("$@" 2>&1); then return 1; fi
    grep -F -- "$wanted" <<<"$said"
}
render=(render examples/car.kdl --backend gpu --size 160x90 -o "$folder/car.png")

# The README's commands build none of it, and the result says how to get it.
if cargo tree --locked --workspace | grep -E 'eframe|wgpu|winit'; then exit 1; fi
refuses '--features view' "$GAMBOL" view examples/car.kdl
refuses '--features view' "$GAMBOL" "${render[@]}"

# With a test among the targets, cargo shares all that it can with the build of the README's tests.
cargo test --locked --workspace --features view --test gpu -- --nocapture
if [[ $CORPUS ]]; then
    GAMBOL_SHARED=$CORPUS/.. cargo test --locked --workspace --features view --test gpu -- --nocapture --ignored real_
fi
cargo test --locked --workspace --features view --lib viewer::
cargo build --locked --workspace --features view --bin gambol --test gpu
refuses '--backend cpu' env VK_ICD_FILENAMES="$folder/none.json" "$TARGET/debug/gambol" "${render[@]}"
"$TARGET/debug/gambol" "${render[@]}"
test -s "$folder/car.png"
"$PYTHON" .ci/checks/viewer.py "$TARGET/debug/gambol"
