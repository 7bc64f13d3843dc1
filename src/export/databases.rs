//! A profile's fires, bindings and obligations as an orchestrator's two databases.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use jiff::tz::{Offset, TimeZone};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::parts::Fate;
use super::settings::chat_kind;
use super::survey::Survey;
use crate::home::{Database, EXECUTIONS, Home, Reader, STATE};
use crate::model::error::Context;
use crate::model::{
    Binding, Fire, Obligation, ProfileName, Progress, Result, Sender, Stamp, Time, Trigger, sha256,
};
use crate::query::{bindings, fires, obligations};
use crate::text::plural;

const PAGE: usize = 2_000;
const FIRES: &str = "
    CREATE TABLE executions (id TEXT PRIMARY KEY, job_id TEXT NOT NULL, source TEXT NOT NULL, \
                     process_id TEXT NOT NULL,
        pid INTEGER NOT NULL, process_started_at INTEGER, status TEXT NOT NULL, claimed_at TEXT \
                     NOT NULL, started_at TEXT,
        finished_at TEXT, error TEXT, residue_json TEXT, session_id TEXT, obligation_id TEXT);
    CREATE INDEX idx_executions_job_claimed ON executions(job_id, claimed_at DESC, id DESC);";
const CONVERSATIONS: &str = "
    CREATE TABLE bindings (slot TEXT PRIMARY KEY, platform TEXT NOT NULL, chat_type TEXT NOT NULL, \
                             chat_id TEXT,
        thread_id TEXT, participant_id TEXT, worker_harness TEXT NOT NULL, worker_session_id TEXT, \
                             worker_locator TEXT,
        started_at TEXT NOT NULL, last_activity_at TEXT NOT NULL, ended_at TEXT, end_reason TEXT, \
                             handoff_to TEXT,
        handoff_state TEXT, handoff_error TEXT, recurrence_job_id TEXT, residue_json TEXT);
    CREATE TABLE delivery_obligations (obligation_id TEXT PRIMARY KEY, session_key TEXT NOT NULL, \
                             platform TEXT NOT NULL,
        chat_id TEXT NOT NULL, thread_id TEXT, content TEXT NOT NULL, state TEXT NOT NULL, \
                             attempts INTEGER NOT NULL DEFAULT 0,
        created_at REAL NOT NULL, updated_at REAL NOT NULL, owner_pid INTEGER, owner_started_at \
                             INTEGER, last_error TEXT,
        adapter_profile TEXT, posted_message_id TEXT, source_json TEXT);";

type GoOn<'a> = &'a dyn Fn() -> Result<()>;

/// Runs `read` on the profile's own rows, wherever they are kept, and passes on what could not be read.
fn scoped<T>(reader: &Reader, profile: &ProfileName, read: impl FnOnce(&Reader) -> T) -> T {
    let own = Reader::new(&Home {
        scope: Some(profile.clone()),
        ..reader.home.clone()
    });
    let result = read(&own);
    for problem in own.problems() {
        if let Some(store) = reader.store(&problem.profile) {
            store.note(problem.clone());
        }
    }
    result
}

fn state_of(obligation: &Obligation) -> &str {
    match obligation.progress() {
        _ if matches!(
            obligation.state.as_str(),
            "pending" | "delivered" | "sent" | "failed" | "dropped"
        ) =>
        {
            &obligation.state
        }
        Progress::Waiting => "pending",
        _ => "failed",
    }
}

pub fn describe(survey: &mut Survey<'_>) {
    let (fires, bindings, obligations) = scoped(survey.reader, &survey.store.dir.name, |own| {
        (
            fires::all(own, Time::MIN),
            bindings::all(own).len(),
            obligations::in_home(own),
        )
    });
    survey.say(
        EXECUTIONS,
        Fate::Converted,
        format!("{} with their links", plural(fires.len(), "fire")),
    );
    let rebuilt = fires.iter().filter(|fire| fire.run.is_none()).count();
    if rebuilt > 0 {
        let count = plural(rebuilt, "fire");
        let detail = format!("{count} rebuilt from sessions and outputs, written with made-up ids");
        survey.say(EXECUTIONS, Fate::Folded, detail);
    }
    survey.say(
        STATE,
        Fate::Converted,
        format!(
            "{} and {}",
            plural(bindings, "binding"),
            plural(obligations.len(), "obligation")
        ),
    );
    let mut folded = BTreeMap::<_, usize>::new();
    for obligation in obligations
        .iter()
        .filter(|obligation| state_of(obligation) != obligation.state)
    {
        *folded
            .entry((&obligation.state, state_of(obligation)))
            .or_default() += 1;
    }
    for ((from, to), count) in folded {
        survey.say(
            STATE,
            Fate::Folded,
            format!("{} {from}, written as {to}", plural(count, "obligation")),
        );
    }
    survey.say(
        STATE,
        Fate::LeftBehind,
        "transcripts and costs: each binding points at the source's database for them",
    );
}

