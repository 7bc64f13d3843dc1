//! Edits, pauses or resumes a job.

use itertools::Itertools;

use super::*;
use crate::model::{Field, Patch, Schedule};
use crate::plan::base::bound;
use crate::plan::forecast;
use crate::plan::job_fields::{in_future, is_final, known_sources, resolve_workdir};
use crate::plan::live::{is_rearming, is_switched, live_fields, live_job, readable_jobs};
use crate::plan::order::{Expected, spell};
use crate::plan::write::Update;
use crate::syntax::loose;

impl Planner<'_> {
    pub(super) fn switch(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        on: bool,
        reason: &Option<String>,
    ) -> Result<Row> {
        let job = live_job(store, id)?;
        let was = job.state.word();
        if is_switched(job, on) || !on && job.is_completed() && !job.enabled {
            return Ok(row.converged(format!("it is already {was}")));
        }
        let (action, state, detail) = if on {
            (Action::Resume, "scheduled", "let it fire again")
        } else {
            (Action::Pause, "paused", "stop it from firing")
        };
        row.diffs = vec![Diff::new("state", Some(was.into()), Some(state.into()))];
        if reason.is_some() {
            row.diffs
                .push(Diff::new("paused_reason", None, reason.clone()));
        }
        Ok(row.writes(action, Write::switch(job, id, on, reason.clone()), detail))
    }

    pub(super) fn edit(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        seen: &Patch,
        patch: &Patch,
        enable: Option<bool>,
    ) -> Result<Row> {
        let job = live_job(store, id)?;
        let live = live_fields(job);
        let mut wanted = live.patched(patch);
        resolve_workdir(store, &mut wanted, Some(&live));
        let changes = live.changes_to(&wanted);
        row.diffs = Diff::of_patch(&live, &changes);
        if changes
            .keys()
            .any(|field| seen.get(field).is_some_and(|seen| seen != live.get(*field)))
        {
            for (diff, field) in row.diffs.iter_mut().zip(changes.keys()) {
                diff.base = seen.get(field).map(Diff::shown);
            }
            row.before = Observed::Job(live);
            return Ok(row.blocked(
                Action::Conflict,
                "the job changed after you saw it; stage the edit again to write over that",
            ));
        }
        let mut enable = enable.filter(|on| !is_switched(job, *on));
        if changes.is_empty() {
            return match enable {
                Some(on) => self.switch(row, store, id, on, &None),
                None => Ok(row.converged("it already has these values")),
            };
        }
        if changes.contains_key(&Field::Schedule) {
            wanted.schedule().map_err(Refusal::invalid)?;
        }
        known_sources(store, &changes)?;
        if !row.is_undo()
            && let Some((key, _)) = self.base.owner_of(&row.profile, id)
        {
            row.warn(format!(
                "the setup declares it as \"{key}\", so its next plan will show a conflict"
            ));
        }
        let fields = changes.keys().map(|field| field.key()).join(", ");
        let mut detail = format!("change {}", fields);
        if is_rearming(job, &changes) {
            enable = enable.or(Some(true));
            detail += ", and re-arm it";
        } else if let Some(on) = enable {
            detail += if on {
                ", and resume it"
            } else {
                ", and pause it"
            };
        }
        Ok(row.writes(
            Action::Act,
            Write::update(id, &live, &wanted, enable),
            detail,
        ))
    }
}

impl Write {
    pub fn switch(job: &Job, id: &JobId, on: bool, reason: Option<String>) -> Self {
        Self::Update(Update {
            id: id.clone(),
            patch: Patch::new(),
            once: job.schedule.is_once(),
            enable: Some(on),
            reason,
        })
    }

