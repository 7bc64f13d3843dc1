//! Obligations: the replies in `state.db` and the fires' queued deliveries, each tied to the profile, session
//! or fire that it came from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use rusqlite::Result;

use super::cache::Obligations;
use super::targets::resolve;
use super::{logged, past_targets};
use crate::home::io::tables::Db;
use crate::home::stores::sessions::Sessions;
use crate::home::stores::{deliveries, replies};
use crate::home::{Database, Reader, Store};
use crate::model::obligation::RecordedObligations;
use crate::model::receipt::{Fate, Receipt};
use crate::model::resend::{parse_queue_id, reply_in_queue_id};
use crate::model::{
    FireId, HOUR, JobId, JobRef, Obligation, ProfileName, Sender, SourceTable, Status, StoreKind,
    Surface, Time, sha256,
};

/// Every obligation that a profile's databases hold.
pub fn obligations_in<'a>(reader: &Reader, store: &'a Store) -> &'a Obligations {
    store.links.obligations.get_or_init(|| read(reader, store))
}

/// The obligations that are known to be a fire's, wherever they are kept.
pub fn obligations_of_fire<'a>(
    reader: &'a Reader,
    store: &'a Store,
    fire: &str,
) -> Vec<&'a Arc<Obligation>> {
    let holders = with_root(reader, store);
    holders
        .filter_map(|holder| obligations_in(reader, holder).by_fire.get(fire))
        .flatten()
        .collect()
}

/// Steward's resends of a reply and Hermes's retries of those, oldest first.
pub fn resends_of_reply<'a>(reader: &'a Reader, reply: &Obligation) -> Vec<&'a Obligation> {
    if !reply.is_reply() {
        return Vec::new();
    }
    let profiles = [reply.sending_profile(), &reply.store].into_iter().dedup();
    let holders = profiles.filter_map(|profile| reader.store(profile));
    let copies =
        holders.filter_map(|holder| obligations_in(reader, holder).by_reply.get(&reply.id));
    let copies = copies.flatten().map(|copy| &**copy);
    copies.sorted_by_key(|copy| copy.created_at).collect()
}

/// What was dismissed, and the archive's obligations that the home is known to have dropped.
pub fn recorded(reader: &Reader) -> &RecordedObligations {
    reader.root().links.recorded_obligations.get_or_init(|| {
        let recall = || reader.recall(|memory| memory.obligations());
        let recalled = &reader.root().links.recalled;
        let mut recorded = recalled.obligations.get_or_init(recall).clone();
        let mut ids_in_home = HashMap::new();
        recorded.kept.retain(|kept| {
            let ids = ids_in_home.entry(kept.store.clone()).or_insert_with(|| {
                let store = reader.store(&kept.store)?;
                let in_home = obligations_in(reader, store).all.iter();
                let ids: HashSet<&str> = in_home.map(|it| it.id.as_str()).collect();
                (!store.has_problem(StoreKind::State)).then_some(ids)
            });
            ids.as_ref().is_some_and(|ids| !ids.contains(&*kept.id))
        });
        recorded
    })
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

fn read(reader: &Reader, store: &Store) -> Obligations {
    let replies = store
        .dir
        .db(Database::State, |db| replies_with_owners(db, store));
    let mut found = store.report(replies).unwrap_or_default();
    for obligation in &mut found {
        if obligation.author == Sender::Fire && obligation.fire_id.is_none() {
            match source_of(reader, store, obligation) {
                Some(RetryOf::Fire(profile, fire)) => {
                    obligation.profile = profile;
                    obligation.fire_id = Some(fire);
                }
                Some(RetryOf::Reply(id)) => obligation.resend_of = Some(id),
                None => {}
            }
        }
    }
    found.extend(queued_deliveries(reader, store));
    found.sort_by_key(|obligation| obligation.created_at);

    let mut obligations = Obligations::default();
    for obligation in found.into_iter().map(Arc::new) {
        if let Some(fire) = &obligation.fire_id {
            let own = obligations.by_fire.entry(fire.clone()).or_default();
            own.push(obligation.clone());
        }
        if let Some(reply) = &obligation.resend_of {
            let own = obligations.by_reply.entry(reply.clone()).or_default();
            own.push(obligation.clone());
        }
        obligations.all.push(obligation);
    }
    obligations
}

/// Up to 0.20 a gateway that serves several profiles keys every reply `agent:main`, whichever profile wrote it.
fn replies_with_owners(db: &Db, store: &Store) -> Result<Vec<Obligation>> {
    let mut found = replies::read(db, &store.dir)?;
    if found.is_empty() || !store.dir.name.is_root() {
        return Ok(found);
    }
    let Some(sessions) = Sessions::open(db, &store.dir.name)? else {
        return Ok(found);
    };
    let namespaces = sessions.namespaces()?;
    if namespaces.iter().any(|namespace| namespace != "main") {
        for obligation in &mut found {
            if let Some(session) = sessions.writer_of(obligation, &namespaces)? {
                obligation.profile = session.profile;
            }
        }
    }
    Ok(found)
}

enum RetryOf {
    Fire(ProfileName, FireId),
    /// A resend of the reply with this id, which is also the id of the job that stood in for it.
    Reply(String),
}

/// A fire's obligation names no fire, but its id is a digest of its key, its job's id and its text. So the job
/// is found by trying those that were running when it was written.
fn source_of(reader: &Reader, holder: &Store, obligation: &Obligation) -> Option<RetryOf> {
    const ID_DIGITS: usize = 24;
    let key = obligation
        .session_key
        .as_deref()
        .filter(|key| key.starts_with(replies::FIRE_KEY_PREFIX))?;
    let text = holder
        .dir
        .db(Database::State, |db| replies::content(db, &obligation.id))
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
                && let Some(reply) = reply_in_queue_id(&queued.fire_id)
                && is_from_job(&reply.as_str().into())
            {
                return Some(RetryOf::Reply(reply));
            }
            if was_being_sent
                && let Some((fire, _)) = parse_queue_id(&queued.fire_id)
                && store.executions().job_of(&fire).is_some_and(is_from_job)
            {
                return Some(RetryOf::Fire(store.dir.name.clone(), FireId::from(&*fire)));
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
                return Some(RetryOf::Fire(store.dir.name.clone(), run.id.clone()));
            }
        }
    }
    None
}

