//! The temporary files and the encoders of outputs that are not yet whole, for a program that a signal is about to end.
//!
//! Nothing is listed, and no lock is taken, until a program calls [`track`]. So a library's host may fork at any time.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, Weak};

#[derive(Default)]
pub(crate) struct Unfinished {
    pub(crate) files: BTreeSet<PathBuf>,
    pub(crate) encoders: Vec<Weak<Mutex<Child>>>,
}

static UNFINISHED: OnceLock<Mutex<Unfinished>> = OnceLock::new();

/// Starts listing, so that [`discard`] finds all that is begun from now on.
pub fn track() {
    UNFINISHED.get_or_init(Mutex::default);
}

/// Makes or renames files, or starts an encoder, as one step: [`discard`] comes wholly before it or wholly after.
pub(crate) fn change<T>(step: impl FnOnce(&mut Unfinished) -> T) -> T {
    match UNFINISHED.get() {
        Some(unfinished) => step(&mut lock(unfinished)),
        None => step(&mut Unfinished::default()),
    }
}

/// Removes all that is unfinished. From then on a thread that begins or commits an output waits for ever, as does a
/// second caller, so the first must end the process.
pub fn discard() {
    let Some(unfinished) = UNFINISHED.get().map(lock) else { return };
    // Encoders go first, since one that is still starting would make its file again.
    for encoder in unfinished.encoders.iter().filter_map(Weak::upgrade) {
        kill(&encoder);
    }
    for file in &unfinished.files {
        // One that was abandoned earlier is gone already.
        let _ = std::fs::remove_file(file);
    }
    std::mem::forget(unfinished);
}

pub(crate) fn kill(process: &Mutex<Child>) {
    let mut process = lock(process);
    // Both fail harmlessly if it has ended already.
    let _ = process.kill().and_then(|()| process.wait());
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
