//! The list of bindings: current chats, then the sessions that chats have had, then cron jobs' own.
//!
//! The list holds a few bytes for each past session, read from indexes; a page is filled in on request.

mod page;

pub use page::bindings_at;

use crate::home::stores::sessions::{Sessions, owner};
use crate::home::{Reader, Store};
use crate::model::binding::{Binding, Trigger};
use crate::model::ids::ProfileName;
use crate::model::session::split_cron_id;
use crate::model::time::Time;
use crate::text::query::Query;
use rusqlite::Result;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Copy)]
struct Past {
    /// Epoch seconds, which keep this to sixteen bytes.
    started: u32,
    row: i64,
    group: u32,
}

impl Past {
    fn new(started: Time, row: i64, group: u32) -> Self {
        Self {
            started: started.epoch() as u32,
            row,
            group,
        }
    }
}

/// The sessions of one chat, or of one job.
struct Group {
    store: u32,
    profile: ProfileName,
    /// A session key or a job id.
    key: Box<str>,
    is_cron: bool,
}

/// What is left of a group once the list is built.
struct LabelledGroup {
    store: u32,
    label: u32,
}

pub struct BindingList {
    /// Those that a store lists outright.
    listed: Vec<Arc<Binding>>,
    past: Vec<Past>,
    groups: Vec<LabelledGroup>,
    /// One for each listed binding and then the other groups', so that a keystroke in the filter looks nothing up.
    labels: Vec<Label>,
}

/// What a filter is matched against.
struct Label {
    name: Box<str>,
    /// Lowercased, one a line.
    ids: Box<str>,
}

impl Label {
    fn new(name: Option<&str>, ids: &[Option<&str>]) -> Self {
        let ids: Vec<_> = ids.iter().flatten().copied().collect();
        Self {
            name: name.unwrap_or_default().into(),
            ids: ids.join("\n").to_lowercase().into(),
        }
    }
}

impl BindingList {
    pub fn len(&self) -> usize {
        self.listed.len() + self.past.len()
    }

    /// Something that names the entry at a position and stays the same across refreshes.
    pub fn key(&self, at: usize) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        match at.checked_sub(self.listed.len()).map(|at| self.past[at]) {
            Some(past) => {
                (past.row as u64) << 16 | u64::from(self.groups[past.group as usize].store)
            }
            None => hasher.hash_one((
                &self.listed[at].store,
                &self.listed[at].session_key,
                &self.listed[at].session_id,
            )),
        }
    }
}

/// The bindings that the stores list outright, each with the profile whose database holds its session.
///
/// One gateway keeps every profile's routing entries in the root's database. From 0.21.5 it keeps a routed
/// chat's session in the database of the profile that answers it.
pub fn listed_bindings(reader: &Reader) -> Vec<Arc<Binding>> {
    reader.each_in_scope(|store| {
        store.routing();
    });
    let mut listed = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        for binding in &store.routing().bindings {
            match reader.store(&binding.profile) {
                Some(owner)
                    if binding.profile != binding.store && holds_session(owner, binding) =>
                {
                    let own = &owner.routing().bindings;
                    if own.iter().all(|own| {
                        own.session_key != binding.session_key
                            || own.session_id != binding.session_id
                    }) {
                        listed.push(Arc::new(Binding {
                            store: binding.profile.clone(),
                            ..Binding::clone(binding)
                        }));
                    }
                }
                _ => listed.push(binding.clone()),
            }
        }
    }
    listed
}

fn holds_session(store: &Store, binding: &Binding) -> bool {
    let Some(id) = &binding.session_id else {
        return false;
    };
    store
        .sessions(|sessions| sessions.row_of(id))
        .flatten()
        .is_some()
}

pub fn binding_list(reader: &Reader) -> BindingList {
    let mut listed = listed_bindings(reader);
    listed.retain(|binding| reader.in_scope(&binding.profile));
    listed.sort_by_key(|binding| {
        (
            binding.trigger == Trigger::Cron,
            !binding.current,
            Reverse(binding.last_activity_at.max(binding.started_at)),
        )
    });
    let (past, groups) = all_past_sessions(reader);
    let (labels, groups) = label(reader, &listed, groups);
    BindingList {
        listed,
        past,
        groups,
        labels,
    }
}

