//! The checks that every write passes when it is planned, whoever asked for it and through either door.

use crate::home::stores::outputs;
use crate::home::{CONFIG, Store, link};
use crate::model::fields::{Field, Fields, Patch};
use crate::model::ids::JobId;
use crate::model::job::{Flaw, Job};
use crate::model::note::{bytes_besides, check_caps};
use crate::model::profile::Flavor;
use crate::model::schedule::Schedule;
use crate::model::time::Time;
use crate::plan::abilities::Abilities;
use crate::plan::change::Change;
use crate::plan::forecast;
use crate::plan::live::{
    is_rearming, live_fields, live_job, live_notes, refuse_hazardous_file, refuse_while_running,
};
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Loss, Row};
use crate::plan::write::Write;
use crate::query::scheduler;
use crate::syntax::loose;
use crate::text::secret::{MASK, adds_mask};
use crate::text::shell_word;
use serde_json::Value;
use std::path::{Component, Path};

/// How far in the past Hermes lets a one-shot be.
const ONE_SHOT_GRACE: i64 = 120;

/// Spells a workdir as Hermes stores it, with its links resolved.
pub fn resolve_workdir(store: &Store, fields: &mut Fields, live: Option<&Fields>) {
    let unchanged = live.is_some_and(|live| live.get(Field::Workdir) == fields.get(Field::Workdir));
    if !unchanged
        && let Some(path) = fields
            .text(Field::Workdir)
            .filter(|path| path.starts_with('/'))
        && let Some(resolved) = store.dir.real_folder(path)
    {
        fields.set(Field::Workdir, &resolved.to_string_lossy().into());
    }
}

