//! A progress bar on a terminal.

use std::path::Path;
use std::sync::{Mutex, OnceLock};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

use crate::console::plain;

static LATEST: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// A function for `Render::on_progress`. The bar goes when that is dropped.
pub fn bar(output: &Path) -> impl Fn(u64, u64) -> bool + use<> {
    let bar = new_bar(output);
    move |done, total| {
        if let Ok(mut latest) = LATEST.lock() {
            *latest = Some(bar.downgrade());
        }
        advance(&bar, done, total);
        true
    }
}

/// A function for `Scene::on_planning`. It shows the first pass over a scene, unless another bar is showing that already.
pub fn planning() -> impl Fn(u64, u64) {
    let own = OnceLock::new();
    move |done, total| {
        let Ok(mut latest) = LATEST.lock() else { return };
        let (bar, is_shown) = own.get_or_init(|| (new_bar(Path::new("simulating")), latest.is_none()));
        if *is_shown && !bar.is_finished() {
            *latest = Some(bar.downgrade());
            advance(bar, done, total);
        }
    }
}

fn new_bar(output: &Path) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("a valid template");
    let name = plain(&output.file_name().unwrap_or_default().to_string_lossy());
    ProgressBar::no_length().with_style(style).with_message(name).with_finish(ProgressFinish::AndClear)
}

fn advance(bar: &ProgressBar, done: u64, total: u64) {
    bar.set_length(total);
    bar.set_position(done);
    if done == total {
        bar.finish_and_clear();
    }
}

/// Takes the bar off the terminal, when the process ends in the middle of the work.
pub fn clear() {
    if let Some(bar) = LATEST.lock().ok().and_then(|latest| latest.as_ref()?.upgrade()) {
        bar.finish_and_clear();
    }
}
