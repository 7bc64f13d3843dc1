//! The checks on the fields that are sent for a job, whether it is created or changed.

use std::path::{Component, Path};

use jiff::tz::TimeZone;
use serde_json::Value;

use super::live::live_job;
use super::{Planner, Refusal, Result, Row};
use crate::home::Store;
use crate::model::{Field, Fields, Flavor, Job, Patch, Schedule, Time};
use crate::syntax::loose;
use crate::text::shell_word;

/// How far in the past Hermes lets a one-shot be, in seconds.
pub const ONE_SHOT_GRACE: i64 = 120;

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

pub fn known_sources(store: &Store, sent: &Patch) -> Result<()> {
    let sources = sent.get(&Field::ContextFrom).map(loose::texts);
    for source in sources.iter().flatten().filter(|source| *source != "self") {
        live_job(store, source)?;
    }
    Ok(())
}

impl Planner<'_> {
    pub(super) fn warn_if_unscanned(&self, row: &mut Row, store: &Store, sent: &Patch) {
        if sent.get(&Field::Prompt).is_some_and(Value::is_string)
            && self
                .abilities()
                .is_ok_and(|abilities| !abilities.scans_prompts)
            && store.dir.flavor == Flavor::Hermes
            && !self.inputs.reader.home.is_demo()
        {
            row.warn("the file door does not scan prompts, as Hermes does before it stores one");
        }
    }

    /// Only what is sent is checked, so that a job with an old fault can still be paused or mended.
    pub(super) fn guard_fields(
        &self,
        row: &mut Row,
        store: &Store,
        after: &Fields,
        sent: &Patch,
    ) -> Result<()> {
        use Field::{MonitorScript, MonitorUrl, Name, NoAgent, Prompt, Script, Skills};
        let touches = |fields: &[Field]| fields.iter().any(|field| sent.contains_key(field));
        let has_any = |fields: &[Field]| fields.iter().any(|field| after.has(*field));
        let refuse = |why| Err(Refusal::invalid(why));
        if touches(&[NoAgent, Script, MonitorScript, MonitorUrl]) {
            if after.has(NoAgent) && !after.has(Script) {
                return refuse("no_agent needs a script");
            }
            if after.has(NoAgent) && has_any(&[MonitorScript, MonitorUrl]) {
                return refuse("no_agent excludes a monitor; keep one");
            }
            if after.has(MonitorScript) && after.has(MonitorUrl) {
                return refuse("a job has monitor_script or monitor_url, not both");
            }
        }
        if touches(&[Name, Prompt, Skills, Script]) && !has_any(&[Prompt, Skills, Script]) {
            return refuse("the job has nothing to do: give it a prompt, skills or a script");
        }
        if let Some(toolsets) = sent.get(&Field::EnabledToolsets)
            && let Some(rules) = crate::query::tools::rules(store)
        {
            let names = loose::texts(toolsets);
            row.warnings
                .extend(names.iter().filter_map(|name| rules.fault_of(name)));
        }
        let sent_text = |field| sent.get(&field).and_then(Value::as_str);
        if touches(&[Field::Schedule]) {
            in_future(after)?;
            row.preview = after
                .schedule()
                .map_err(Refusal::invalid)?
                .runs_after(self.inputs.clock.now, store.zone())
                .take(3)
                .collect();
        }
        for script in [Script, MonitorScript].into_iter().filter_map(sent_text) {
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
        if let Some(workdir) = sent_text(Field::Workdir) {
            let anchored =
                Path::new(workdir).is_absolute() || store.dir.flavor == Flavor::Orchestrator;
            if !anchored || store.dir.real_folder(workdir).is_none() {
                return Err(Refusal::Invalid(format!(
                    "the workdir \"{workdir}\" must be an absolute path to a folder that exists"
                )));
            }
        }
        self.warn_of_targets(row, store, sent);
        self.warn_of_skills_and_blocks(row, store, after, sent);
        Ok(())
    }
}

pub(super) fn is_final(job: &Job) -> Refusal {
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
pub(super) fn in_future(fields: &Fields) -> Result<()> {
    let now = Time::now();
    let why = match fields.schedule() {
        Ok(Schedule::Once { at }) if now.since(at.at(&TimeZone::UTC)) > ONE_SHOT_GRACE => {
            format!("its one run, at {at}, is in the past; give it a later time")
        }
        Ok(cron @ Schedule::Cron { .. })
            if cron.runs_after(now, &TimeZone::UTC).next().is_none() =>
        {
            format!("\"{cron}\" never comes round; mend the expression")
        }
        _ => return Ok(()),
    };
    Err(Refusal::Invalid(why))
}
