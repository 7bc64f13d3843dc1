//! A real Hermes that writes beside Steward, and ways to hold Steward between its recheck and its write.

use crate::support::{Ran, Sandbox, eventually};
use crate::writing::bench::{Bench, text};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, mkfifo};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

/// The text that the rival writes, wherever it writes.
pub const THEIRS: &str = "Theirs.";

/// The moves of `rival.py`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Prompt,
    Pause,
    /// Records a run, as the scheduler does.
    Run,
    Remove,
    Output,
    Note,
    TakeName,
    TakeId,
    Setting,
    Stop,
    /// Queues a message of its own for the job.
    Enqueue,
}

pub struct Rival {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Rival {
    pub fn start(sandbox: &Sandbox, python: &Path) -> Self {
        let mut child = sandbox
            .program(python)
            .env("HERMES_HOME", &sandbox.home)
            .args(["-B", "-c", include_str!("rival.py")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self { child, answers }
    }

    fn ask(&mut self, name: &str, subject: &str) -> bool {
        let requests = self.child.stdin.as_mut().unwrap();
        writeln!(requests, "{}", json!([name, subject])).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).unwrap_or_else(|_| panic!("{name} ended the rival"))
    }

    pub fn has(&mut self, module: &str) -> bool {
        self.ask("Has", module)
    }

    /// False when Steward came first and left nothing for the move to do.
    pub fn makes(&mut self, its_move: Move, job: &str) -> bool {
        self.ask(&format!("{its_move:?}"), job)
    }

    pub fn locks(&mut self) {
        self.ask("Lock", "");
    }

    /// Whether another process waits for the lock that the rival holds.
    pub fn is_lock_wanted(&mut self) -> bool {
        self.ask("IsLockWanted", "")
    }

    /// Sends what waits in the delivery queue, as a gateway does, to `sent-JOB` beside the home.
    pub fn drains(&mut self) {
        self.ask("Drain", "");
    }

    pub fn unlocks(&mut self) {
        self.ask("Unlock", "");
    }
}

impl Drop for Rival {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        let _ = self.child.wait();
    }
}

/// Stands in for Hermes's interpreter, and holds each of Steward's orders until the test lets it through.
/// A failpoint stops a process once; this stops every row of an apply.
pub struct Gate {
    dir: PathBuf,
    passes: File,
}

impl Gate {
    pub fn before(python: &Path, dir: PathBuf) -> Self {
        let script = format!(
            r#"#!/bin/sh
[ -n "$GATE" ] || exec '{python}' "$@"
while IFS= read -r order; do
  printf '%s\n' "$order" > "$GATE/next" && mv "$GATE/next" "$GATE/order"
  read -r _ < "$GATE/passes"
  printf '%s\n' "$order"
done | '{python}' "$@" | while IFS= read -r reply; do
  [ -z "$reply" ] || : > "$GATE/answered"
  printf '%s\n' "$reply"
done
"#,
            python = python.display()
        );
        std::fs::create_dir(&dir).unwrap();
        mkfifo(&dir.join("passes"), Mode::S_IRWXU).unwrap();
        let mut options = File::options();
        let passes = options.read(true).write(true).open(dir.join("passes"));
        let gate = Self {
            dir,
            passes: passes.unwrap(),
        };
        std::fs::write(gate.interpreter(), script).unwrap();
        std::fs::set_permissions(gate.interpreter(), PermissionsExt::from_mode(0o700)).unwrap();
        gate
    }

    pub fn interpreter(&self) -> PathBuf {
        self.dir.join("python")
    }

    /// Runs a command. `on_order` gets each order as it is held, and must call [`Gate::open`] once.
    pub fn run(&self, mut command: Command, mut on_order: impl FnMut(&str)) -> Ran {
        command.env("GATE", &self.dir);
        let steward = std::thread::spawn(move || command.output().unwrap());
        let held = self.dir.join("order");
        while let Some(order) = eventually("an order, or the end", || {
            let order = std::fs::read_to_string(&held).ok();
            (order.is_some() || steward.is_finished()).then_some(order)
        }) {
            std::fs::remove_file(&held).unwrap();
            on_order(&order);
        }
        steward.join().unwrap().into()
    }

    /// Whether Hermes has answered the order that was last let through.
    pub fn is_answered(&self) -> bool {
        self.dir.join("answered").exists()
    }

    pub fn open(&self) {
        let _ = std::fs::remove_file(self.dir.join("answered"));
        writeln!(&self.passes).unwrap();
    }
}

pub fn start(command: &mut Command) -> Child {
    let command = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

/// Runs a command, and does something while it is stopped at a failpoint.
pub fn interrupted(mut command: Command, step: &str, meanwhile: impl FnOnce()) -> Ran {
    let child = start(command.env("STEWARD_FAILPOINT", format!("{step}:stop")));
    let pid = Pid::from_raw(child.id() as i32);
    let status = waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
    assert_eq!(status, WaitStatus::Stopped(pid, Signal::SIGSTOP));
    meanwhile();
    kill(pid, Signal::SIGCONT).unwrap();
    child.wait_with_output().unwrap().into()
}

/// What is kept of one job, in the home or in Trash.
#[derive(Debug, Default)]
pub struct Remains {
    /// Null when there is none.
    pub record: Value,
    pub notes: Vec<String>,
    pub outputs: Vec<String>,
}

fn texts_in(folder: PathBuf) -> Vec<String> {
    let files = std::fs::read_dir(folder).into_iter().flatten();
    files
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect()
}

impl Remains {
    pub fn in_home(bench: &Bench, id: &str) -> Self {
        let notes = bench.notes(id);
        let notes = notes.as_object().unwrap().values();
        let record = bench.jobs().into_iter().find(|job| job["id"] == id);
        Self {
            record: record.unwrap_or_default(),
            notes: notes.map(|note| text(note).into()).collect(),
            outputs: texts_in(bench.home.join("cron/output").join(id)),
        }
    }

    pub fn in_trash(bench: &Bench, id: &str) -> Self {
        let captures = std::fs::read_dir(bench.ledger().join("captures"));
        for capture in captures.into_iter().flatten().map(|it| it.unwrap().path()) {
            let manifest = std::fs::read(capture.join("job.json")).unwrap_or_default();
            let trashed =
                &serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["trashed"];
            if trashed["record"]["id"] == id {
                let notes = trashed["notes"].as_array().unwrap().iter();
                return Self {
                    record: trashed["record"].clone(),
                    notes: notes.map(|note| text(&note["value"]).into()).collect(),
                    outputs: texts_in(capture.join("outputs")),
                };
            }
        }
        Self::default()
    }

    /// Whether this shows the rival's change to the job.
    pub fn show(&self, its_move: Move) -> bool {
        match its_move {
            Move::Prompt | Move::TakeId => self.record["prompt"] == THEIRS,
            Move::Pause => {
                self.record["paused_reason"] == THEIRS && self.record["enabled"] == false
            }
            Move::Run => self.record["repeat"]["completed"] == 1,
            Move::Remove => self.record.is_null(),
            Move::Output => self.outputs.iter().any(|output| output == THEIRS),
            Move::Note => self.notes.iter().any(|note| note == THEIRS),
            Move::TakeName | Move::Setting | Move::Stop | Move::Enqueue => {
                unreachable!("it changes no job")
            }
        }
    }
}
