//! The sessions that chats and cron jobs have had, read from indexes and held in twelve bytes each.

use crate::home::stores::sessions::{Sessions, owner};
use crate::home::{Reader, Store};
use crate::model::ids::ProfileName;
use crate::model::session::split_cron_id;
use crate::model::time::Time;
use rusqlite::Result;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
pub struct Past {
    /// Epoch seconds.
    pub started: u32,
    row: u32,
    pub group: u32,
}

impl Past {
    fn new(started: Time, row: i64, group: u32) -> Self {
        Self {
            started: started.epoch() as u32,
            row: row as u32,
            group,
        }
    }

    pub fn row(self) -> i64 {
        self.row.into()
    }
}

/// The sessions of one chat, or of one job.
pub struct Group {
    pub store: u32,
    pub profile: ProfileName,
    /// A session key or a job id.
    pub key: Box<str>,
    is_cron: bool,
}

/// Those of chats and then those of jobs, each newest first.
pub fn all_past_sessions(reader: &Reader) -> (Vec<Past>, Vec<Group>) {
    let mut all = Vec::new();
    let mut all_groups = Vec::new();
    for (index, store) in reader.stores_holding_scope() {
        let Some((mut past, groups)) =
            store.sessions(|sessions| past_sessions(reader, sessions, store, index as u32))
        else {
            continue;
        };
        past.retain(|past| reader.in_scope(&groups[past.group as usize].profile));
        for past in &mut past {
            past.group += all_groups.len() as u32;
        }
        // The longer list is kept, so that it is never held twice.
        if past.len() > all.len() {
            std::mem::swap(&mut past, &mut all);
        }
        all.append(&mut past);
        all_groups.extend(groups);
    }
    all.sort_unstable_by_key(|past| {
        (
            all_groups[past.group as usize].is_cron,
            Reverse((past.started, past.row)),
            past.group,
        )
    });
    all.shrink_to_fit();
    (all, all_groups)
}

fn past_sessions(
    reader: &Reader,
    sessions: &Sessions<'_>,
    store: &Store,
    index: u32,
) -> Result<(Vec<Past>, Vec<Group>)> {
    let db = sessions.db;
    let name = &store.dir.name;
    sessions.require_small_row_ids()?;
    let mut left_out: HashSet<i64> = sessions
        .rows_where("source IN ('tool', 'subagent')", [])?
        .into_iter()
        .collect();
    let routed_here = reader
        .root()
        .routing()
        .bindings
        .iter()
        .filter(|binding| !name.is_root() && binding.profile == *name);
    for binding in store.routing().bindings.iter().chain(routed_here) {
        if let Some(id) = &binding.session_id {
            left_out.extend(sessions.row_of(id)?);
        }
    }
    let mut past = Vec::new();
    let mut groups = Vec::<Group>::new();
    let mut group_of = |key: &str, is_cron: bool| {
        if groups
            .last()
            .is_none_or(|group| &*group.key != key || group.is_cron != is_cron)
        {
            groups.push(Group {
                store: index,
                profile: owner(name, None, Some(key)),
                key: key.into(),
                is_cron,
            });
        }
        groups.len() as u32 - 1
    };
    if sessions.table.has("session_key") {
        db.each(
            "SELECT rowid, started_at, session_key FROM sessions WHERE session_key > '' ORDER BY \
             session_key",
            [],
            |cells| {
                let [row, started, key] = cells.cells();
                if let Some(row) = row.int()
                    && !left_out.contains(&row)
                {
                    past.push(Past::new(
                        started.time().unwrap_or_default(),
                        row,
                        group_of(&key.str(), false),
                    ));
                }
            },
        )?;
    }
    let mut cron = HashMap::new();
    sessions.with_prefix("cron_", |row, id| {
        cron.extend(split_cron_id(id).map(|(job, _)| (row, group_of(job, true))))
    })?;
    let continuations = group_of("", true);
    for row in sessions.rows_where("source = 'cron'", [])? {
        cron.entry(row).or_insert(continuations);
    }
    for row in past.iter().map(|past| past.row()).chain(left_out) {
        cron.remove(&row);
    }
    sessions.starts(|row, started| {
        past.extend(cron.get(&row).map(|group| Past::new(started, row, *group)))
    })?;
    if reader.home.scope.is_some() && name.is_root() {
        // A row can name its profile where its key does not.
        let mut asked = HashSet::new();
        for past in past
            .iter()
            .filter(|past| past.group != continuations && asked.insert(past.group))
        {
            groups[past.group as usize].profile = sessions
                .at_row(past.row())?
                .map_or_else(|| name.clone(), |session| session.profile);
        }
    }
    Ok((past, groups))
}
