//! A progress bar on a terminal, and stopping cleanly on Ctrl-C.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::console::plain;

static SIGNALLED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

pub fn is_interrupted() -> bool {
    SIGNALLED.get().is_some_and(|signalled| signalled.load(Ordering::Relaxed))
}

/// From when one is made, the first interruption asks the work to stop, so that it can remove its
/// temporary files. A second ends the process at once.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(output: &Path) -> Self {
        SIGNALLED.get_or_init(|| {
            let signalled = Arc::new(AtomicBool::new(false));
            for signal in [SIGINT, SIGTERM] {
                // If a handler cannot be set, the signal ends the process, and the earlier output is still whole.
                let _ = flag::register_conditional_default(signal, signalled.clone())
                    .and(flag::register(signal, signalled.clone()));
            }
            // Once this is caught, a write past `ulimit -f` is an ordinary error.
            #[cfg(unix)]
            let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
            signalled
        });
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("a valid template");
        let name = plain(&output.file_name().unwrap_or_default().to_string_lossy());
        Self(ProgressBar::no_length().with_style(style).with_message(name).with_finish(ProgressFinish::AndClear))
    }

    /// Returns whether to go on.
    pub fn report(&self, done: u64, total: u64) -> bool {
        self.0.set_length(total);
        self.0.set_position(done);
        if done == total {
            self.0.finish_and_clear();
        }
        !is_interrupted()
    }
}
