//! Running long work without the GIL, while Python still hears Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::messages::Result;

/// How often signals are looked for.
const POLL: Duration = Duration::from_millis(20);
/// How long interrupted work has to remove its temporary files, before it is left to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// As a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

pub type Flag = Arc<AtomicBool>;

/// Does the work on a thread of its own. If a signal handler raises, `stop` is set, and stays so.
///
/// The work should take its locks first, and then compute in the pool. A thread of the pool that held a lock could
/// pick up other work that waits for it.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    stop: &Flag,
    work: impl FnOnce(&ThreadPool) -> Result<T> + Send + 'static,
) -> Result<T> {
    crate::scripting::refuse_within_script()?;
    let pool = pool()?;
    let (sender, mut receiver) = mpsc::channel();
    let thread = std::thread::spawn(move || drop(sender.send(work(pool))));
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    loop {
        match wait(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("only a panic sends nothing"))
            }
        }
        if let Err(raised) = py.check_signals() {
            stop.store(true, Ordering::Relaxed);
            drop(wait(GRACE));
            return Err(raised.into());
        }
    }
}

/// A forked process has none of its parent's threads, so each process makes its own pool.
fn pool() -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut known = lock(&POOL);
    let process = std::process::id();
    if let Some((_, pool)) = known.filter(|&(owner, _)| owner == process) {
        return Ok(pool);
    }
    let built = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let pool = built.map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
    Ok(known.insert((process, Box::leak(Box::new(pool)))).1)
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
