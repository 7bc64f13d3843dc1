//! Obligations: the replies in `state.db` and the fires' queued deliveries, each tied to the profile, session
//! or fire that it came from.

use crate::home::io::tables::Db;
use crate::home::link::cache::Obligations;
use crate::home::link::targets::{failure_targets, resolve, targets};
use crate::home::stores::deliveries;
use crate::home::stores::replies::{self, Outline, Rows};
use crate::home::stores::sessions::Sessions;
use crate::home::{DELIVERIES, Reader, STATE, Store};
use crate::model::binding::SessionKey;
use crate::model::digest::{key_of, sha256};
use crate::model::fire::Status;
use crate::model::ids::{FireId, JobId, ProfileName, SessionRef};
use crate::model::job::Surface;
use crate::model::obligation::{Obligation, Sender, SourceTable};
use crate::model::resend::parse_queue_id;
use crate::model::session::Session;
use crate::model::source::Source;
use crate::model::time::{HOUR, Time};
use rusqlite::Result;
use std::collections::HashMap;
use std::sync::Arc;

/// Every obligation that a profile's databases hold.
pub fn obligations_in<'a>(reader: &Reader, store: &'a Store) -> &'a Obligations {
    store
        .links
        .obligations
        .get_or_init(|| read(reader, store, Rows::All))
}

/// At least those that are not delivered, and all that fires wrote.
pub fn open_obligations_in<'a>(reader: &Reader, store: &'a Store) -> &'a Obligations {
    match store.links.obligations.get() {
        Some(all) => all,
        None => store
            .links
            .open_obligations
            .get_or_init(|| read(reader, store, Rows::Open)),
    }
}

pub(super) fn outlines_in(store: &Store) -> Option<&[Outline]> {
    let read = || store.report(store.dir.db(STATE, replies::outlines))?;
    store.links.outlines.get_or_init(read).as_deref()
}

/// At least those that are a fire's, and those written within a span to one of these chats or under one of these keys.
/// Nearly all obligations are delivered replies that no fire is near, and they are read only if one may be.
pub(super) fn obligations_near<'a>(
    reader: &Reader,
    store: &'a Store,
    (from, to): (Time, Time),
    chats: &[Surface],
    keys: &[&str],
) -> &'a Obligations {
    let is_near = |outline: &Outline| {
        chats
            .iter()
            .any(|chat| key_of(&chat.chat_id) == outline.chat)
            || keys.iter().any(|key| key_of(key) == outline.key)
    };
    let is_ruled_out = |outlines: &[Outline]| {
        let first = outlines.partition_point(|outline| outline.created_at < from);
        let mut within = outlines[first..]
            .iter()
            .take_while(|outline| outline.created_at <= to);
        !within.any(is_near)
    };
    if outlines_in(store).is_some_and(is_ruled_out) {
        open_obligations_in(reader, store)
    } else {
        obligations_in(reader, store)
    }
}

/// The obligations that are known to be a fire's, wherever they are kept.
pub fn obligations_of_fire<'a>(
    reader: &'a Reader,
    store: &'a Store,
    fire: &str,
) -> Vec<&'a Arc<Obligation>> {
    let holders = with_root(reader, store);
    holders
        .filter_map(|holder| open_obligations_in(reader, holder).by_fire.get(fire))
        .flatten()
        .collect()
}

/// A profile, and the root, whose gateway may keep that profile's obligations.
pub(super) fn with_root<'a>(
    reader: &'a Reader,
    store: &'a Store,
) -> impl Iterator<Item = &'a Store> {
    let root = if store.dir.name.is_root() {
        None
    } else {
        Some(reader.root())
    };
    std::iter::once(store).chain(root)
}

fn read(reader: &Reader, store: &Store, rows: Rows) -> Obligations {
    let mut found = store
        .report(
            store
                .dir
                .db(STATE, |db| replies_with_owners(db, store, rows)),
        )
        .unwrap_or_default();
    for obligation in &mut found {
        if obligation.author == Sender::Fire
            && obligation.fire_id.is_none()
            && let Some((profile, fire)) = fire_that_wrote(reader, store, obligation)
        {
            obligation.profile = profile;
            obligation.fire_id = Some(fire);
        }
    }
    found.extend(queued_deliveries(reader, store));
    found.sort_by_key(|obligation| obligation.created_at);

    let mut obligations = Obligations::default();
    for obligation in found.into_iter().map(Arc::new) {
        if let Some(fire) = &obligation.fire_id {
            obligations
                .by_fire
                .entry(fire.clone())
                .or_default()
                .push(obligation.clone());
        }
        obligations.all.push(obligation);
    }
    obligations
}

