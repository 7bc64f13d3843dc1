//! Runs the operator's shell commands. Stored text reaches them on stdin alone.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use wait_timeout::ChildExt;

use crate::config::NotifyFormat;
use crate::engine::Engine;
use crate::engine::alerts::message::message;
use crate::ledger::archive::{AlertEvent, Milestone};
use crate::model::error::{Error, Result};
use crate::model::time::MINUTE;
use crate::text::{Redactor, Shown};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Notifier {
    pub command: String,
    pub format: NotifyFormat,
    pub timeout: Duration,
}

impl Notifier {
    pub fn send(&self, engine: &Engine, redactor: &Redactor) -> Result<bool> {
        let audience = engine.audience();
        let Some(_lock) = engine.archive.lock_outbox(&audience)? else {
            return Ok(false);
        };
        let (numbers, events): (Vec<i64>, Vec<_>) =
            engine.archive.outbox(&audience)?.into_iter().unzip();
        let sent = self.deliver(engine, &events, redactor)?;
        let Some(last) = numbers[..sent].last() else {
            return Ok(false);
        };
        crate::failpoint::reach("notified");
        let transaction = engine.archive.begin(PATIENCE, || engine.clock().now)?;
        transaction.dequeue(&audience, *last)?;
        transaction.commit().map(|()| true)
    }

    /// Sends as many of the events as one message holds, and says how many those were.
    pub(super) fn deliver(
        &self,
        engine: &Engine,
        events: &[AlertEvent],
        redactor: &Redactor,
    ) -> Result<usize> {
        if events.is_empty() {
            return Ok(0);
        }
        let message = message(&engine.place(), events, self.format, redactor);
        run_with_input("notify", &self.command, message.body, self.timeout)
            .map_err(|error| error.hint("The message is kept, and is tried again."))?;
        Ok(message.events)
    }
}

/// Runs the heartbeat command, unless a recorder has run it in the last minute.
pub fn beat(engine: &Engine, command: &str, timeout: Duration) -> Result<()> {
    let transaction = engine.archive.begin(PATIENCE, || engine.clock().now)?;
    if transaction
        .advance(Milestone::Heartbeat(&engine.audience()))?
        .is_some_and(|last| (0..MINUTE).contains(&transaction.now.since(last)))
    {
        return Ok(());
    }
    transaction.commit()?;
    run_with_input("heartbeat", command, Shown::default(), timeout)
}

/// What the command prints goes to stderr, which keeps stdout for Steward's own JSON.
pub fn run_with_input(role: &str, command: &str, input: Shown, timeout: Duration) -> Result<()> {
    let failed = |why: String| Error::failed(format!("the {role} command {why}"));
    let mut shell = Command::new("sh");
    // In a group of its own, so that a timeout also ends whatever it has started.
    shell
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(std::io::stderr())
        .process_group(0);
    let mut child = shell
        .spawn()
        .map_err(|error| failed(format!("cannot be started: {error}")))?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command that does not read must not block us.
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    }
    let why = match child.wait_timeout(timeout) {
        Ok(Some(status)) if status.success() => return Ok(()),
        Ok(Some(status)) => format!("ended with {status}"),
        Ok(None) => {
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            let _ = child.wait();
            format!("did not end in {} s, and was stopped", timeout.as_secs())
        }
        Err(error) => format!("cannot be waited for: {error}"),
    };
    Err(failed(why))
}
