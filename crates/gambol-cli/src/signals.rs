//! Ending at the first Ctrl-C, `kill` or hang-up, whatever the work is doing, and leaving no temporary file.
//!
//! A handler may do almost nothing, so it only notes the signal. A thread of its own sees that, and cleans up.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use gambol_formats::unfinished;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

const POLL: Duration = Duration::from_millis(20);
/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// The signal that came, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Once this is set, a further signal ends the process at once. Sooner would be too soon: `timeout`, and a terminal
/// that closes, each send two.
static IS_CLEAN: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static EXITS_WITH_STATUS: AtomicBool = AtomicBool::new(false);

/// With `exits_with_status`, SIGINT and SIGTERM give a message and the status 130. Otherwise the process dies by the
/// signal, as it would with no handler.
pub fn watch(exits_with_status: bool) {
    EXITS_WITH_STATUS.store(exits_with_status, Ordering::Relaxed);
    unfinished::track();
    let watcher = std::thread::Builder::new().spawn(|| {
        loop {
            std::thread::sleep(POLL);
            obey();
        }
    });
    // With no watcher or no handler a signal still ends the process, and the earlier output is still whole.
    if watcher.is_ok() {
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            let _ = flag::register_conditional_default(signal, IS_CLEAN.clone())
                .and_then(|_| flag::register_usize(signal, SIGNAL.clone(), signal as usize));
        }
    }
    // Once this is caught, a write past `ulimit -f` is an ordinary error.
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

/// Ends the process if a signal has come. Call it before reporting a failure, since the same signal may have caused
/// that, by ending ffmpeg.
pub fn obey() {
    let signal = SIGNAL.load(Ordering::SeqCst) as c_int;
    if signal == 0 {
        return;
    }
    unfinished::discard();
    IS_CLEAN.store(true, Ordering::SeqCst);
    if EXITS_WITH_STATUS.load(Ordering::Relaxed) && matches!(signal, SIGINT | SIGTERM) {
        crate::progress::clear();
        crate::console::report(["error: stopped; nothing was written that was not whole"]);
    } else {
        let _ = low_level::emulate_default_handler(signal);
    }
    // Other threads are still at work, so the handlers that `std::process::exit` runs are not safe.
    low_level::exit(INTERRUPTED)
}

/// SIGHUP, unless it is ignored, as under `nohup`.
#[cfg(unix)]
#[allow(unsafe_code)]
fn hang_up() -> Option<c_int> {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes the present one into it.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action
    };
    (action.sa_sigaction != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<c_int> {
    None
}