/// Up to 0.20 a gateway that serves several profiles keys every reply `agent:main`, whichever profile wrote it.
fn replies_with_owners(db: &Db, store: &Store, rows: Rows) -> Result<Vec<Obligation>> {
    let mut found = replies::read(db, &store.dir, rows)?;
    if found.is_empty() || !store.dir.name.is_root() {
        return Ok(found);
    }
    let Some(sessions) = Sessions::open(db, &store.dir.name)? else {
        return Ok(found);
    };
    let namespaces = namespaces(&sessions)?;
    if namespaces.iter().any(|namespace| namespace != "main") {
        for obligation in &mut found {
            if let Some(session) = session_of(&sessions, &namespaces, obligation)? {
                obligation.profile = session.profile;
            }
        }
    }
    Ok(found)
}

/// A fire's obligation names no fire, but its id is a digest of its key, its job's id and its text. So the job
/// is found by trying those that were running when it was written.
fn fire_that_wrote(
    reader: &Reader,
    holder: &Store,
    obligation: &Obligation,
) -> Option<(ProfileName, FireId)> {
    const ID_DIGITS: usize = 24;
    let key = obligation
        .session_key
        .as_deref()
        .filter(|key| key.starts_with(replies::FIRE_KEY_PREFIX))?;
    let text = holder
        .dir
        .db(STATE, |db| replies::content(db, &obligation.id))
        .into_present()??;
    let is_from_job =
        |job: &JobId| sha256(format!("{key}|job:{job}|{text}"))[..ID_DIGITS] == obligation.id;
    let written = obligation.created_at;
    for store in reader
        .stores
        .iter()
        .filter(|store| holder.dir.name.is_root() || store.dir.name == holder.dir.name)
    {
        // A resend can meet a passing fault too, long after its fire.
        for queued in &store.deliveries().0 {
            let was_being_sent = queued.created_at <= Some(written)
                && queued.finished_at.is_none_or(|end| written <= end.plus(5));
            if was_being_sent
                && let Some((fire, _)) = parse_queue_id(&queued.fire_id)
                && store.executions().job_of(&fire).is_some_and(is_from_job)
            {
                return Some((store.dir.name.clone(), FireId::from(&*fire)));
            }
        }
        for (job, runs) in &store.executions().by_job {
            let Some(run) = runs.iter().rfind(|run| run.claimed <= written) else {
                continue;
            };
            let was_running = run
                .finished
                .is_none_or(|finished| written <= finished.plus(HOUR));
            if was_running && is_from_job(job) {
                return Some((store.dir.name.clone(), run.id.clone()));
            }
        }
    }
    None
}

/// Hermes erases a finished row's job, so its chat is the one that the fire's job sends to now.
fn queued_deliveries(reader: &Reader, store: &Store) -> Vec<Obligation> {
    let queued = &store.deliveries().0;
    if queued.is_empty() {
        return Vec::new();
    }
    let mut fires = HashMap::new();
    for (job, runs) in &store.executions().by_job {
        fires.extend(runs.iter().map(|run| (&*run.id, (job, run))));
    }
    let chats_of = |delivery: &deliveries::QueuedDelivery| {
        if let Some((deliver, origin)) = delivery.address.as_deref() {
            return Some(resolve(reader, &store.dir.name, deliver, origin.as_ref()).chats);
        }
        let (job, run) = fires.get(delivery.fire_id.as_str())?;
        let job = store.jobs().get(job)?;
        let is_notice = delivery.for_failure || run.status == Status::Failed;
        Some(
            if is_notice {
                failure_targets(reader, job)
            } else {
                targets(reader, job)
            }
            .chats,
        )
    };
    let obligation = |delivery: &deliveries::QueuedDelivery| {
        let resend = parse_queue_id(&delivery.fire_id);
        let (fire, chats) = match resend {
            Some((fire, chat)) => (FireId::from(&*fire), vec![chat]),
            None => (
                delivery.fire_id.as_str().into(),
                chats_of(delivery).unwrap_or_default(),
            ),
        };
        let blamed = Surface::blamed_in(delivery.error.as_deref().unwrap_or_default(), &chats);
        Obligation {
            profile: store.dir.name.clone(),
            store: store.dir.name.clone(),
            table: SourceTable::Deliveries,
            id: delivery.fire_id.clone(),
            state: delivery.status.clone(),
            surface: blamed.into_iter().chain(chats).next().unwrap_or_default(),
            session_key: None,
            author: Sender::Fire,
            fire_id: Some(fire),
            attempts: 0,
            created_at: delivery
                .created_at
                .or(delivery.finished_at)
                .unwrap_or_default(),
            updated_at: delivery.finished_at,
            last_error: delivery.error.clone(),
        }
    };
    queued.iter().map(obligation).collect()
}

/// The second parts of the session keys in a database, found by skipping through their index.
fn namespaces(sessions: &Sessions<'_>) -> Result<Vec<String>> {
    let mut found = Vec::new();
    if !sessions.table.has("session_key") {
        return Ok(found);
    }
    let sql =
        "SELECT min(session_key) FROM sessions WHERE session_key > ? AND session_key < 'agent;'";
    let mut after = "agent:".to_owned();
    while let Some(key) = sessions
        .db
        .row(sql, [&after], |row| row.first().text())?
        .flatten()
    {
        let namespace = key.split(':').nth(1).unwrap_or_default().to_owned();
        // `;` is the character after `:`, so this skips every key of the namespace.
        let next = if key.matches(':').count() > 1 {
            format!("agent:{namespace};")
        } else {
            key
        };
        if next <= after {
            break;
        }
        after = next;
        found.push(namespace);
    }
    Ok(found)
}

