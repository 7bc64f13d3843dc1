//! Gathers the rows of a plan, orders them and hashes them.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::base::Base;
use super::{
    Abilities, Action, BaseEdit, BaseKey, Change, DoorKind, Intent, Origin, Plan, Refusal, Result,
    Row, Step, Trashed,
};
use crate::home::{Reader, Store};
use crate::model::{Clock, Error, ProfileName, RowId, digest};
use crate::setup::{Package, Setup};
use crate::text::shell_word;

pub struct Inputs<'a> {
    pub reader: &'a Reader,
    pub clock: &'a Clock,
    pub door: DoorKind,
    /// What the door can do, or why there is none.
    pub abilities: &'a Result<Abilities, Error>,
    pub base: &'a Base,
    pub intents: &'a [Intent],
    pub trash: &'a [Trashed],
    pub captured_config: &'a dyn Fn(&str, &Store) -> Result<Value, Error>,
    pub changes: &'a [Change],
    pub setup: Option<&'a Setup>,
    /// False when the setup is only there for adopt and resolve to consult.
    pub declare: bool,
    /// The ids of rows that the operator left out.
    pub left_out: &'a BTreeSet<RowId>,
}

pub struct Planner<'a> {
    pub inputs: &'a Inputs<'a>,
    /// The base as it will be once the rows so far have taken effect.
    pub base: Base,
    pub rows: Vec<Row>,
    /// The last row to edit each slot.
    pub edited_by: HashMap<(ProfileName, BaseKey), RowId>,
    /// Slots whose declared row must wait for the next plan.
    pub withheld: BTreeSet<(ProfileName, BaseKey)>,
}

pub fn plan(inputs: &Inputs<'_>) -> Plan {
    let mut planner = Planner::new(inputs);
    let already_made = planner.recover();
    for change in inputs.changes {
        planner.stage(change, already_made.contains(change));
    }
    if inputs.declare
        && let Some(setup) = inputs.setup
    {
        for (profile, package) in &setup.profiles {
            planner.declare(profile, package);
        }
    }
    let mut rows = planner.rows;
    rows.sort_by_key(|row| row.phase);
    super::collisions::settle(&mut rows);
    block_dependants(&mut rows);
    let base: Vec<_> = inputs
        .base
        .0
        .iter()
        .map(|(profile, slots)| (profile, slots.iter().collect::<Vec<_>>()))
        .collect();
    let hashed_rows: Vec<_> = rows.iter().map(Row::hashed).collect();
    let hash = digest::of_json(json!([
        inputs.reader.home.root.to_string_lossy(),
        inputs.door,
        base,
        inputs.setup,
        hashed_rows
    ]));
    Plan {
        unowned: unowned(inputs, &rows),
        rows,
        hash,
    }
}

fn unowned(inputs: &Inputs<'_>, rows: &[Row]) -> usize {
    if !inputs.declare {
        return 0;
    }
    let declared = rows
        .iter()
        .filter(|row| row.origin == Origin::Declared && row.action != Action::Unowned);
    let covered: HashSet<_> = declared
        .map(|row| (&row.profile, row.job_id.as_ref()))
        .collect();
    inputs
        .reader
        .jobs()
        .filter(|job| job.id.is_none() || !covered.contains(&(&job.profile, job.id.as_ref())))
        .count()
}

impl<'a> Planner<'a> {
    pub fn new(inputs: &'a Inputs<'a>) -> Self {
        Self {
            inputs,
            base: inputs.base.clone(),
            rows: Vec::new(),
            edited_by: HashMap::new(),
            withheld: BTreeSet::new(),
        }
    }

    pub fn store(&self, profile: &ProfileName) -> Result<&'a Store> {
        self.inputs.reader.store(profile).ok_or_else(|| {
            Refusal::Missing(format!(
                "this home has no profile \"{profile}\"; make it with `hermes profile create`"
            ))
        })
    }

    pub fn abilities(&self) -> Result<&'a Abilities> {
        let abilities = self.inputs.abilities.as_ref();
        abilities.map_err(|error| Refusal::NoDoor(error.clone()))
    }

    /// Keeps the declared rows of the edited slots out of this plan.
    pub fn withhold(&mut self, profile: &ProfileName, edits: &[BaseEdit]) {
        for edit in edits {
            self.withheld.insert((profile.clone(), edit.slot.clone()));
        }
    }

    /// A command about a row's key, as it can be typed. `suffix` follows the key.
    pub fn command(&self, verb: &str, profile: &ProfileName, key: &str, suffix: &str) -> String {
        let key = if profile.is_root() {
            key.into()
        } else {
            format!("{profile}/{key}")
        };
        let setup = self.inputs.setup.map_or(String::new(), |setup| {
            format!(" --setup {}", shell_word(&setup.file))
        });
        format!("`steward {verb} {}{suffix}{setup}`", shell_word(&key))
    }

    pub fn package(&self, profile: &ProfileName) -> Option<&'a Package> {
        self.inputs.setup?.profiles.get(profile)
    }

    /// Makes the row wait for whichever earlier row edits this slot.
    pub fn depend(&self, row: &mut Row, slot: &BaseKey) {
        row.needs.extend(
            self.edited_by
                .get(&(row.profile.clone(), slot.clone()))
                .cloned(),
        );
    }

    /// Guards the row and adds it. Later rows are planned on the base that it leaves.
    pub fn push(&mut self, mut row: Row) {
        row.included = !self.inputs.left_out.contains(&row.id);
        if let Some(write) = row.write().cloned()
            && let Err(why) = self
                .store(&row.profile)
                .and_then(|store| self.guard(&mut row, &write, store))
        {
            row = row.refused(why);
        }
        for field in row.hidden_changes(self.inputs.reader.redactor()) {
            row.warn(format!(
                "a hidden part of {field} changes; R in the review, or --reveal, shows it unless \
                 it is one of this home's secrets"
            ));
        }
        for edit in row.base.clone() {
            self.depend(&mut row, &edit.slot);
            self.edited_by
                .insert((row.profile.clone(), edit.slot.clone()), row.id.clone());
            self.base.put(&row.profile, edit);
        }
        self.rows.push(row);
    }
}

fn block_dependants(rows: &mut [Row]) {
    let mut stopped = HashMap::<RowId, String>::new();
    for row in rows {
        if matches!(row.step, Step::Write(_) | Step::Base)
            && let Some(needed) = row.needs.iter().find_map(|id| stopped.get(id))
        {
            *row = row.clone().refused(Refusal::Invalid(format!(
                "it needs the row for {needed}, which is blocked or left out"
            )));
        }
        if !row.included || row.step == Step::Blocked {
            stopped.insert(row.id.clone(), row.key.clone());
        }
    }
}
