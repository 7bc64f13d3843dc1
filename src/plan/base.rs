//! The base: what the setup owns, as it was last declared and last read back. Ownership is by id.
//!
//! These types are stored in the ledger, so a field may be added with a default but never renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Sealed;
use crate::model::{Field, Fields, JobId, Patch, ProfileName, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BaseKey {
    Provisioned,
    Job(String),
    Unit(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BaseEntry {
    Provisioned,
    Job(Box<Owned>),
    Unit(Sealed),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owned {
    pub id: JobId,
    pub declared: Fields,
    pub live: Fields,
    /// As last declared. A live pause does not change it.
    pub enabled: bool,
    pub pin: Option<Pin>,
    /// The job ran its course and is gone; this keeps it from being created again.
    pub tombstone: bool,
    /// Runs made by the time that Hermes last marked one, to tell later whether it finished.
    pub completed: u64,
    pub last_run: Option<Time>,
}

/// An adopted job's own model, which is kept until the declared one changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// The declared model and provider when it was adopted; `None` until a setup has been seen.
    pub declared: Option<[Value; 2]>,
}

/// Puts an entry in a slot, or empties it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseEdit {
    pub slot: BaseKey,
    pub entry: Option<BaseEntry>,
}

impl BaseEdit {
    pub fn own(key: &str, owned: Owned) -> Self {
        Self {
            slot: BaseKey::Job(key.into()),
            entry: Some(BaseEntry::Job(Box::new(owned))),
        }
    }

    pub fn forget(slot: BaseKey) -> Self {
        Self { slot, entry: None }
    }

    pub fn provision() -> Self {
        Self {
            slot: BaseKey::Provisioned,
            entry: Some(BaseEntry::Provisioned),
        }
    }

    pub fn bind(&mut self, ids: &NewIds) {
        if let Some(BaseEntry::Job(owned)) = &mut self.entry {
            owned.id = ids.get(&*owned.id).unwrap_or(&owned.id).clone();
            for fields in [&mut owned.declared, &mut owned.live] {
                *fields = fields.patched(&bound(fields.as_patch(), ids));
            }
        }
    }
}

/// The ids that Hermes gave to the jobs made so far, by their stand-ins.
pub type NewIds = BTreeMap<JobId, JobId>;

/// The patch with real ids in place of the stand-ins among the jobs that it reads.
pub(super) fn bound(patch: &Patch, ids: &NewIds) -> Patch {
    let mut patch = patch.clone();
    let sources = patch.get_mut(&Field::ContextFrom);
    for source in sources.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(id) = source.as_str().and_then(|stand_in| ids.get(stand_in)) {
            *source = json!(id);
        }
    }
    patch
}

/// Stands for the id of a declared job until it has been created.
pub fn stand_in(profile: &ProfileName, key: &str) -> JobId {
    format!("<new {profile}/{key}>").as_str().into()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Base(pub BTreeMap<ProfileName, BTreeMap<BaseKey, BaseEntry>>);

impl Base {
    pub fn get(&self, profile: &ProfileName, slot: &BaseKey) -> Option<&BaseEntry> {
        self.0.get(profile)?.get(slot)
    }

    pub fn put(&mut self, profile: &ProfileName, edit: BaseEdit) {
        let slots = self.0.entry(profile.clone()).or_default();
        match edit.entry {
            Some(entry) => slots.insert(edit.slot, entry),
            None => slots.remove(&edit.slot),
        };
    }

    pub fn job(&self, profile: &ProfileName, key: &str) -> Option<&Owned> {
        match self.get(profile, &BaseKey::Job(key.into()))? {
            BaseEntry::Job(owned) => Some(owned),
            _ => None,
        }
    }

    pub fn unit(&self, profile: &ProfileName, name: &str) -> Option<&Sealed> {
        match self.get(profile, &BaseKey::Unit(name.into()))? {
            BaseEntry::Unit(values) => Some(values),
            _ => None,
        }
    }

    pub fn slots(
        &self,
        profile: &ProfileName,
    ) -> impl Iterator<Item = (&BaseKey, &BaseEntry)> + use<'_> {
        self.0.get(profile).into_iter().flatten()
    }

    pub fn jobs(&self, profile: &ProfileName) -> impl Iterator<Item = (&str, &Owned)> + use<'_> {
        self.slots(profile).filter_map(|entry| match entry {
            (BaseKey::Job(key), BaseEntry::Job(owned)) => Some((key.as_str(), &**owned)),
            _ => None,
        })
    }

    pub fn owner_of(&self, profile: &ProfileName, id: &str) -> Option<(&str, &Owned)> {
        self.jobs(profile).find(|(_, owned)| &*owned.id == id)
    }
}
