//! Noticing that the user wants a long job to stop.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::signal;

const SIGNALS: &[c_int] = &[
    signal::SIGINT,
    signal::SIGTERM,
    #[cfg(unix)]
    signal::SIGHUP,
];

pub(super) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on, Ctrl-C, a request to terminate and a hangup are noted, and end nothing.
    ///
    /// A signal that is ignored, as a hangup is under `nohup`, gets no handler. Child processes
    /// inherit that a signal is ignored, but would get the default action in place of a handler.
    pub(super) fn watch() -> io::Result<Self> {
        let has_come = Arc::new(AtomicBool::new(false));
        for &signal in SIGNALS.iter().filter(|&&signal| !is_ignored(signal)) {
            signal_hook::flag::register(signal, has_come.clone())?;
        }
        Ok(Self(has_come))
    }

    pub(super) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "std cannot ask what a signal does")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}