/// Those of chats and then those of jobs, each newest first.
fn all_past_sessions(reader: &Reader) -> (Vec<Past>, Vec<Group>) {
    let (mut all, mut all_groups) = (Vec::new(), Vec::new());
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

fn label(
    reader: &Reader,
    listed: &[Arc<Binding>],
    groups: Vec<Group>,
) -> (Vec<Label>, Vec<LabelledGroup>) {
    let job_name = |profile: &str, job: &str| Some(&*reader.store(profile)?.jobs().get(job)?.name);
    let of_listed = |it: &Arc<Binding>| {
        let name = it
            .name
            .as_deref()
            .or_else(|| job_name(&it.profile, it.job_id.as_deref()?));
        let surface = it.surface().map(|surface| surface.to_string());
        let ids = [&it.session_key, &surface, &it.user_id, &it.slot].map(Option::as_deref);
        Label::new(name, &[&ids[..], &[Some(&it.profile)]].concat())
    };
    // A chat's past sessions go by its present name.
    let by_key: HashMap<_, u32> = listed
        .iter()
        .zip(0..)
        .filter_map(|(it, at)| Some(((&*it.profile, it.session_key.as_deref()?), at)))
        .collect();
    let (mut others, mut labelled) = (Vec::new(), Vec::with_capacity(groups.len()));
    for group in groups {
        let shared = by_key.get(&(&*group.profile, &*group.key)).copied();
        let label = shared.unwrap_or_else(|| {
            others.push(Label::new(
                job_name(&group.profile, &group.key),
                &[Some(&group.key), Some(&group.profile)],
            ));
            (listed.len() + others.len() - 1) as u32
        });
        labelled.push(LabelledGroup {
            store: group.store,
            label,
        });
    }
    (
        listed.iter().map(of_listed).chain(others).collect(),
        labelled,
    )
}

fn past_sessions(
    reader: &Reader,
    sessions: &Sessions<'_>,
    store: &Store,
    index: u32,
) -> Result<(Vec<Past>, Vec<Group>)> {
    let (db, name) = (sessions.db, &store.dir.name);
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
    let (mut past, mut groups) = (Vec::new(), Vec::<Group>::new());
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
    for row in past.iter().map(|past| &past.row).chain(&left_out) {
        cron.remove(row);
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
                .at_row(past.row)?
                .map_or_else(|| name.clone(), |session| session.profile);
        }
    }
    Ok((past, groups))
}

/// The positions of the bindings that match by chat name, job name or any id.
pub fn filter_bindings(reader: &Reader, list: &BindingList, typed: &str) -> Vec<u32> {
    let query = Query::new(typed);
    let matched: Vec<_> = list
        .labels
        .iter()
        .map(|label| query.matches_lowered(&label.name, &label.ids))
        .collect();
    let groups: Vec<_> = list
        .groups
        .iter()
        .map(|group| matched[group.label as usize])
        .collect();
    let could_be_session =
        typed.contains(|letter: char| letter.is_ascii_digit()) && typed.trim().len() >= 6;
    let by_session = |it: &Binding| {
        could_be_session
            && it
                .session_id
                .as_ref()
                .is_some_and(|id| id.contains(typed.trim()))
    };
    let mut positions: Vec<u32> = (0..)
        .zip(&list.listed)
        .filter(|(at, it)| matched[*at as usize] || by_session(it))
        .map(|(at, _)| at)
        .collect();
    let by_id = rows_with_id_prefix(reader, typed.trim());
    let wanted = |past: &Past| {
        groups[past.group as usize]
            | (!by_id.is_empty()
                && by_id.contains(&(list.groups[past.group as usize].store, past.row)))
    };
    // Without a branch, because about as many rows fail as pass.
    let mut kept = positions.len();
    positions.resize(
        kept + list.past.iter().filter(|past| wanted(past)).count() + 1,
        0,
    );
    for (at, past) in (list.listed.len() as u32..).zip(&list.past) {
        positions[kept] = at;
        kept += usize::from(wanted(past));
    }
    positions.truncate(kept);
    positions
}

/// The store and row of each session whose id starts with the text, if it could be the start of one.
pub fn rows_with_id_prefix(reader: &Reader, text: &str) -> HashSet<(u32, i64)> {
    let mut rows = HashSet::new();
    if text.len() <= "YYYYMMDD".len() || !text.contains('_') {
        return rows;
    }
    for (index, store) in reader.stores_holding_scope() {
        let found = store.sessions(|sessions| {
            let mut found = Vec::new();
            sessions
                .with_prefix(text, |row, _| found.push((index as u32, row)))
                .map(|()| found)
        });
        rows.extend(found.into_iter().flatten());
    }
    rows
}
