//! Checks of the disk beneath a profile, and of the snapshot that would bring its stores back.

use crate::health::finding::{Code, Finding, Severity};
use crate::home::io::filesystem::Unwritable;
use crate::home::io::sizes;
use crate::home::stores::logs;
use crate::home::stores::snapshots::LeftOut;
use crate::home::{Reader, STATE, Store, link};
use crate::model::{Clock, Job};

pub fn risks(reader: &Reader, store: &Store, clock: &Clock) -> Vec<Finding> {
    let around = link::surroundings(reader, store);
    let mut findings = Vec::new();
    if let Some(kind) = around.risky_filesystem {
        let prefix = &store.dir.prefix;
        let message =
            format!("{prefix}{STATE} uses WAL on a {kind} filesystem, where it can be corrupted");
        findings.push(risk(
            store,
            STATE,
            message,
            "Move the home to a local disk or a named volume.",
        ));
    }
    findings.extend(unwritable_cron(reader, store, clock));
    findings.extend(unsaved_chats(reader, store, clock));
    let lacks_sessions = around.not_in_snapshot.iter().find(|it| it.file == STATE);
    findings.extend(lacks_sessions.map(|left_out| incomplete_snapshot(store, left_out)));
    findings
}

fn risk(store: &Store, subject: &str, message: String, hint: &str) -> Finding {
    Finding::new(&store.dir.name, Code::StorageRisk, message, hint).about(subject)
}

fn on_a_full_disk(store: &Store, finding: Finding) -> Finding {
    let mut hint = finding.hint.clone();
    if let Some(largest) = sizes::largest_first(&store.dir).first() {
        hint += &format!(
            " The largest here is {}{}, with {}",
            store.dir.prefix,
            largest.path,
            largest.words()
        );
        hint += &largest
            .pruning(&store.dir)
            .map_or(".".into(), |way| format!(": {way}."));
    }
    Finding {
        cause: Some("the full disk".into()),
        hint,
        ..finding
    }
}

fn unwritable_cron(reader: &Reader, store: &Store, clock: &Clock) -> Option<Finding> {
    if !store.jobs().jobs.iter().any(Job::is_active) {
        return None;
    }
    let finding = |what: &str, hint: &str| {
        let message = format!(
            "{}cron/ {what}, so the scheduler skips its jobs",
            store.dir.prefix
        );
        risk(store, "cron", message, hint)
    };
    // A scheduler that ticks can write there, so a read-only mount is only our view of the home.
    let is_ticking = store.vitals().ticked_lately(clock.now);
    match link::surroundings(reader, store).cron_unwritable? {
        Unwritable::DiskFull => Some(on_a_full_disk(
            store,
            finding("is on a full disk", "Free some space."),
        )),
        Unwritable::MountedReadOnly | Unwritable::NoPermission if is_ticking => None,
        Unwritable::MountedReadOnly => {
            Some(finding("is mounted read-only", "Mount it for writing."))
        }
        Unwritable::NoPermission => Some(finding(
            "may not be written by its owner",
            "Give its owner permission to write.",
        )),
    }
}

fn unsaved_chats(reader: &Reader, store: &Store, clock: &Clock) -> Option<Finding> {
    let is_disk_full = link::surroundings(reader, store).is_disk_full;
    let vitals = store.vitals();
    let finding = |what: String, hint| {
        risk(
            store,
            "chats",
            format!("{what}, so chats fail or are not saved"),
            hint,
        )
    };
    let state = format!("{}{STATE}", store.dir.prefix);
    if vitals.session_store_is_down && vitals.gateway_alive(clock.now) {
        let what = format!("the gateway cannot use {state}");
        return Some(if is_disk_full {
            on_a_full_disk(store, finding(what + " on a full disk", "Free some space."))
        } else if logs::last_errors_blame_a_full_disk(&store.dir) {
            let hint = "Free some space, and restart the gateway if this stays.";
            on_a_full_disk(
                store,
                finding(what + " (the log says that the disk is full)", hint),
            )
        } else {
            finding(
                what,
                "See logs/errors.log for the error, then restart the gateway.",
            )
        });
    }
    // Where there are jobs, their finding names the disk already.
    let has_jobs = store.jobs().jobs.iter().any(Job::is_active);
    (is_disk_full && !has_jobs).then(|| {
        on_a_full_disk(
            store,
            finding(format!("{state} is on a full disk"), "Free some space."),
        )
    })
}

fn incomplete_snapshot(store: &Store, left_out: &LeftOut) -> Finding {
    let (why, hint) = if left_out.was_too_large {
        let state = sizes::size_of(&store.dir, STATE);
        let pruning = state.pruning(&store.dir).unwrap_or_default();
        (
            "was too large for",
            format!(
                "Nothing is lost. Back its {} up in another way, or prune it: {pruning}.",
                state.words()
            ),
        )
    } else {
        (
            "could not be copied into",
            "Take a new one with `hermes backup --quick`, and see whether that fails too.".into(),
        )
    };
    let prefix = &store.dir.prefix;
    let message = format!(
        "{STATE} {why} the newest snapshot, {prefix}{}, which cannot bring the sessions back",
        left_out.snapshot
    );
    Finding {
        severity: Severity::Info,
        ..risk(store, "snapshot", message, &hint)
    }
}
