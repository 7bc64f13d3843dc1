//! The checks that every write passes when it is planned, whoever asked for it and through either door.

use crate::home::CONFIG;
use crate::home::Store;
use crate::home::StoreKind;
use crate::home::link;
use crate::home::stores::outputs;
use crate::model::fields::Field;
use crate::model::fields::Fields;
use crate::model::fields::Patch;
use crate::model::ids::JobId;
use crate::model::job::Flaw;
use crate::model::job::Job;
use crate::model::note::bytes_besides;
use crate::model::note::check_caps;
use crate::model::profile::Flavor;
use crate::model::schedule::Schedule;
use crate::model::time::Time;
use crate::plan::planner::Planner;
use crate::plan::row::Loss;
use crate::plan::row::Row;
use crate::plan::write::Write;
use crate::plan::write::live_fields;
use crate::plan::write::live_job;
use crate::plan::write::live_notes;
use crate::plan::write::readable_jobs;
use std::path::{Component, Path};

/// How far in the past Hermes lets a one-shot be.
const ONE_SHOT_GRACE: i64 = 120;

/// Spells a workdir as Hermes stores it, with its links resolved.
pub fn resolve_workdir(fields: &mut Fields, live: Option<&Fields>) {
    let unchanged = live.is_some_and(|live| live.get(Field::Workdir) == fields.get(Field::Workdir));
    let path = fields.text(Field::Workdir).map(Path::new).filter(|path| path.is_absolute() && !unchanged);
    if let Some(resolved) = path.and_then(|path| path.canonicalize().ok()) {
        fields.set(Field::Workdir, &resolved.to_string_lossy().into());
    }
}

