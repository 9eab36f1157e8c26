//! Fuzzes the reader that `READER` names. CONTRIBUTING.md has the command.

#![no_main]

mod exercise;

use std::sync::LazyLock;

static BENCH: LazyLock<exercise::Bench> = LazyLock::new(|| {
    let reader = std::env::var("READER").expect("READER must name a folder of fuzz/seeds");
    exercise::Bench::new(&reader, &std::env::temp_dir().join(format!("gambol-fuzz-{}", std::process::id())))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    BENCH.accepts(bytes);
});