impl Planner<'_> {
    /// Adds what the row observed and its warnings, or says why its write is refused.
    pub(super) fn guard(&self, row: &mut Row, write: &Write, store: &Store) -> Result<(), Refusal> {
        if let Write::Purge { .. } = write {
            return Ok(());
        }
        let abilities = self
            .inputs
            .abilities
            .as_ref()
            .map_err(|error| Refusal::NoDoor(error.clone()))?;
        abilities.allow(write)?;
        row.before = write.observe(store)?;
        if write.job().is_some() || matches!(write, Write::Create { .. }) {
            refuse_hazardous_file(store)?;
            if let Some(name) = store.settings().outside_scheduler() {
                row.warn(format!(
                    "{name} fires this profile's jobs, and Steward makes no network request: \
                     restart the gateway to tell it"
                ));
            }
        }
        if write
            .job()
            .and_then(|id| store.jobs().get(id))
            .is_some_and(|job| job.flaws.contains(&Flaw::NumericId))
        {
            return Err(Refusal::Unsafe(
                "its id is a number, which Hermes never matches; put the id in quotes in \
                 cron/jobs.json"
                    .into(),
            ));
        }
        refuse_added_mask(row)?;
        let sends_prompt = write
            .patch()
            .and_then(|patch| patch.get(&Field::Prompt))
            .is_some_and(Value::is_string);
        if sends_prompt
            && !abilities.scans_prompts
            && store.dir.flavor == Flavor::Hermes
            && !self.inputs.reader.home.is_demo()
        {
            row.warn("the file door does not scan prompts, as Hermes does before it stores one");
        }
        match write {
            Write::Create { fields, .. } => {
                self.guard_fields(row, store, fields, fields.as_patch())
            }
            Write::Update {
                id, patch, enable, ..
            } => self.guard_update(row, store, abilities, live_job(store, id)?, patch, *enable),
            Write::Trigger { id } => {
                self.guard_trigger(row, store, abilities, live_job(store, id)?)
            }
            Write::Delete { id } => {
                self.guard_removal(row, store, id)?;
                let job = live_job(store, id)?;
                let clock = self.inputs.clock;
                let next = job.coming_run().map(|at| {
                    if at > clock.now {
                        format!("fires {}", clock.relative(at))
                    } else {
                        "is due".into()
                    }
                });
                row.warnings
                    .extend(next.map(|next| format!("{} is still enabled and {next}", job.name)));
                Ok(())
            }
            Write::Move { id, .. } => self.guard_removal(row, store, id),
            Write::Note { id, key, value } => {
                if link::may_be_running(store, live_job(store, id)?, self.inputs.clock.now) {
                    row.warn("the job is running, and the agent may overwrite this");
                }
                match value {
                    Some(value) => {
                        check_caps(key, value, bytes_besides(&live_notes(store, id)?, key))
                            .map_err(Refusal::invalid)
                    }
                    None => Ok(()),
                }
            }
            Write::Config { .. } => {
                if !abilities.keeps_comments {
                    row.warn(format!(
                        "{} drops every comment in {CONFIG}; a copy is captured first",
                        abilities.name
                    ));
                }
                guard_config(store)
            }
            Write::Resend { .. } => self.guard_resend(store),
            Write::Restore { .. }
            | Write::Revive { .. }
            | Write::EmergencyStop { .. }
            | Write::Purge { .. } => Ok(()),
        }
    }

    fn guard_trigger(
        &self,
        row: &mut Row,
        store: &Store,
        abilities: &Abilities,
        job: &Job,
    ) -> Result<(), Refusal> {
        if abilities.completed_is_final && job.is_completed() {
            return Err(is_final(job));
        }
        if !job.enabled {
            row.warn("triggering also resumes it");
        }
        if let Some(obstacle) = scheduler::obstacle(self.inputs.reader, store, self.inputs.clock) {
            row.warn(format!(
                "nothing will tick, so it will not fire yet: {obstacle}"
            ));
        }
        Ok(())
    }

    fn guard_update(
        &self,
        row: &mut Row,
        store: &Store,
        abilities: &Abilities,
        job: &Job,
        patch: &Patch,
        enable: Option<bool>,
    ) -> Result<(), Refusal> {
        let reschedules = patch.contains_key(&Field::Schedule);
        let resumes = enable == Some(true);
        let rearms = enable.is_some() && is_rearming(job, patch);
        if abilities.completed_is_final && job.is_completed() && (reschedules || resumes) && !rearms
        {
            return Err(is_final(job));
        }
        let after = live_fields(job).patched(patch);
        self.guard_fields(row, store, &after, patch)?;
        if !reschedules {
            if let Schedule::Unusable { why, .. } = &job.schedule
                && enable != Some(false)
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
            && missed <= self.inputs.clock.now
        {
            row.warn(format!(
                "it fires at once, at the next tick, because its run of {} was missed",
                self.inputs.clock.short(missed)
            ));
        }
        if reschedules {
            row.warnings.extend(forecast::monthly_cost(
                self.inputs.reader,
                job,
                &after,
                self.inputs.clock.now,
            ));
        } else if resumes {
            row.warnings
                .extend(forecast::lost_stagger(job, abilities, self.inputs.clock));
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

    /// Only what is sent is checked, so that a job with an old fault can still be paused or mended.
    fn guard_fields(
        &self,
        row: &mut Row,
        store: &Store,
        after: &Fields,
        sent: &Patch,
    ) -> Result<(), Refusal> {
        let touches = |fields: &[Field]| fields.iter().any(|field| sent.contains_key(field));
        let monitors = [Field::MonitorScript, Field::MonitorUrl]
            .iter()
            .filter(|field| after.has(**field))
            .count();
        if touches(&[
            Field::NoAgent,
            Field::Script,
            Field::MonitorScript,
            Field::MonitorUrl,
        ]) {
            match (after.has(Field::NoAgent), monitors) {
                (true, _) if !after.has(Field::Script) => {
                    return Err(Refusal::Invalid("no_agent needs a script".into()));
                }
                (true, 1..) => {
                    return Err(Refusal::Invalid(
                        "no_agent excludes a monitor; keep one".into(),
                    ));
                }
                (_, 2) => {
                    return Err(Refusal::Invalid(
                        "a job has monitor_script or monitor_url, not both".into(),
                    ));
                }
                _ => {}
            }
        }
        if touches(&[Field::Name, Field::Prompt, Field::Skills, Field::Script])
            && ![Field::Prompt, Field::Skills, Field::Script]
                .iter()
                .any(|field| after.has(*field))
        {
            return Err(Refusal::Invalid(
                "the job has nothing to do: give it a prompt, skills or a script".into(),
            ));
        }
        if touches(&[Field::Schedule]) {
            in_future(after)?;
            row.preview = after
                .schedule()
                .map_err(Refusal::invalid)?
                .runs_after(self.inputs.clock.now, store.zone())
                .take(3)
                .collect();
        }
        for script in [Field::Script, Field::MonitorScript]
            .iter()
            .filter_map(|field| sent.get(field)?.as_str())
        {
            if script.starts_with('~')
                || Path::new(script)
                    .components()
                    .any(|part| !matches!(part, Component::Normal(_) | Component::CurDir))
            {
                return Err(Refusal::Invalid(format!(
                    "the script \"{script}\" must be a path inside the profile's scripts/"
                )));
            }
            if !store.dir.path("scripts").join(script).is_file() {
                row.warn(format!(
                    "{}scripts/{script} does not exist yet",
                    store.dir.prefix
                ));
            }
        }
        if let Some(workdir) = sent.get(&Field::Workdir).and_then(|path| path.as_str()) {
            let anchored =
                Path::new(workdir).is_absolute() || store.dir.flavor == Flavor::Orchestrator;
            if !anchored || store.dir.real_folder(workdir).is_none() {
                return Err(Refusal::Invalid(format!(
                    "the workdir \"{workdir}\" must be an absolute path to a folder that exists"
                )));
            }
        }
        let deliver = sent
            .get(&Field::Deliver)
            .and_then(|to| to.as_str())
            .unwrap_or_default();
        let nowhere = link::resolve(self.inputs.reader, &row.profile, deliver, None)
            .unresolved
            .into_iter()
            .filter(|part| part != "origin" || row.job_id.is_none());
        row.warnings.extend(
            nowhere.map(|part| format!("deliver \"{part}\" leads to no chat in this profile")),
        );
        Ok(())
    }

    fn guard_removal(&self, row: &mut Row, store: &Store, id: &JobId) -> Result<(), Refusal> {
        let job = live_job(store, id)?;
        let clock = self.inputs.clock;
        refuse_while_running(store, job, clock.now)?;
        if id.as_folder().is_none() {
            return Err(Refusal::Unsafe(
                "its id is not a plain name, so Hermes cannot remove it; edit cron/jobs.json by \
                 hand"
                    .into(),
            ));
        }
        let files = outputs::all_files(&store.dir, id).map_err(|error| {
            Refusal::Unsafe(format!("its outputs cannot be copied to Trash: {error}"))
        })?;
        let bytes = files.iter().map(|(_, file)| file.len()).sum();
        let notes = live_notes(store, id)?.len();
        row.loss = Some(Loss {
            id: id.clone(),
            last_run: job.last_run,
            outputs: files.len(),
            bytes,
            notes,
        });

        let readers = store
            .jobs()
            .jobs
            .iter()
            .filter(|other| other.context_from.iter().any(|source| **id == **source));
        row.warnings.extend(
            readers.map(|other| format!("{} reads the output of {}", other.name, job.name)),
        );
        Ok(())
    }
}

/// A mask that is copied from Steward's output and sent back would replace the text that it hides.
fn refuse_added_mask(row: &Row) -> Result<(), Refusal> {
    if let Some(Change::Undo { .. } | Change::Resend { .. } | Change::Revive { .. }) = row.change()
    {
        return Ok(());
    }
    let adds = |before: &Option<String>, after: &str| {
        adds_mask(before.as_deref().unwrap_or_default(), after)
    };
    let field = match row.write() {
        // Its diffs show masks of our own.
        Some(Write::Config { values, .. }) => values
            .0
            .iter()
            .find(|(_, value)| adds(&None, &value.to_string()))
            .map(|(path, _)| path),
        _ => row
            .diffs
            .iter()
            .find(|diff| {
                diff.after
                    .as_ref()
                    .is_some_and(|after| adds(&diff.before, after))
            })
            .map(|diff| &diff.field),
    };
    match field {
        Some(field) => Err(Refusal::Unsafe(format!(
            "the new {field} holds {MASK}, which would be stored in place of the hidden text; \
             read the true text with --reveal, or edit it in the interface"
        ))),
        None => Ok(()),
    }
}

fn is_final(job: &Job) -> Refusal {
    Refusal::Unsupported(match &job.id {
        Some(id) if job.schedule.is_once() => {
            format!(
                "it is completed; re-arm it with a new time: `steward job resume {} --at TIME`",
                shell_word(id)
            )
        }
        _ => "it is completed, and Hermes cannot revive a recurring job; add it again".into(),
    })
}

/// Judged by the real clock, because that is what Hermes will use.
fn in_future(fields: &Fields) -> Result<(), Refusal> {
    match fields.schedule() {
        Ok(Schedule::Once { at })
            if Time::now().since(at.at(&jiff::tz::TimeZone::UTC)) > ONE_SHOT_GRACE =>
        {
            Err(Refusal::Invalid(format!(
                "its one run, at {at}, is in the past; give it a later time"
            )))
        }
        Ok(cron @ Schedule::Cron { .. })
            if cron
                .runs_after(Time::now(), &jiff::tz::TimeZone::UTC)
                .next()
                .is_none() =>
        {
            Err(Refusal::Invalid(format!(
                "\"{cron}\" never comes round; mend the expression"
            )))
        }
        _ => Ok(()),
    }
}

fn guard_config(store: &Store) -> Result<(), Refusal> {
    let managed = std::env::var("HERMES_MANAGED").is_ok_and(|system| !system.trim().is_empty());
    if managed || store.dir.path(".managed").exists() {
        return Err(Refusal::Unsupported(
            "this home is managed (by NixOS or a package manager); change the setting there".into(),
        ));
    }
    let repeated = store
        .settings()
        .config
        .present()
        .and_then(|config| config.duplicates.first());
    repeated.map_or(Ok(()), |(path, line)| {
        Err(Refusal::Invalid(format!(
            "{CONFIG} repeats {} on line {line}, and a write would drop one; merge them first",
            path.join(".")
        )))
    })
}
