//! Checks of a profile's files: those that cannot be read, are in an odd form, or are at risk.

use std::path::Path;

use crate::health::finding::{Code, Finding, Severity};
use crate::home::link::{self, Surroundings};
use crate::home::stores::jobs::Form;
use crate::home::{CONFIG, EXECUTIONS, JOBS, Reader, Store};
use crate::model::job::JobState;
use crate::model::profile::Flavor;
use crate::model::source::{Problem, ProblemKind, StoreKind};
use crate::model::time::Clock;
use crate::syntax::yaml::Dialect;

const UPGRADE: &str = "A newer Hermes may have changed it: upgrade Steward. Until then, what \
                       rests on it reads \"unknown\".";

pub fn of_problem(reader: &Reader, problem: &Problem) -> Finding {
    let Problem {
        profile,
        store,
        path,
        message,
        kind,
    } = problem;
    if *kind == ProblemKind::Unfamiliar {
        let message = format!("{path} is in a shape that Steward does not know: {message}");
        return Finding::new(profile, Code::StoreUnfamiliar, message, UPGRADE).about(path);
    }

    let fails_agent_jobs = reader
        .store(profile)
        .is_some_and(|store| store.release().yaml == Dialect::Ruamel);
    // Only a malformed file is a fault to Hermes too.
    let (effect, hint) = match (kind, store) {
        (ProblemKind::Malformed, StoreKind::Jobs) => (
            "None of its jobs fire",
            "Mend the file, or restore it from state-snapshots/.",
        ),
        (ProblemKind::Malformed, StoreKind::Config) if fails_agent_jobs => (
            "Hermes ignores every setting in it, and every agent job fails",
            "Mend the file, then restart the gateway.",
        ),
        (ProblemKind::Malformed, StoreKind::Config) => (
            "Hermes ignores every setting in it",
            "Mend the file, then restart the gateway.",
        ),
        (ProblemKind::Malformed, StoreKind::State) => (
            "Its sessions and obligations are unknown, not empty",
            "Stop the gateway and restore it from state-snapshots/ or a backup.",
        ),
        (ProblemKind::OverLimit, _) => (
            "What it holds is unknown, not empty",
            "Hermes may still read it. Make it smaller, and Steward will too.",
        ),
        _ => (
            "What it holds is unknown, not empty",
            "Mend the file or its permissions, or restore it from a backup.",
        ),
    };
    let message = format!("{path} cannot be read in full: {message}. {effect}");
    Finding {
        stops_ticks: *store == StoreKind::Jobs && *kind == ProblemKind::Malformed,
        ..Finding::new(profile, Code::StoreUnreadable, message, hint).about(path)
    }
}

pub fn findings(reader: &Reader, store: &Store, clock: &Clock) -> Vec<Finding> {
    let mut findings = irregular_jobs_file(store);
    findings.extend(irregular_config(store));
    findings.extend(unfamiliar_values(store));
    findings.extend(wrong_owner(reader, store));
    findings.extend(super::storage::risks(reader, store, clock));
    findings
}

fn irregular(store: &Store, file: &str, kind: &str, what: &str, hint: &str) -> Finding {
    let message = format!("{}{file} {what}", store.dir.prefix);
    Finding::new(&store.dir.name, Code::StoreIrregular, message, hint).about(kind)
}