    /// Sends only what differs. A change to or from a one-shot also resets the repeat limit,
    /// because Hermes would keep a one-shot's.
    pub fn update(id: &JobId, live: &Fields, wanted: &Fields, enable: Option<bool>) -> Self {
        let mut patch = live.changes_to(wanted);
        if live.is_once() != wanted.is_once() {
            patch.insert(Field::Repeat, wanted.get(Field::Repeat).clone());
        }
        Self::Update(Update {
            id: id.clone(),
            patch,
            once: wanted.is_once(),
            enable,
            reason: None,
        })
    }
}

impl Kind for Update {
    fn target(&self) -> Target<'_> {
        Target::Job(&self.id)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.allow_fields(&self.patch)
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        let job = live_job(store, &self.id)?;
        Ok(match self.enable {
            Some(_) => Observed::JobAndSwitch(live_fields(job), job.enabled),
            None => Observed::Job(live_fields(job)),
        })
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        let Self {
            id, patch, enable, ..
        } = self;
        let abilities = planner.abilities()?;
        let clock = planner.inputs.clock;
        let job = live_job(store, id)?;
        planner.warn_if_unscanned(row, store, patch);
        let reschedules = patch.contains_key(&Field::Schedule);
        let resumes = *enable == Some(true);
        let rearms = enable.is_some() && is_rearming(job, patch);
        if abilities.completed_is_final && job.is_completed() && (reschedules || resumes) && !rearms
        {
            return Err(is_final(job));
        }
        let after = live_fields(job).patched(patch);
        planner.guard_fields(row, store, &after, patch)?;
        if !reschedules {
            if let Schedule::Unusable { why, .. } = &job.schedule
                && *enable != Some(false)
            {
                return Err(Refusal::Invalid(format!(
                    "it has no usable schedule ({why}); give it one"
                )));
            }
            if resumes {
                in_future(&after)?;
            }
        }
        let catches_up = abilities.resume_keeps_missed_run
            && loose::switch(store.settings().get("cron.catch_up_missed")) != Some(false);
        if resumes
            && catches_up
            && !job.schedule.is_once()
            && !reschedules
            && let Some(missed) = job.next_run
            && missed <= clock.now
        {
            row.warn(format!(
                "it fires at once, at the next tick, because its run of {} was missed",
                clock.short(missed)
            ));
        }
        if reschedules {
            let cost = forecast::monthly_cost(planner.inputs.reader, job, &after, clock.now);
            row.warnings.extend(cost);
        } else if resumes {
            row.warnings
                .extend(forecast::lost_stagger(job, abilities, clock));
        }
        if rearms {
            return Ok(());
        }
        if patch.contains_key(&Field::Repeat)
            && after.times().is_some_and(|times| times <= job.completed)
        {
            row.warn(format!(
                "it has already run {} times, so Hermes will retire it",
                job.completed
            ));
        }
        if job.is_completed() && !resumes {
            row.warn(if abilities.completed_is_final {
                "it has finished, and stays so"
            } else {
                "it has finished, and stays so until it is resumed"
            });
        }
        Ok(())
    }

    fn bound(&self, ids: &NewIds) -> Option<Write> {
        let mut update = self.clone();
        update.patch = bound(&self.patch, ids);
        Some(Write::Update(update))
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let job = live_job(checked.store, &self.id)?;
        let switches = self.enable.is_some();
        let order = Order::Update {
            id: self.id.clone(),
            expected: Expected::of(job, switches),
            updates: spell(&self.patch, self.once, checked.store.zone()),
            enable: self.enable,
            reason: self.reason.clone(),
            rearm: switches && is_rearming(job, &self.patch),
        };
        let inverse = Change::Edit {
            job: checked.job(&self.id),
            seen: self.patch.clone(),
            patch: live_fields(job).under(&self.patch),
            enable: self.enable.filter(|on| *on != job.enabled).map(|on| !on),
            bare_duration: None,
        };
        Ok(Prepared::new(order, Some(inverse)))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        Ok(readable_jobs(store)?.get(&self.id).is_some_and(|job| {
            let live = live_fields(job);
            live.patched(&self.patch) == live && self.enable.is_none_or(|on| is_switched(job, on))
        }))
    }
}