/// Hermes erases a finished row's job, so its chat comes from its error or from what is known of its fire.
fn queued_deliveries(reader: &Reader, store: &Store) -> Vec<Obligation> {
    let queued = &store.deliveries().0;
    if queued.is_empty() {
        return Vec::new();
    }
    let mut fires = HashMap::new();
    for (job, runs) in &store.executions().by_job {
        for (position, run) in runs.iter().enumerate() {
            let next = runs.get(position + 1).map_or(Time::MAX, |it| it.claimed);
            fires.insert(&*run.id, (job, run, next));
        }
    }
    let chat_of = |delivery: &deliveries::QueuedDelivery| -> Option<Surface> {
        let in_error = Receipt::in_error(delivery.error.as_deref().unwrap_or_default());
        let worst = in_error.iter().min_by_key(|receipt| receipt.fate);
        if let Some(chat) = worst.and_then(Receipt::chat) {
            return Some(chat.clone());
        }
        if let Some((deliver, origin)) = delivery.address.as_deref() {
            let targets = resolve(reader, &store.dir.name, deliver, origin.as_ref());
            return targets.chats.into_iter().next();
        }
        let (id, run, next) = *fires.get(delivery.fire_id.as_str())?;
        let until = delivery.finished_at.map_or(next, |end| end.min(next));
        let logged = logged::during(reader, store, id, run.claimed, until).receipts;
        let was_refused = worst.is_some_and(|receipt| receipt.fate == Fate::Refused);
        let mut fitting = logged
            .iter()
            .filter(|it| (it.fate == Fate::Refused) == was_refused);
        fitting.find_map(Receipt::chat).cloned().or_else(|| {
            let job = JobRef::new(&store.dir.name, id);
            let is_notice = delivery.for_failure || run.status == Status::Failed;
            let known = past_targets::at(reader, store, &job, run.claimed, is_notice).known?;
            let is_telling = known.len() == 1 || !was_refused;
            is_telling.then(|| known.into_iter().next())?
        })
    };
    let obligation = |delivery: &deliveries::QueuedDelivery| {
        let resend = parse_queue_id(&delivery.fire_id);
        let (fire, chat) = match resend {
            Some((fire, chat)) => (FireId::from(&*fire), Some(chat)),
            None => (delivery.fire_id.as_str().into(), chat_of(delivery)),
        };
        let resend_of = reply_in_queue_id(&delivery.fire_id);
        Obligation {
            bot: None,
            profile: store.dir.name.clone(),
            store: store.dir.name.clone(),
            table: SourceTable::Deliveries,
            id: delivery.fire_id.clone(),
            state: delivery.status.clone(),
            surface: chat.unwrap_or_default(),
            session_key: None,
            author: resend_of.as_ref().map_or(Sender::Fire, |_| Sender::Turn),
            fire_id: resend_of.is_none().then_some(fire),
            resend_of,
            archived: false,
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