fn create(file: &Path, schema: &str) -> Result<Connection> {
    crate::durable::replace(file, b"", crate::durable::PRIVATE).cannot("write", file)?;
    let db = Connection::open(file).cannot("write", file)?;
    // The whole folder is a draft until it is renamed, so no journal is needed.
    db.execute_batch(&format!(
        "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; BEGIN; {schema}"
    ))
    .cannot("write", file)?;
    Ok(db)
}

fn residue<const N: usize>(members: [(&str, Value); N]) -> Option<String> {
    let kept: Value = members
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect();
    crate::syntax::loose::truthy(&kept).then(|| kept.to_string())
}

pub fn fires(
    reader: &Reader,
    profile: &ProfileName,
    file: &Path,
    now: Time,
    go_on: GoOn<'_>,
) -> Result<()> {
    let db = create(file, FIRES)?;
    scoped(reader, profile, |own| {
        let Some(store) = own.store(profile) else {
            return Ok(());
        };
        // The columns that we do not model are passed through.
        let passed = store.report(store.dir.db(Database::Executions, |source| {
            let Some(table) = source.table::<crate::home::stores::executions::Column>()? else {
                return Ok(Vec::new());
            };
            let sql = table.select(&[
                "id",
                "process_id",
                "pid",
                "process_started_at",
                "started_at",
            ]);
            source.rows(&sql, [], |row| {
                let [id, process, pid, since, started] = row.cells();
                let cells = (process.text(), pid.int(), since.int(), started.text());
                (String::from(id.str()), cells)
            })
        }));
        let passed: HashMap<_, _> = passed.into_iter().flatten().collect();
        let mut all_linked = fires::all(own, Time::MIN);
        all_linked.reverse();
        for page in all_linked.chunks(PAGE) {
            go_on()?;
            for (linked, fire) in page.iter().zip(fires::filled(own, page, now)) {
                let id = linked.run.as_ref().map_or_else(
                    || sha256(format!("{}/{}", fire.job.id, linked.key()))[..32].to_owned(),
                    |run| run.id.to_string(),
                );
                let (process, pid, process_started, started) =
                    passed.get(&id).cloned().unwrap_or_default();
                let offsets = linked
                    .run
                    .as_ref()
                    .map_or([wall_offset(&fire, store.zone()); 2], |run| {
                        [run.claimed_offset, run.finished_offset]
                    });
                let stamp = |at: Time, offset: i32| {
                    let offset = Offset::from_seconds(offset).unwrap_or(Offset::UTC);
                    at.iso(&TimeZone::fixed(offset))
                };
                let chain = (fire.chain.len() > 1).then_some(&fire.chain);
                let residue = residue([
                    ("steward_session_chain", json!(chain)),
                    ("steward_rebuilt", fire.id.is_none().then_some(true).into()),
                    ("delivery_outcome", json!(fire.delivery_outcome)),
                ]);
                let values = params![
                    id,
                    &*fire.job.id,
                    fire.source.as_deref().unwrap_or("builtin"),
                    process.unwrap_or_else(|| "unknown".into()),
                    pid.unwrap_or(0),
                    process_started,
                    fire.status.word(),
                    stamp(fire.claimed_at, offsets[0]),
                    started,
                    fire.finished_at
                        .map(|at| stamp(at.max(fire.claimed_at), offsets[1])),
                    fire.error.as_ref().map(|error| own.redactor().mask(error)),
                    residue,
                    fire.chain.last().map(ToString::to_string),
                    fire.deliveries().next().map(|delivery| delivery.id.clone()),
                ];
                db.prepare_cached(
                    "INSERT OR IGNORE INTO executions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, \
                     ?, ?)",
                )
                .and_then(|mut insert| insert.execute(values))
                .cannot("write", file)?;
            }
        }
        db.execute_batch("COMMIT").cannot("write", file)
    })
}

/// The offset in a rebuilt fire's output name, so that the two link again wherever the export is read.
fn wall_offset(fire: &Fire, zone: &TimeZone) -> i32 {
    let named = fire.output.as_ref().and_then(|output| {
        let stamp = Stamp::from_digits(output.path.rsplit('/').next()?)?;
        Some(stamp.wall.since(output.written) as i32)
    });
    named.unwrap_or_else(|| fire.claimed_at.offset_in(zone))
}

