//! Fills in a page of the list of bindings from the sessions' own rows.

use super::BindingList;
use crate::home::Reader;
use crate::home::link::sessions::{SessionStub, read_stubs};
use crate::home::stores::routing::from_origin;
use crate::home::stores::sessions::Sessions;
use crate::model::binding::{Binding, Trigger};
use crate::model::session::{Session, job_of};
use crate::model::time::Time;
use rusqlite::Result;
use std::collections::HashMap;

/// The bindings at these ascending positions, each with its position.
pub fn bindings_at(reader: &Reader, list: &BindingList, positions: &[u32]) -> Vec<(u32, Binding)> {
    let (listed, past) =
        positions.split_at(positions.partition_point(|at| (*at as usize) < list.listed.len()));
    let mut page: Vec<_> = listed
        .iter()
        .map(|at| (*at, (*list.listed[*at as usize]).clone()))
        .collect();
    for store in &reader.stores {
        let mut own: Vec<_> = page
            .iter_mut()
            .map(|(_, binding)| binding)
            .filter(|binding| binding.store == store.dir.name)
            .collect();
        let ids: Vec<_> = own
            .iter()
            .map(|binding| binding.session_id.clone().unwrap_or_default())
            .collect();
        let read = |sessions: &Sessions<'_>| {
            ids.iter()
                .map(|id| sessions.get(id))
                .collect::<Result<Vec<_>>>()
        };
        let sessions = if ids.is_empty() {
            None
        } else {
            store.sessions(read)
        };
        for (binding, session) in own.iter_mut().zip(sessions.unwrap_or_default()) {
            let (Some(session), None) = (session, &binding.slot) else {
                continue;
            };
            binding.profile = Some(session.profile)
                .filter(|named| !named.is_root())
                .unwrap_or(binding.profile.clone());
            binding.handoff = session.handoff.map(Box::new);
            binding.started_at = session.started_at.or(binding.started_at);
        }
    }
    let stub = |at: &u32| {
        let past = list.past[*at as usize - list.listed.len()];
        SessionStub {
            started: Time::from_epoch(past.started.into()),
            row: past.row(),
            store: list.groups[past.group as usize].store,
        }
    };
    let stubs: Vec<_> = past.iter().map(stub).collect();
    let position: HashMap<_, _> = stubs
        .iter()
        .zip(past)
        .map(|(stub, at)| {
            (
                (&reader.stores[stub.store as usize].dir.name, stub.row),
                *at,
            )
        })
        .collect();
    let read = read_stubs(reader, &stubs, |sessions, row| {
        Ok(of_session(reader, sessions, row)?.map(|binding| (row, binding)))
    });
    page.extend(
        read.into_iter()
            .filter_map(|(row, binding)| Some((*position.get(&(&binding.store, row))?, binding))),
    );
    page
}

fn of_session(reader: &Reader, sessions: &Sessions<'_>, row: i64) -> Result<Option<Binding>> {
    let Some(session) = sessions.at_row(row)? else {
        return Ok(None);
    };
    let chat = match &session.session_key {
        Some(key) => chat_of(sessions, row, &session, key)?,
        None => job_binding(reader, sessions, &session)?,
    };
    Ok(Some(Binding {
        profile: session.profile,
        store: session.store,
        session_id: Some(session.id),
        started_at: session.started_at,
        last_activity_at: session.ended_at,
        ended_at: session.ended_at,
        end_reason: session.end_reason,
        handoff: session.handoff.map(Box::new),
        ..chat
    }))
}

fn job_binding(reader: &Reader, sessions: &Sessions<'_>, session: &Session) -> Result<Binding> {
    let job_id = match job_of(&session.id) {
        None => sessions
            .chain_around(&session.id)?
            .first()
            .and_then(|first| job_of(&first.id)),
        known => known,
    };
    let store = reader.store(&session.profile).zip(job_id.as_ref());
    let last_run = store.and_then(|(store, job)| store.executions().of(job).last());
    Ok(Binding {
        platform: "cron".into(),
        trigger: Trigger::Cron,
        name: store
            .and_then(|(store, job)| store.jobs().get(job))
            .map(|job| job.name.clone()),
        // A null `ended_at` proves nothing, so the job's open fire must vouch for it.
        current: session.ended_at.is_none()
            && last_run
                .is_some_and(|run| run.status.is_open() && Some(run.claimed) <= session.started_at),
        job_id,
        ..Binding::default()
    })
}

fn chat_of(sessions: &Sessions<'_>, row: i64, session: &Session, key: &str) -> Result<Binding> {
    let sql = format!(
        "{} WHERE rowid = ?",
        sessions.table.select(&[
            "origin_json",
            "chat_id",
            "chat_type",
            "thread_id",
            "user_id",
            "display_name"
        ])
    );
    let chat = sessions.db.row(&sql, [row], |row| {
        let [origin, chat_id, chat_type, thread_id, user_id, name] = row.cells();
        let origin = from_origin(&session.store, key, &origin.json());
        Binding {
            chat_id: chat_id.text().or(origin.chat_id),
            chat_type: chat_type.text().or(origin.chat_type),
            thread_id: thread_id.text().or(origin.thread_id),
            user_id: user_id.text().or(origin.user_id),
            name: name.text().or(origin.name),
            ..origin
        }
    })?;
    Ok(chat.unwrap_or_default())
}
