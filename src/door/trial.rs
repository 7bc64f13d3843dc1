//! The process that runs a trial. It is not the door's bridge, which may not use the network.
//!
//! It ends its run and removes the throwaway home when its stdin closes, so it does that even if Steward is killed.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::bridge::{self, Launch, MARK};
use crate::model::trial::{Ending, Happening};

/// They follow the door's modules, and each comes after those that it imports.
const MODULES: [(&str, &str); 5] = [
    (
        "throwaway",
        include_str!("../../assets/bridge/throwaway.py"),
    ),
    (
        "processes",
        include_str!("../../assets/bridge/processes.py"),
    ),
    (
        "trial_record",
        include_str!("../../assets/bridge/trial_record.py"),
    ),
    (
        "trial_run",
        include_str!("../../assets/bridge/trial_run.py"),
    ),
    ("trial", include_str!("../../assets/bridge/trial.py")),
];
/// How long it may take to end its run and clear up, which includes waiting for a login's refresh.
const CLEARING_UP: Duration = Duration::from_secs(40);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Runs it to its end. `request` is what `assets/bridge/trial.py` takes, less what `launch` knows.
pub fn run(
    launch: &Launch<'_>,
    mut request: Value,
    time_limit: Duration,
    tell: &mut dyn FnMut(Happening),
    stop: &AtomicBool,
) -> Ending {
    let failed = |why: String| Ending {
        error: Some(why),
        ..Ending::default()
    };
    request["env"] = json!(launch.profile_variables());
    request["source"] = json!(launch.install.source);
    request["packages"] = json!(launch.install.packages);
    request["home"] = json!(launch.home.to_string_lossy());
    let mut child = match launch.command(time_limit.as_secs()).spawn() {
        Ok(child) => child,
        Err(error) => {
            return failed(format!(
                "cannot start {}: {error}",
                launch.install.python.display()
            ));
        }
    };
    let happenings = listen(&mut child);
    let last_words = bridge::last_line_of(child.stderr.take());
    let mut stdin = child.stdin.take();
    if let Some(stdin) = &mut stdin {
        let modules = [&bridge::MODULES[..], &MODULES].concat();
        // If it has died, the missing ending says so.
        let _ = stdin.write_all(format!("{}\n{request}\n", json!(modules)).as_bytes());
    }
    let mut deadline = Instant::now() + time_limit + CLEARING_UP;
    let mut ending = None;
    while ending.is_none() && Instant::now() < deadline {
        if stop.load(Ordering::Relaxed) && stdin.take().is_some() {
            deadline = Instant::now() + CLEARING_UP;
        }
        match happenings.recv_timeout(LOOK_EVERY) {
            Ok(Happening::End(end)) => ending = Some(end),
            Ok(happening) => tell(happening),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    drop(stdin);
    let _ = child.kill().and_then(|()| child.wait());
    ending.unwrap_or_else(|| {
        let said = last_words
            .recv_timeout(Duration::from_millis(200))
            .unwrap_or_default();
        let why = format!(
            "the trial's process ended without an answer: {}",
            said.trim()
        );
        failed(why.trim_end_matches([':', ' ']).into())
    })
}

fn listen(child: &mut Child) -> Receiver<Happening> {
    let (send, happenings) = mpsc::channel();
    let stdout = child.stdout.take();
    std::thread::spawn(move || {
        for line in BufReader::new(stdout?).split(b'\n') {
            if let Some(event) = line.ok()?.strip_prefix(MARK.as_bytes()) {
                let unread = |error| Happening::Remark {
                    text: format!("a step of the run cannot be read: {error}"),
                };
                send.send(serde_json::from_slice(event).unwrap_or_else(unread))
                    .ok()?;
            }
        }
        Some(())
    });
    happenings
}

/// Removes the throwaway homes of trials that were killed together with their process, which would have done it.
/// Those in a container, or of another user, go at that one's next trial.
pub fn clear_up_after_kills() -> std::io::Result<()> {
    let user = nix::unistd::geteuid().as_raw();
    let shelf = std::env::temp_dir().join(format!("steward-trials-{user}"));
    let found = shelf.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user {
        return Ok(());
    }
    // A trial holds this lock until it has locked its own folder.
    let lock = File::open(&shelf)?;
    lock.try_lock()?;
    for entry in std::fs::read_dir(&shelf)? {
        let path = entry?.path();
        if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            std::fs::remove_dir_all(path)?;
        }
    }
    std::fs::remove_dir(shelf)
}
