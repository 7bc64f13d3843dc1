//! Checks for what a home used to have: a store, a profile, or everything.

use crate::health::finding::{Code, Finding};
use crate::home::Reader;
use crate::home::missing::{self, Missing};
use crate::model::ids::{JobId, ProfileName};
use crate::model::source::StoreKind;
use crate::model::time::Time;
use crate::text::plural;
use crate::text::shell_word;
use itertools::Itertools;

pub fn home_gone(reader: &Reader) -> Finding {
    Finding::new(
        &reader.home.scope.clone().unwrap_or_else(ProfileName::root),
        Code::HomeGone,
        format!(
            "the home {} has vanished or been emptied, so nothing is known of its jobs",
            reader.home.root.display()
        ),
        format!(
            "Mount or restore it. If it has moved, run `steward record --take-over {}` on it in its new place.",
            shell_word(&reader.home.root.to_string_lossy())
        ),
    )
}

pub fn findings(reader: &Reader, missing: &Missing, now: Time) -> Vec<Finding> {
    let profiles = missing
        .profiles
        .iter()
        .map(|profile| profile_gone(reader, profile));
    let stores = missing
        .stores
        .iter()
        .filter_map(|(profile, kind)| store_gone(reader, profile, *kind));
    // What goes missing at the same moment has one cause.
    let cause = Some(format!("missing at {}", now.micros()));
    profiles
        .chain(stores)
        .map(|finding| Finding {
            cause: cause.clone(),
            ..finding
        })
        .collect()
}

fn last_jobs(reader: &Reader, profile: &ProfileName) -> Vec<JobId> {
    reader.recall(|memory| memory.last_jobs(profile)).0
}

fn profile_gone(reader: &Reader, profile: &ProfileName) -> Finding {
    let lost = last_jobs(reader, profile);
    let names = reader.recall(|memory| memory.names(profile));
    let listed: Vec<&str> = lost
        .iter()
        .map(|id| names.get(id).map_or(&**id, String::as_str))
        .collect();
    let mut message = format!("the profile {profile} is gone");
    let mut hint = "If it was deleted on purpose, `steward ack profile-gone` ends this.".to_owned();
    if !lost.is_empty() {
        message += &format!(
            ", and with it {}: {}",
            plural(lost.len(), "job"),
            listed.join(", ")
        );
        hint += &format!(
            " Otherwise `steward undo {}` brings its jobs back.",
            typed(&lost)
        );
    }
    Finding {
        lost,
        ..Finding::new(profile, Code::ProfileGone, message, hint)
    }
}

/// It has the id of an unreadable file, because a store that goes from one state to the other has not recovered.
fn store_gone(reader: &Reader, profile: &ProfileName, kind: StoreKind) -> Option<Finding> {
    let store = reader.store(profile)?;
    if store.has_problem(kind) {
        return None;
    }
    let path = format!("{}{}", store.dir.prefix, missing::file_of(kind)?);
    let lost = if kind == StoreKind::Jobs {
        last_jobs(reader, profile)
    } else {
        Vec::new()
    };
    let (effect, hint) = if lost.is_empty() {
        ("What it held is unknown".into(), "Put it back, or restore it from a backup. If it was removed on purpose, acknowledge this.".into())
    } else {
        (
            format!("Its {} cannot fire", plural(lost.len(), "job")),
            format!("Put it back, or {}", restoring(profile, &lost)),
        )
    };
    let message = format!("{path} is missing or empty, and used not to be. {effect}");
    let finding = Finding::new(profile, Code::StoreUnreadable, message, hint).about(path);
    Some(Finding {
        lost,
        missing_store: Some(kind),
        ..finding
    })
}

/// How lost jobs are brought back, as the end of a sentence.
pub fn restoring(profile: &ProfileName, lost: &[JobId]) -> String {
    format!(
        "bring them back with `steward undo {} -p {}`.",
        typed(lost),
        shell_word(profile)
    )
}

fn typed(ids: &[JobId]) -> String {
    ids.iter().map(|id| shell_word(id)).join(" ")
}