pub fn conversations(
    reader: &Reader,
    profile: &ProfileName,
    file: &Path,
    go_on: GoOn<'_>,
) -> Result<()> {
    let db = create(file, CONVERSATIONS)?;
    scoped(reader, profile, |own| {
        let list = bindings::all(own);
        let mut slots = HashSet::new();
        for page in list.chunks(PAGE) {
            go_on()?;
            for binding in bindings::read(own, page).into_iter().flatten() {
                insert_binding(&db, own, &binding, &mut slots).cannot("write", file)?;
            }
        }
        let obligations = obligations::in_home(own);
        for (obligation, text) in obligations
            .iter()
            .zip(obligations::texts(own, &obligations))
            .rev()
        {
            let source = match (obligation.author, &obligation.fire_id) {
                (_, Some(fire)) => Some(json!({"kind": "fire", "fire_id": fire})),
                (Sender::Turn, _) => Some(json!({"kind": "turn"})),
                (Sender::Webhook, _) => {
                    Some(json!({"kind": "webhook", "name": obligation.surface.chat_id}))
                }
                _ => None,
            };
            let surface = &obligation.surface;
            let mask = |text: &str| own.redactor().mask(text).into_owned();
            let values = params![
                obligation.id,
                obligation.session_key.as_deref().unwrap_or_default(),
                surface.platform,
                surface.chat_id,
                surface.thread_id,
                mask(&text),
                state_of(obligation),
                obligation.attempts,
                obligation.created_at.epoch(),
                obligation
                    .updated_at
                    .unwrap_or(obligation.created_at)
                    .epoch(),
                obligation.last_error.as_deref().map(mask),
                source.map(|source| source.to_string()),
            ];
            db.execute(
                "INSERT OR IGNORE INTO delivery_obligations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, \
                 NULL, NULL, ?, NULL, NULL, ?)",
                values,
            )
            .cannot("write", file)?;
        }
        db.execute_batch("COMMIT").cannot("write", file)
    })
}

fn insert_binding(
    db: &Connection,
    reader: &Reader,
    binding: &Binding,
    slots: &mut HashSet<String>,
) -> rusqlite::Result<usize> {
    let stamp = |at: Time| format!("{:.3}", at.timestamp());
    let started = binding.started_at.unwrap_or_default();
    let kind = chat_kind(binding.chat_type.as_deref());
    let chat = if binding.trigger == Trigger::Cron {
        binding.job_id.as_deref().or(binding.session_id.as_deref())
    } else {
        binding.chat_id.as_deref()
    };
    // A user is part of the slot only where Hermes keeps a session for each.
    let key = binding.session_key.as_deref().unwrap_or_default();
    let keyed_by = |user: &&str| {
        kind != "dm" && (binding.slot.is_some() || key.ends_with(&format!(":{user}")))
    };
    let participant = binding.user_id.as_deref().filter(keyed_by);
    let live = [
        Some(&*binding.platform),
        Some(kind),
        chat,
        binding.thread_id.as_deref(),
        participant,
    ]
    .map(Option::unwrap_or_default)
    .join("|");
    let ended_slots = (1..).map(|count| {
        if count == 1 {
            format!("{live}#{}", stamp(started))
        } else {
            format!("{live}#{}#{count}", stamp(started))
        }
    });
    let slot = binding
        .current
        .then(|| live.clone())
        .into_iter()
        .chain(ended_slots)
        .find(|slot| slots.insert(slot.clone()))
        .unwrap_or_default();
    let last_activity = binding.last_activity_at.unwrap_or(started);
    let end_reason = match binding.end_reason.as_deref() {
        Some(reason @ ("idle" | "daily" | "reset" | "new" | "handoff" | "error")) => Some(reason),
        Some("session_reset") => Some("reset"),
        Some("new_session") => Some("new"),
        Some("session_switch") => Some("handoff"),
        _ => None,
    };
    let handoff = binding.handoff.as_ref();
    let handoff_state = handoff.map(|handoff| match handoff.state.as_str() {
        "completed" | "done" => "done",
        "failed" => "failed",
        _ => "pending",
    });
    let locator = binding.worker_locator.clone().or_else(|| {
        let path = reader.store(&binding.store)?.dir.path(STATE);
        Some(path.to_string_lossy().into())
    });
    let residue = residue([
        ("session_key", binding.session_key.clone().into()),
        ("display_name", binding.name.clone().into()),
        ("user_id", binding.user_id.clone().into()),
        ("guild_id", binding.guild_id.clone().into()),
        (
            "end_reason",
            if end_reason.is_none() {
                json!(binding.end_reason)
            } else {
                Value::Null
            },
        ),
    ]);
    let values = params![
        slot,
        binding.platform,
        kind,
        chat,
        binding.thread_id,
        participant,
        binding.worker_harness.as_deref().unwrap_or("hermes"),
        binding.session_id.as_deref(),
        locator,
        stamp(started),
        stamp(last_activity),
        (slot != live).then(|| stamp(binding.ended_at.unwrap_or(last_activity))),
        end_reason,
        handoff.and_then(|handoff| handoff.to.as_ref()),
        handoff_state,
        handoff
            .and_then(|handoff| handoff.error.as_ref())
            .map(|error| reader.redactor().mask(error)),
        binding.job_id.as_deref(),
        residue,
    ];
    db.prepare_cached(
        "INSERT INTO bindings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?
    .execute(values)
}