impl Planner<'_> {
    /// Adds the row's before-value and warnings, or says why its write is refused.
    pub(super) fn guard(&self, row: &mut Row, write: &Write, store: &Store) -> Result<(), String> {
        let abilities = match write {
            Write::Purge { .. } => return Ok(()),
            _ => self.inputs.abilities.as_ref().map_err(Clone::clone)?,
        };
        abilities.refusal(write).map_or(Ok(()), Err)?;
        row.before = write.observe(store)?;
        if write.job().is_some() || matches!(write, Write::Create { .. }) {
            readable_jobs(store)?.write_hazard(store.dir.flavor).map_or(Ok(()), Err)?;
            let outside = store.settings().outside_scheduler();
            row.warnings.extend(outside.map(|name| format!("{name} fires this profile's jobs, and Steward makes no network request: restart the gateway to tell it")));
        }
        if write.job().and_then(|id| store.jobs().get(id)).is_some_and(|job| job.flaws.contains(&Flaw::NumericId)) {
            return Err("its id is a number, which Hermes never matches; put the id in quotes in cron/jobs.json".into());
        }
        match write {
            Write::Create { fields, .. } => self.guard_fields(row, store, fields, fields.as_patch()),
            Write::Update { id, patch, enable, .. } => {
                self.guard_update(row, store, live_job(store, id)?, patch, *enable)
            }
            Write::Trigger { id } => {
                row.warnings.extend((!live_job(store, id)?.enabled).then(|| "triggering also resumes it".into()));
                Ok(())
            }
            Write::Delete { id } => self.guard_delete(row, store, id),
            Write::Note { id, key, value } => {
                let running = link::may_be_running(store, live_job(store, id)?, self.inputs.clock.now);
                row.warnings.extend(running.then(|| "the job is running, and the agent may overwrite this".into()));
                value
                    .as_ref()
                    .map_or(Ok(()), |value| check_caps(key, value, bytes_besides(&live_notes(store, id)?, key)))
            }
            Write::Config { .. } => {
                row.warnings.extend(
                    (!abilities.keeps_comments).then(|| {
                        format!("{} drops every comment in {CONFIG}; a copy is captured first", abilities.name)
                    }),
                );
                guard_config(store)
            }
            Write::Restore { .. } | Write::Purge { .. } => Ok(()),
        }
    }

    fn guard_update(
        &self,
        row: &mut Row,
        store: &Store,
        job: &Job,
        patch: &Patch,
        enable: Option<bool>,
    ) -> Result<(), String> {
        let after = live_fields(job).patched(patch);
        self.guard_fields(row, store, &after, patch)?;
        match &job.schedule {
            _ if patch.contains_key(&Field::Schedule) => {}
            Schedule::Unusable { why, .. } if enable != Some(false) => {
                return Err(format!("it has no usable schedule ({why}); give it one"));
            }
            _ if enable == Some(true) => in_future(&after)?,
            _ => {}
        }
        if patch.contains_key(&Field::Repeat) && after.times().is_some_and(|times| times <= job.completed) {
            row.warnings.push(format!("it has already run {} times, so Hermes will retire it", job.completed));
        }
        row.warnings.extend(
            (job.is_completed() && enable != Some(true))
                .then(|| "it has finished, and stays so until it is resumed".into()),
        );
        Ok(())
    }

    /// Only what is sent is checked, so that a job with an old fault can still be paused or mended.
    fn guard_fields(&self, row: &mut Row, store: &Store, after: &Fields, sent: &Patch) -> Result<(), String> {
        let touches = |fields: &[Field]| fields.iter().any(|field| sent.contains_key(field));
        let monitors = [Field::MonitorScript, Field::MonitorUrl].iter().filter(|field| after.has(**field)).count();
        if touches(&[Field::NoAgent, Field::Script, Field::MonitorScript, Field::MonitorUrl]) {
            match (after.has(Field::NoAgent), monitors) {
                (true, _) if !after.has(Field::Script) => return Err("no_agent needs a script".into()),
                (true, 1..) => return Err("no_agent excludes a monitor; keep one".into()),
                (_, 2) => return Err("a job has monitor_script or monitor_url, not both".into()),
                _ => {}
            }
        }
        if touches(&[Field::Name, Field::Prompt, Field::Skills, Field::Script])
            && ![Field::Prompt, Field::Skills, Field::Script].iter().any(|field| after.has(*field))
        {
            return Err("the job has nothing to do: give it a prompt, skills or a script".into());
        }
        if touches(&[Field::Schedule]) {
            in_future(after)?;
            row.preview = after.schedule()?.runs_after(self.inputs.clock.now, store.zone()).take(3).collect();
        }
        for script in [Field::Script, Field::MonitorScript].iter().filter_map(|field| sent.get(field)?.as_str()) {
            if script.starts_with('~')
                || Path::new(script).components().any(|part| !matches!(part, Component::Normal(_) | Component::CurDir))
            {
                return Err(format!("the script \"{script}\" must be a path inside the profile's scripts/"));
            }
            row.warnings.extend(
                (!store.dir.path("scripts").join(script).is_file())
                    .then(|| format!("{}scripts/{script} does not exist yet", store.dir.prefix)),
            );
        }
        if let Some(workdir) = sent.get(&Field::Workdir).and_then(|path| path.as_str()) {
            let anchored = Path::new(workdir).is_absolute() || store.dir.flavor == Flavor::Orchestrator;
            if !anchored || !store.dir.path(workdir).is_dir() {
                return Err(format!("the workdir \"{workdir}\" must be an absolute path to a folder that exists"));
            }
        }
        let deliver = sent.get(&Field::Deliver).and_then(|to| to.as_str()).unwrap_or_default();
        let nowhere = link::resolve(self.inputs.reader, &row.profile, deliver, None)
            .unresolved
            .into_iter()
            .filter(|part| part != "origin" || row.job_id.is_none());
        row.warnings.extend(nowhere.map(|part| format!("deliver \"{part}\" leads to no chat in this profile")));
        Ok(())
    }

    fn guard_delete(&self, row: &mut Row, store: &Store, id: &JobId) -> Result<(), String> {
        let (job, clock) = (live_job(store, id)?, self.inputs.clock);
        refuse_while_running(store, job, clock.now)?;
        id.as_folder().ok_or("its id is not a plain name, so Hermes cannot remove it; edit cron/jobs.json by hand")?;
        let files = outputs::all_files(&store.dir, id)
            .map_err(|error| format!("its outputs cannot be copied to Trash: {error}"))?;
        let (bytes, notes) = (files.iter().map(|(_, file)| file.len()).sum(), live_notes(store, id)?.len());
        row.loss = Some(Loss { id: id.clone(), last_run: job.last_run, outputs: files.len(), bytes, notes });
        let next = job
            .next_run
            .filter(|_| job.enabled)
            .map(|at| if at > clock.now { format!("fires {}", clock.relative(at)) } else { "is due".into() });
        row.warnings.extend(next.map(|next| format!("{} is still enabled and {next}", job.name)));
        let readers = store.jobs().jobs.iter().filter(|other| other.context_from.iter().any(|source| **id == **source));
        row.warnings.extend(readers.map(|other| format!("{} reads the output of {}", other.name, job.name)));
        Ok(())
    }
}

pub fn refuse_while_running(store: &Store, job: &Job, now: Time) -> Result<(), String> {
    match store.problem_with(StoreKind::Executions) {
        Some(problem) => Err(format!("cannot tell whether it is running: {problem}")),
        None if link::may_be_running(store, job, now) => Err("it is running; delete it when the run has ended".into()),
        None => Ok(()),
    }
}

/// Judged by the real clock, because that is what Hermes will use.
fn in_future(fields: &Fields) -> Result<(), String> {
    match fields.schedule() {
        Ok(Schedule::Once { at }) if Time::now().since(at.at(&jiff::tz::TimeZone::UTC)) > ONE_SHOT_GRACE => {
            Err(format!("its one run, at {at}, is in the past; give it a later time"))
        }
        Ok(cron @ Schedule::Cron { .. }) if cron.runs_after(Time::now(), &jiff::tz::TimeZone::UTC).next().is_none() => {
            Err(format!("\"{cron}\" never comes round; mend the expression"))
        }
        _ => Ok(()),
    }
}

fn guard_config(store: &Store) -> Result<(), String> {
    let managed = std::env::var("HERMES_MANAGED").is_ok_and(|system| !system.trim().is_empty());
    if managed || store.dir.path(".managed").exists() {
        return Err("this home is managed (by NixOS or a package manager); change the setting there".into());
    }
    let repeated = store.settings().config.present().and_then(|config| config.duplicates.first());
    repeated.map_or(Ok(()), |(path, line)| {
        Err(format!("{CONFIG} repeats {} on line {line}, and a write would drop one; merge them first", path.join(".")))
    })
}
