#!/bin/bash
# The public API against its listing. A line that goes or changes breaks someone's program; one that comes is for good.
set -euo pipefail
RUSTDOCFLAGS='-D warnings' cargo doc --locked --quiet --no-deps --workspace --exclude gambol-cli --lib --examples --features view
"$PYTHON" .ci/checks/api.py "$TARGET/doc/gambol" "$GAMBOL" >"$TARGET/api.txt"
diff -u tests/compat/api.txt "$TARGET/api.txt" || { echo "If that is meant, copy $TARGET/api.txt over the listing."; exit 1; }
