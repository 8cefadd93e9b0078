//! Running a contender in processes of its own, under the conditions that all share.

use std::ffi::OsStr;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::pages::{Pages, better};

/// The most processes for each size of page. Not every one gets the huge pages that it asks for.
const PROCESSES: usize = 3;
/// No further process starts once those on the same pages have taken this long.
const BUDGET: Duration = Duration::from_secs(2);

/// The exit statuses by which `timeout` says that the time was up, or the program is missing.
const GIVEN_UP: [i32; 2] = [124, 127];

/// The seconds of one job. There are none if the contender is missing, or was given up.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub(crate) small_pages: Option<f64>,
    huge_pages: Option<f64>,
}

impl Timing {
    pub(crate) fn of(mut process: impl FnMut(Pages) -> Option<f64>) -> Self {
        let [timing] = Self::of_each(|pages| Some([process(pages)?]));
        timing
    }

    /// For a `process` that times several jobs.
    pub(crate) fn of_each<const N: usize>(
        mut process: impl FnMut(Pages) -> Option<[f64; N]>,
    ) -> [Self; N] {
        // What is given up on huge pages is not tried on small ones.
        let Some(huge) = best(|| process(Pages::Huge)) else { return [Self::default(); N] };
        let small = best(|| process(Pages::Small));
        std::array::from_fn(|job| Self {
            small_pages: small.map(|times| times[job]),
            huge_pages: Some(huge[job]),
        })
    }

    pub(crate) fn better(self) -> Option<f64> {
        better(self.small_pages, self.huge_pages)
    }
}

fn best<const N: usize>(mut process: impl FnMut() -> Option<[f64; N]>) -> Option<[f64; N]> {
    let start = Instant::now();
    let first = process()?;
    let others = (1..PROCESSES).take_while(|_| start.elapsed() < BUDGET).filter_map(|_| process());
    Some(others.fold(first, |least, times| std::array::from_fn(|job| least[job].min(times[job]))))
}

/// A command that is given up after `patience`, set-up included.
pub(crate) fn command(program: impl AsRef<OsStr>, pages: Pages, patience: Duration) -> Command {
    let mut command = Command::new("timeout");
    pages.apply(&mut command).arg(patience.as_secs().to_string()).arg(program);
    command
}

/// All that the command printed, if it is installed and succeeded in time.
pub(crate) fn output(command: &mut Command) -> Option<String> {
    let done = command.output().ok()?;
    let text = String::from_utf8([done.stdout, done.stderr].concat()).ok()?;
    if !done.status.success() && done.status.code().is_none_or(|code| !GIVEN_UP.contains(&code)) {
        eprintln!("{command:?} ended with {}\n{text}", done.status);
    }
    done.status.success().then_some(text)
}
