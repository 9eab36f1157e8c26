//! A progress bar on a terminal.

use std::path::Path;
use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

use crate::console::plain;

static LATEST: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// A function for `Render::on_progress`. The bar goes when that is dropped.
pub fn bar(output: &Path) -> impl Fn(u64, u64) -> bool + use<> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("a valid template");
    let name = plain(&output.file_name().unwrap_or_default().to_string_lossy());
    let bar = ProgressBar::no_length().with_style(style).with_message(name).with_finish(ProgressFinish::AndClear);
    if let Ok(mut latest) = LATEST.lock() {
        *latest = Some(bar.downgrade());
    }
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
        if done == total {
            bar.finish_and_clear();
        }
        true
    }
}

/// Takes the bar off the terminal, when the process ends in the middle of the work.
pub fn clear() {
    if let Some(bar) = LATEST.lock().ok().and_then(|latest| latest.as_ref()?.upgrade()) {
        bar.finish_and_clear();
    }
}
