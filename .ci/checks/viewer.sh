#!/bin/bash
# Builds the viewer, runs its unit tests, and drives its real window under Xvfb on a software Vulkan driver.
set -euo pipefail
missing=()
for package in xvfb xdotool mesa-vulkan-drivers libvulkan1 libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1; do
    dpkg -s "$package" >/dev/null 2>&1 || missing+=("$package")
done
if ((${#missing[@]})); then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
fi

# A default build holds none of the viewer, and says how to get it.
if cargo tree --locked --edges normal | grep -E 'eframe|wgpu|winit'; then exit 1; fi
("$GAMBOL" view examples/car.kdl 2>&1 || true) | grep -q -- '--features view'

cargo test --locked --features view --lib viewer::
cargo build --locked --features view
"$PYTHON" .ci/checks/viewer.py "${CARGO_TARGET_DIR:-target}/debug/gambol"
