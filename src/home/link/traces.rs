//! Everything in a home that shows what a job, its notes or a profile's settings were at some time.

use itertools::Itertools;
use serde_json::Value;

use super::fires::link_fires;
use super::linked_fire::LinkedFire;
pub use super::snapshots::snapshots_of;
use super::{pauses, tool_calls};
use crate::home::io::change::Sign;
use crate::home::moves::Moves;
use crate::home::stores::settings::Settings;
use crate::home::stores::{notepad, outputs};
use crate::home::{CONFIG, ENV, JOBS, NOTEPAD, Reader, Store, missing};
use crate::model::history::{PAUSED, definition, is_same_schedule, spelt};
use crate::model::{
    Act, Author, ChangeKind, Field, Job, JobRef, Shows, Sides, StoreKind, Subject, Time, Trace,
    Values, host_zone,
};
use crate::syntax::config_path::ConfigPath;
use crate::syntax::loose;
use crate::text::secret::is_secret_name;

/// A variable of `.env` is named among the settings with this before it.
pub const ENV_PREFIX: &str = ".env:";

/// The agent's tool calls that can be about this profile's jobs.
pub fn tool_calls_about<'a>(
    reader: &'a Reader,
    store: &'a Store,
) -> impl Iterator<Item = &'a Trace> {
    let holders = crate::home::link::obligations::with_root(reader, store);
    holders
        .flat_map(|holder| tool_calls::traces_in(reader, holder))
        .filter(|trace| *trace.subject.profile() == store.dir.name)
}

/// What snapshots, outputs, the log and the job's own record show, in each profile that it has been in. `others` are its traces from elsewhere.
pub fn of_job(
    reader: &Reader,
    store: &Store,
    job: &JobRef,
    others: &[Trace],
    now: Time,
) -> Vec<Trace> {
    let trace = |at, source: &str, shows| Trace {
        subject: Subject::Job(job.clone()),
        at,
        source: source.into(),
        shows,
    };
    let mut traces = Vec::new();
    let mut add_record = |at: Time, source: &str, record: Option<&Job>| {
        for act in record.into_iter().flat_map(stamps) {
            traces.push(trace(act.began, "the job's own record", Shows::Act(act)));
        }
        traces.push(trace(
            at,
            source,
            record.map_or(Shows::Nothing, |record| Shows::All(definition(record))),
        ));
    };
    let moves = Moves::of(reader);
    let places = moves.places(job).into_iter();
    let stores: Vec<&Store> = places
        .filter_map(|place| reader.store(&place.profile))
        .collect();
    for holder in &stores {
        for (at, folder, file) in snapshots_of(holder) {
            if moves.place_at(job, *at).profile == holder.dir.name {
                add_record(*at, &format!("the snapshot {folder}"), file.get(&job.id));
            }
        }
    }
    if store.problem_with(StoreKind::Jobs).is_none()
        && !missing::lacks(reader, store, &[StoreKind::Jobs])
    {
        add_record(
            written(store, &[JOBS], now),
            LIVE,
            store.jobs().get(&job.id),
        );
    }
    let seen = |field| {
        traces
            .iter()
            .chain(others)
            .filter_map(move |trace| trace.shows.text(field))
    };
    let prompts: Vec<&str> = seen(Field::Prompt).dedup().collect();
    let live = store.jobs().get(&job.id);
    let stale = live.and_then(|live| stale_schedule(live, traces.iter().chain(others)));
    let fires = stores
        .iter()
        .flat_map(|holder| link_fires(reader, holder, &job.id, Vec::new()));
    for (at, name, mut values) in in_outputs(reader, store, job, fires, &prompts) {
        if let Some((since, shown)) = &stale
            && at > *since
            && values.get(Field::Schedule.key()).and_then(Value::as_str) == Some(shown)
        {
            values.remove(Field::Schedule.key());
        }
        traces.push(trace(
            at,
            &format!("the output {name}"),
            Shows::Some(values),
        ));
    }
    if let Some(live) = live {
        let names = traces
            .iter()
            .chain(others)
            .filter_map(|trace| trace.shows.text(Field::Name));
        let names: Vec<&str> = names.unique().collect();
        let in_log = |holder: &&Store| pauses::traces(reader, holder, (job, live), &names, now);
        let logged: Vec<Trace> = stores.iter().flat_map(in_log).collect();
        traces.extend(logged);
    }
    traces
}

/// An edit of the file can change a schedule and leave the text for it behind, which outputs then go on showing.
/// Returns that text, and when the true schedule was first seen.
fn stale_schedule<'a>(
    job: &Job,
    traces: impl Iterator<Item = &'a Trace>,
) -> Option<(Time, String)> {
    let schedule = job.schedule.canonical(host_zone());
    let shown = loose::text(&job.record()["schedule_display"])
        .filter(|shown| !is_same_schedule(shown, &schedule))?;
    let shows_it = |trace: &&Trace| {
        trace
            .shows
            .text(Field::Schedule)
            .is_some_and(|text| is_same_schedule(text, &schedule))
    };
    let since = traces.filter(shows_it).map(|trace| trace.at).min()?;
    Some((since, shown))
}

/// The source of what a store holds now, which comes after every other trace whatever its file's time says.
pub const LIVE: &str = "the home as it is now";

fn written(store: &Store, files: &[&str], now: Time) -> Time {
    let signs = files
        .iter()
        .filter_map(|file| Sign::of(&store.dir.path(file)));
    signs
        .map(|sign| Time::from_epoch(sign.modified.0 as f64 + sign.modified.1 as f64 / 1e9))
        .max()
        .unwrap_or(now)
        .min(now)
}

