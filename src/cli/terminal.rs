//! What goes to standard error: colour and progress on a terminal, and plain text anywhere else.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clap::builder::styling::AnsiColor;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) fn report(error: &anyhow::Error) {
    let style = AnsiColor::Red.on_default().bold();
    // Only the heading goes through the stream that strips colour, so that a program's message
    // arrives as it was raised. If standard error is closed, the status is all that is left.
    let _ = write!(anstream::stderr(), "{style}error:{style:#} ")
        .and_then(|()| writeln!(io::stderr(), "{error:#}"));
}

/// Runs `work`, and if that takes long, shows a spinner with the message that it last set.
pub(super) fn with_progress<T>(message: &str, work: impl FnOnce(&ProgressBar) -> T) -> T {
    let bar = ProgressBar::hidden().with_message(message.to_owned());
    if !io::stderr().is_terminal() {
        return work(&bar);
    }
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    bar.set_style(style.expect("the template is well formed"));
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let bar = &bar;
        scope.spawn(move || {
            let lasts = |time| done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if lasts(PATIENCE) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while lasts(PATIENCE / 5) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        let _working = working;
        work(bar)
    })
}