/// The session that served the obligation's chat when it was written.
fn session_of(
    sessions: &Sessions<'_>,
    namespaces: &[String],
    obligation: &Obligation,
) -> Result<Option<Session>> {
    let Some(key) = obligation
        .session_key
        .as_deref()
        .and_then(SessionKey::parse)
    else {
        return Ok(None);
    };
    let at = obligation.created_at;
    let mut candidates = Vec::new();
    for namespace in namespaces {
        if key.profile.is_none_or(|own| own == namespace) {
            let recent = "session_key = ? AND started_at <= ? ORDER BY started_at DESC LIMIT 4";
            let full_key = format!("agent:{namespace}:{}", key.surface);
            candidates.extend(sessions.matching(recent, (full_key, at.plus(1).epoch()))?);
        }
    }
    // After a handoff the live session is older than an ended one, so being open counts first.
    let was_open = |session: &Session| session.ended_at.is_none_or(|ended| ended >= at);
    Ok(candidates
        .into_iter()
        .max_by_key(|session| (was_open(session), session.started_at)))
}

/// Every obligation in scope, newest first.
pub fn obligation_list(reader: &Reader) -> Vec<Arc<Obligation>> {
    let all = reader
        .stores_holding_scope()
        .flat_map(|(_, store)| &obligations_in(reader, store).all);
    let mut list: Vec<_> = all
        .filter(|obligation| reader.in_scope(&obligation.profile))
        .cloned()
        .collect();
    list.sort_by_key(|obligation| std::cmp::Reverse(obligation.created_at));
    list
}

/// The text of each obligation, in order; empty where it is no longer kept.
pub fn obligation_texts(reader: &Reader, obligations: &[Arc<Obligation>]) -> Vec<String> {
    let mut texts = vec![String::new(); obligations.len()];
    let mut by_table = HashMap::<(&ProfileName, SourceTable), Vec<usize>>::new();
    for (at, obligation) in obligations.iter().enumerate() {
        by_table
            .entry((&obligation.store, obligation.table))
            .or_default()
            .push(at);
    }
    for ((profile, table), positions) in by_table {
        let Some(store) = reader.store(profile) else {
            continue;
        };
        let ids = || positions.iter().map(|at| obligations[*at].id.as_str());
        let found: Source<Vec<Option<String>>> = match table {
            SourceTable::Obligations => store.dir.db(STATE, |db| {
                ids().map(|id| replies::content(db, id)).collect()
            }),
            SourceTable::Deliveries => store.dir.db(DELIVERIES, |db| {
                ids().map(|id| deliveries::content(db, id)).collect()
            }),
        };
        for (at, text) in positions
            .iter()
            .zip(store.report(found).unwrap_or_default())
        {
            texts[*at] = text.unwrap_or_default();
        }
    }
    texts
}

/// The session whose turn wrote each obligation, inferred from its chat and time.
pub fn obligation_sessions(
    reader: &Reader,
    obligations: &[Arc<Obligation>],
) -> Vec<Option<SessionRef>> {
    let mut found = vec![None; obligations.len()];
    for store in &reader.stores {
        // The session is in the database that holds the obligation, or in that of the profile that answered.
        let name = &store.dir.name;
        let may_be_here = |at: &usize| {
            found[*at].is_none()
                && (obligations[*at].store == *name || obligations[*at].profile == *name)
        };
        let wanted: Vec<usize> = (0..obligations.len()).filter(may_be_here).collect();
        if wanted.is_empty() {
            continue;
        }
        let sessions = store.sessions(|sessions| {
            let namespaces = namespaces(sessions)?;
            wanted
                .iter()
                .map(|at| session_of(sessions, &namespaces, &obligations[*at]))
                .collect::<Result<Vec<_>>>()
        });
        for (at, session) in wanted.into_iter().zip(sessions.unwrap_or_default()) {
            found[at] = session.map(|session| session.reference());
        }
    }
    for (session, obligation) in found.iter_mut().zip(obligations) {
        // A fire's delivery goes to a chat, but no session of that chat wrote it.
        if session.is_none() && obligation.author != Sender::Fire {
            *session = session_bound_to_chat(reader, obligation);
        }
    }
    found
}

fn session_bound_to_chat(reader: &Reader, obligation: &Obligation) -> Option<SessionRef> {
    let bindings = reader.store(&obligation.store)?.routing().bindings.iter();
    let by_then = bindings.filter(|binding| {
        binding.surface().as_ref() == Some(&obligation.surface)
            && binding
                .started_at
                .is_some_and(|started| started <= obligation.created_at)
    });
    by_then
        .max_by_key(|binding| (binding.current, binding.started_at))?
        .session()
}