/// A record says when the job was created and paused, though not by whom.
fn stamps(job: &Job) -> Vec<Act> {
    let act = |kind, began, fields| Act {
        kind,
        author: Author::Unknown,
        began,
        fields,
    };
    let mut acts = Vec::new();
    if let Some(at) = job.created_at {
        acts.push(act(ChangeKind::Created, at, Default::default()));
    }
    if let Some(at) = job.paused_at
        && !job.enabled
        && !job.is_completed()
    {
        let fields = [(PAUSED.into(), Sides::to(true))].into();
        acts.push(act(ChangeKind::Paused, at, fields));
    }
    acts
}

/// An output shows the job as it was when the fire began.
fn in_outputs(
    reader: &Reader,
    store: &Store,
    job: &JobRef,
    fires: impl Iterator<Item = LinkedFire>,
    known_prompts: &[&str],
) -> Vec<(Time, String, Values)> {
    let Some(folder) = outputs::folder(&store.dir, &job.id).filter(|folder| folder.is_dir()) else {
        return Vec::new();
    };
    // Hermes masks secrets as it writes, so an output does not give such a prompt as it was.
    let gives_prompt = !known_prompts
        .iter()
        .any(|prompt| reader.redactor().finds(prompt));
    let mut found = Vec::new();
    for fire in fires {
        let Some((name, text)) = fire
            .output_name()
            .and_then(|name| Some((name, outputs::text(&folder.join(name)).ok()?)))
        else {
            continue;
        };
        let prompt = outputs::prompt(&text).map(|sent| outputs::own_prompt(sent, known_prompts));
        let shown = [
            (Field::Name, outputs::job_name(&text)),
            (Field::Schedule, outputs::schedule(&text)),
            (Field::Prompt, if gives_prompt { prompt } else { None }),
        ];
        let mut values: Values = shown
            .into_iter()
            .filter_map(|(field, text)| Some((field.key().into(), spelt(field, &text?.into()))))
            .collect();
        // Only a run by hand can start while a job is paused.
        if fire.run.as_ref().is_some_and(|run| run.source.is_none()) {
            values.insert(PAUSED.into(), false.into());
        }
        found.push((fire.at, name.to_owned(), values));
    }
    found
}

pub fn live_notes(store: &Store, job: &JobRef, now: Time) -> Option<Trace> {
    let notes = notepad::of(&store.dir, &job.id)
        .known()
        .ok()?
        .unwrap_or_default();
    let values = notes
        .into_iter()
        .map(|note| (note.key, note.value.into()))
        .collect();
    let at = written(store, &[NOTEPAD, "cron/notepad.db-wal"], now);
    Some(Trace {
        subject: Subject::Notes(job.clone()),
        at,
        source: LIVE.into(),
        shows: Shows::All(values),
    })
}

/// What the snapshots and the live files show of a profile's settings.
pub fn of_settings(store: &Store, now: Time) -> Vec<Trace> {
    let trace = |at, source: String, settings: &Settings| {
        Some(Trace {
            subject: Subject::Settings(store.dir.name.clone()),
            at,
            source,
            shows: Shows::All(sealed_settings(settings)?),
        })
    };
    let mut traces = Vec::new();
    for (at, folder, _) in snapshots_of(store) {
        let copy = snapshot_store(store, folder);
        if copy.settings().config.present().is_some() {
            let source = format!("the snapshot {folder}");
            traces.extend(trace(*at, source, copy.settings()));
        }
    }
    traces.extend(trace(
        written(store, &[CONFIG, ENV], now),
        LIVE.into(),
        store.settings(),
    ));
    traces
}

fn snapshot_store(store: &Store, folder: &str) -> Store {
    Store::new(crate::home::ProfileDir {
        dir: store.dir.path(folder),
        ..store.dir.clone()
    })
}

pub fn config_paths(store: &Store) -> Vec<ConfigPath> {
    store
        .settings()
        .config
        .present()
        .map(ConfigPath::all_in)
        .unwrap_or_default()
}

/// Those of the snapshots' configs, the newest first.
pub fn earlier_config_paths(store: &Store) -> Vec<ConfigPath> {
    let folders = snapshots_of(store).iter().rev();
    folders
        .flat_map(|(_, folder, _)| config_paths(&snapshot_store(store, folder)))
        .collect()
}

/// Every setting by its dotted key, with a digest in place of each secret. `None` unless all could be read.
pub fn sealed_settings(settings: &Settings) -> Option<Values> {
    if !settings.is_whole {
        return None;
    }
    let mut values = Values::new();
    for (key, value) in loose::members(settings.root()) {
        flatten(
            key,
            &crate::model::sealed::seal(key, value.clone()),
            &mut values,
        );
    }
    for (name, value) in &settings.env.entries {
        let is_secret = is_secret_name(name) || crate::text::credentials::is_in(value.expose());
        let shown = if is_secret {
            crate::model::sealed::digest_of(value.expose())
        } else {
            value.expose().into()
        };
        values.insert(format!("{ENV_PREFIX}{name}"), shown.into());
    }
    Some(values)
}

pub fn flatten(path: &str, value: &Value, into: &mut Values) {
    match value {
        Value::Object(members) => {
            for (key, inner) in members {
                flatten(&format!("{path}.{key}"), inner, into);
            }
        }
        _ => {
            into.insert(path.into(), value.clone());
        }
    }
}
