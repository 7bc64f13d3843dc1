//! Moves a job to another profile: a delete, and then a restore there that keeps the job's state.

use std::collections::HashMap;

use super::new_profile;
use super::*;
use crate::health::preflight::Blocker;
use crate::home::link;
use crate::home::stores::outputs;
use crate::plan::live::{has_job, live_fields, live_job, live_notes, refuse_hazardous_file};
use crate::plan::write::Move;

impl Planner<'_> {
    pub(super) fn move_job(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        to: &ProfileName,
    ) -> Result<Row> {
        let job = live_job(store, id)?;
        let target = self.store(to)?;
        if *to == job.profile {
            return Ok(row.converged(format!("it is in {to} already")));
        }
        if has_job(target, id)? {
            return Err(Refusal::Invalid(format!(
                "{to} already has a job with the id {id}; delete that one first"
            )));
        }
        refuse_hazardous_file(target)?;
        self.refuse_what_cannot_arrive(store, target, id)?;
        self.warn_if_owned(&mut row, id);
        row.warnings.extend(self.lacks(store, target, job));
        let from = job.profile.to_string();
        row.diffs = vec![Diff::new("profile", Some(from), Some(to.to_string()))];
        let write = Write::Move(Move {
            id: id.clone(),
            to: to.clone(),
        });
        let detail = format!("copy it to Trash, delete it here, then put it in {to} as it is");
        Ok(row.writes(Action::Moved, write, detail))
    }

    fn refuse_what_cannot_arrive(&self, store: &Store, target: &Store, id: &JobId) -> Result<()> {
        let notes = live_notes(store, id)?;
        let there = live_notes(target, id)?;
        if !notes.is_empty() {
            self.require_notepad("it has notes, and ")?;
        }
        let sizes = |store: &Store| -> HashMap<_, _> {
            let files = outputs::all_files(&store.dir, id).into_iter().flatten();
            files.map(|(path, file)| (path, file.len())).collect()
        };
        let own = sizes(store);
        let has_other_output = sizes(target)
            .iter()
            .any(|(path, size)| own.get(path).is_some_and(|own| own != size));
        if has_other_output || there.iter().any(|note| !note.is_among(&notes)) {
            return Err(Refusal::Unsafe(format!(
                "{} holds other notes or outputs under the id {id}; remove those first",
                target.dir.name
            )));
        }
        Ok(())
    }

    /// What the job has in its own profile and would lack in the target.
    fn lacks(&self, store: &Store, target: &Store, job: &Job) -> Vec<String> {
        let reader = self.inputs.reader;
        let to = &target.dir.name;
        let mut lacks = Vec::new();
        for script in &job.scripts {
            if !target.dir.path("scripts").join(script).is_file() {
                let prefix = &target.dir.prefix;
                lacks.push(format!(
                    "{to} lacks the script {script}; copy it to {prefix}scripts/"
                ));
            }
        }
        let targets = link::resolve(reader, to, &job.deliver, job.origin.as_deref());
        for part in &targets.unresolved {
            lacks.push(format!(
                "{to} has no channel for \"{part}\", so that reaches nobody"
            ));
        }
        for source in &job.context_from {
            if source != "self" && target.jobs().get(source).is_none() {
                let name = store.jobs().get(source).map_or(source, |it| &it.name);
                lacks.push(format!("{to} lacks the job {name}, whose output it reads"));
            }
        }
        let blockers = self.blockers(target, &live_fields(job));
        lacks.extend(blockers.iter().map(Blocker::warning));
        let origin = job.origin.as_deref();
        lacks.extend(new_profile::differences(
            reader,
            store,
            target,
            &live_fields(job),
            origin,
        ));
        lacks
    }
}

impl Kind for Move {
    fn target(&self) -> Target<'_> {
        Target::Job(&self.id)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.require(&[Safeguard::JobsLock, Safeguard::SelectiveRemoval])
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        Ok(Observed::Job(live_fields(live_job(store, &self.id)?)))
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        planner.guard_removal(row, store, &self.id)
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let inverse = Change::Move {
            job: JobRef::new(&self.to, &self.id),
            to: checked.row.profile.clone(),
        };
        Ok(Prepared::removing(
            (checked.capture_job)(&self.id)?,
            inverse,
        ))
    }

    fn destination(&self) -> Option<&ProfileName> {
        Some(&self.to)
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        has_job(store, &self.id)
    }

    fn spare_capture(&self, intent: &Intent, _landed: bool) -> Option<String> {
        intent.capture.clone()
    }
}