fn irregular_jobs_file(store: &Store) -> Vec<Finding> {
    const MAKE_A_LIST: &str = "Make \"jobs\" a list, with each id inside its record.";
    let jobs = store.jobs();
    let mut findings = Vec::new();
    match jobs.form {
        Form::Wrapped => {}
        Form::BareList | Form::Map if store.dir.flavor == Flavor::Orchestrator => {}
        Form::BareList => findings.push(irregular(
            store,
            JOBS,
            "form",
            "is a bare list; Hermes 0.19 and later rewrite it, and earlier releases reject it",
            "Wrap it as {\"jobs\": […]}, and mend the tool that wrote it.",
        )),
        Form::Map if store.release().repairs_jobs_file => findings.push(irregular(
            store,
            JOBS,
            "form",
            "keeps its jobs in a map, which Hermes rewrites as a list when it next reads it",
            MAKE_A_LIST,
        )),
        Form::Map => {
            let finding = irregular(
                store,
                JOBS,
                "form",
                "keeps its jobs in a map, which Hermes 0.19 and 0.20 cannot load, so none of them \
                 fire",
                MAKE_A_LIST,
            );
            findings.push(Finding {
                severity: Severity::Error,
                stops_ticks: true,
                ..finding
            });
        }
    }
    if !jobs.strays.is_empty() && store.release().repairs_jobs_file {
        let what = format!(
            "is irregular: {}, and Hermes drops it when it next reads the file",
            jobs.strays_in_words()
        );
        findings.push(irregular(
            store,
            JOBS,
            "strays",
            &what,
            "Remove that entry, and mend the tool that wrote it.",
        ));
    }
    if let Some(line) = jobs.raw_control_line {
        let what = format!(
            "has a raw control character in a string on line {line}; Hermes rewrites the file \
             when it next reads it"
        );
        findings.push(irregular(
            store,
            JOBS,
            "control",
            &what,
            "Write line breaks and tabs as \\n and \\t.",
        ));
    }
    findings
}

fn irregular_config(store: &Store) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(config) = store.settings().config.present() else {
        return findings;
    };
    if let Some(line) = config.bare_tab_line {
        let effect = match store.release().yaml {
            Dialect::PyYaml => {
                "Hermes's commands accept it, but its gateway and scheduler may ignore the whole file"
            }
            // Only the library's C extension takes a tab, and it is not installed with Python 3.14.
            Dialect::Ruamel => {
                "some installs of Hermes accept it, and in the others every agent job fails"
            }
        };
        let what = format!("has a tab on line {line}; {effect}");
        findings.push(irregular(
            store,
            CONFIG,
            "tab",
            &what,
            "Remove the tab, or use spaces.",
        ));
    }
    if !config.duplicates.is_empty() {
        let keys: Vec<_> = config
            .duplicates
            .iter()
            .map(|(path, line)| format!("{} (line {line})", path.join(".")))
            .collect();
        let what = format!(
            "repeats {}; the later block wins whole and the earlier is dropped",
            keys.join(", ")
        );
        findings.push(irregular(
            store,
            CONFIG,
            "repeats",
            &what,
            "Merge each pair into one block.",
        ));
    }
    findings
}

/// Stores whose columns are all there, but which hold a word whose meaning Steward does not know.
fn unfamiliar_values(store: &Store) -> Vec<Finding> {
    let job_state = store.jobs().jobs.iter().find_map(|job| match &job.state {
        JobState::Unfamiliar(word) => Some(format!("the job state \"{word}\"")),
        _ => None,
    });
    let mut findings = Vec::new();
    for (file, value) in [
        (EXECUTIONS, &store.executions().unfamiliar_value),
        (JOBS, &job_state),
    ] {
        if let Some(value) = value {
            let message = format!(
                "{}{file} holds {value}, which Steward does not know",
                store.dir.prefix
            );
            findings.push(
                Finding::new(&store.dir.name, Code::StoreUnfamiliar, message, UPGRADE).about(file),
            );
        }
    }
    findings
}

fn wrong_owner(reader: &Reader, store: &Store) -> Option<Finding> {
    let Surroundings {
        foreign_files,
        owner,
        ..
    } = link::surroundings(reader, store);
    let (_, uid) = foreign_files.first()?;
    let files: Vec<_> = foreign_files
        .iter()
        .map(|(file, _)| format!("{}{file}", store.dir.prefix))
        .collect();
    let message = format!(
        "{}: owned by uid {uid}, but the home belongs to uid {owner}, so Hermes may be locked out",
        files.join(", ")
    );
    let hint = format!("As root, chown them to uid {owner}, and run hermes only as that user.");
    let stops_ticks = foreign_files
        .iter()
        .any(|(file, _)| Path::new(file).starts_with("cron"));
    Some(Finding {
        stops_ticks,
        ..Finding::new(&store.dir.name, Code::WrongOwner, message, hint)
    })
}
