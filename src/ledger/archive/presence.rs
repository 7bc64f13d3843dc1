//! Which stores each profile has had, so that one that goes missing is not taken for one that never was.

use super::{Archive, Milestone, Transaction, VersionKind};
use crate::home::missing::LASTING_STORES;
use crate::model::error::Result;
use crate::model::ids::{JobId, ProfileName};
use crate::model::source::StoreKind;
use crate::model::time::Time;
use crate::text::Redactor;

impl Archive {
    /// A store of jobs or of notes counts for as long as it held any.
    pub fn stores_seen(&self) -> Result<Vec<(ProfileName, StoreKind)>> {
        self.read(|db| {
            let mut seen = Vec::new();
            let mut marked = db.prepare_cached(
                "SELECT substr(name, length(?1) + 1) FROM marks WHERE name GLOB ?1 || '*'",
            )?;
            let mut versioned =
                db.prepare_cached("SELECT DISTINCT profile FROM latest WHERE kind = ?")?;
            for (kind, file) in LASTING_STORES {
                let (query, wanted) = match versions_in(kind) {
                    Some(versions) => (&mut versioned, versions.word().to_owned()),
                    None => (&mut marked, mark_of(file, "")),
                };
                for profile in query.query_map([wanted], |row| row.get::<_, String>(0))? {
                    seen.push((profile?.into(), kind));
                }
            }
            Ok(seen)
        })
    }

    pub fn profiles(&self) -> Result<Vec<ProfileName>> {
        self.read(|db| {
            let mut query = db.prepare_cached("SELECT DISTINCT profile FROM jobs")?;
            let profiles =
                query.query_map([], |row| Ok(row.get::<_, String>("profile")?.into()))?;
            Ok(profiles.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn last_jobs(&self, profile: &ProfileName) -> Result<(Vec<JobId>, Time)> {
        self.read(|db| {
            let mut query =
                db.prepare_cached("SELECT job FROM latest WHERE profile = ? AND kind = ?")?;
            let jobs = query.query_map([profile, VersionKind::Job.word()], |row| {
                Ok(row.get::<_, String>("job")?.into())
            })?;
            let read_at = Milestone::Read(profile, VersionKind::Job).read(db)?;
            Ok((
                jobs.collect::<rusqlite::Result<_>>()?,
                read_at.unwrap_or_default(),
            ))
        })
    }
}

impl Transaction<'_> {
    pub fn see_stores(
        &self,
        profile: &ProfileName,
        is_there: impl Fn(StoreKind) -> bool,
    ) -> Result<()> {
        for (kind, file) in LASTING_STORES {
            if versions_in(kind).is_none() && is_there(kind) {
                self.set_once(&mark_of(file, profile))?;
            }
        }
        Ok(())
    }

    /// Takes a profile for deleted: its jobs and notes are recorded as removed, and nothing of it is missed any more.
    pub fn give_up_profile(&self, profile: &ProfileName, redactor: &Redactor) -> Result<()> {
        for (kind, file) in LASTING_STORES {
            match versions_in(kind) {
                Some(versions) => self.versions(profile, versions, redactor)?.finish()?,
                None => {
                    self.run("DELETE FROM marks WHERE name = ?", [mark_of(file, profile)])?;
                }
            }
        }
        Ok(())
    }
}

fn versions_in(store: StoreKind) -> Option<VersionKind> {
    match store {
        StoreKind::Jobs => Some(VersionKind::Job),
        StoreKind::Notepad => Some(VersionKind::Note),
        _ => None,
    }
}

fn mark_of(file: &str, profile: &str) -> String {
    format!("had/{file}/{profile}")
}
