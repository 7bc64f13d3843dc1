//! The list of bindings: current chats, then the sessions that chats have had, then cron jobs' own.
//!
//! The list holds a few bytes for each past session, read from indexes; a page is filled in on request.

mod labels;
mod page;
mod past;

pub use page::bindings_at;

use crate::home::{Reader, Store};
use crate::model::binding::{Binding, Trigger};
use crate::model::digest::key_of;
use crate::text::query::Query;
use labels::Labels;
use past::{Past, all_past_sessions};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub struct BindingList {
    /// Those that a store lists outright.
    listed: Vec<Arc<Binding>>,
    past: Vec<Past>,
    groups: Vec<LabelledGroup>,
    /// Those of the listed bindings come first, in their order.
    labels: Labels,
}

/// What is left of a group of past sessions once the list is built.
struct LabelledGroup {
    store: u32,
    label: u32,
    sessions: u32,
}

impl BindingList {
    pub fn len(&self) -> usize {
        self.listed.len() + self.past.len()
    }

    /// Something that names the entry at a position and stays the same across refreshes.
    pub fn key(&self, at: usize) -> u64 {
        match at.checked_sub(self.listed.len()).map(|at| self.past[at]) {
            Some(past) => {
                (past.row() as u64) << 16 | u64::from(self.groups[past.group as usize].store)
            }
            None => key_of((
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
    let mut labels = Labels::default();
    for binding in &listed {
        labels.add_binding(reader, binding);
    }
    // A chat's past sessions go by its present name.
    let by_key: HashMap<_, u32> = listed
        .iter()
        .zip(0..)
        .filter_map(|(it, at)| Some(((&*it.profile, it.session_key.as_deref()?), at)))
        .collect();
    let mut groups: Vec<_> = groups
        .iter()
        .map(|group| LabelledGroup {
            store: group.store,
            label: match by_key.get(&(&*group.profile, &*group.key)) {
                Some(present) => *present,
                None => labels.add_key(reader, &group.profile, &group.key),
            },
            sessions: 0,
        })
        .collect();
    for past in &past {
        groups[past.group as usize].sessions += 1;
    }
    BindingList {
        listed,
        past,
        groups,
        labels,
    }
}

/// The positions of the bindings that match by chat name, job name or any id.
pub fn filter_bindings(reader: &Reader, list: &BindingList, typed: &str) -> Vec<u32> {
    let matched = list.labels.matches(&Query::new(typed));
    let is_matched = |group: &LabelledGroup| matched[group.label as usize];
    let groups: Vec<_> = list.groups.iter().map(is_matched).collect();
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
                && by_id.contains(&(list.groups[past.group as usize].store, past.row())))
    };
    // Without a branch, because about as many rows fail as pass.
    let mut kept = positions.len();
    let matched_groups = list.groups.iter().filter(|group| is_matched(group));
    let in_groups: usize = matched_groups.map(|group| group.sessions as usize).sum();
    positions.resize(kept + in_groups + by_id.len() + 1, 0);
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
