//! Asking a user's command whether a candidate of `reduce` is interesting.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::interrupt::Interrupt;

#[derive(Args)]
pub(super) struct JudgeArgs {
    /// How the command ends on an interesting candidate
    #[arg(long, value_enum, value_name = "END", default_value_t = End::Success)]
    keep_if: End,
    /// The command must also print this, on either stream
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    matching: Option<String>,
    /// Stop each run of the command after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// The program and its arguments, run without a shell. The candidate's file takes the place of
    /// each argument {}, or else comes last
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl JudgeArgs {
    /// The program and its arguments, any of which may name a file that it reads.
    pub(super) fn words(&self) -> Vec<PathBuf> {
        self.command.iter().map(PathBuf::from).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum End {
    /// With status 0
    Success,
    /// With another status, or by a signal
    Failure,
    /// Not in time
    Timeout,
}

fn seconds(text: &str) -> Result<Duration> {
    let time = Duration::try_from_secs_f64(text.parse()?)?;
    ensure!(!time.is_zero(), "it must be more than 0");
    Ok(time)
}

pub(super) struct Judge<'a> {
    args: &'a JudgeArgs,
    folder: TempDir,
    interrupt: Interrupt,
}

/// How one run went.
pub(super) struct Verdict {
    pub(super) is_interesting: bool,
    /// `None` after a timeout.
    status: Option<ExitStatus>,
    has_match: bool,
    output: String,
}

impl<'a> Judge<'a> {
    pub(super) fn new(args: &'a JudgeArgs) -> Result<Self> {
        Ok(Self { args, interrupt: Interrupt::watch()?, folder: tempfile::tempdir()? })
    }

    pub(super) fn run(&self, candidate: &str) -> Result<Verdict> {
        let [file, log] = ["candidate.ir", "output"].map(|name| self.folder.path().join(name));
        let run = || {
            fs::write(&file, candidate)?;
            // Unlike a pipe, a file never makes the command wait.
            let status = self.wait(self.spawn(&file, File::create(&log)?)?)?;
            io::Result::Ok((status, String::from_utf8_lossy(&fs::read(&log)?).into_owned()))
        };
        let (status, output) =
            run().with_context(|| format!("cannot run `{}`", self.args.command[0].display()))?;
        ensure!(!self.interrupt.has_come(), "interrupted");
        let end = match status {
            Some(status) if status.success() => End::Success,
            Some(_) => End::Failure,
            None => End::Timeout,
        };
        let has_match = self.args.matching.as_ref().is_none_or(|text| output.contains(text));
        let is_interesting = end == self.args.keep_if && has_match;
        Ok(Verdict { is_interesting, status, has_match, output })
    }

    fn spawn(&self, file: &Path, log: File) -> io::Result<Child> {
        let (mut command, args) = (Command::new(&self.args.command[0]), &self.args.command[1..]);
        let is_hole = |arg: &OsStr| arg == "{}";
        command.args(args.iter().map(|arg| if is_hole(arg) { file.as_os_str() } else { arg }));
        command.args(args.iter().all(|arg| !is_hole(arg)).then_some(file));
        // In a group of its own, a script can be stopped with all that it started.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
    }

    fn wait(&self, mut child: Child) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        while let Some(left) = self.args.timeout.checked_sub(start.elapsed())
            && !self.interrupt.has_come()
        {
            if let Some(status) = child.wait_timeout(left.min(Duration::from_millis(100)))? {
                return Ok(Some(status));
            }
        }
        #[cfg(unix)]
        #[allow(unsafe_code, reason = "std cannot signal a group")]
        // SAFETY: `killpg` touches no memory. The child has not been reaped, so its id is still its
        // own.
        unsafe {
            libc::killpg(child.id() as libc::pid_t, libc::SIGKILL);
        }
        child.kill().and_then(|()| child.wait()).map(|_| None)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "the command ended with {status}")?,
            None => write!(f, "the command timed out")?,
        }
        if !self.has_match {
            write!(f, ", and did not print the text of --matching")?;
        }
        self.output.lines().take(10).try_for_each(|line| write!(f, "\n  | {line}"))
    }
}
