//! The row that moves a job to another profile, and what it would lack there.

use crate::home::stores::outputs;
use crate::home::stores::skills::Skills;
use crate::home::{Store, link};
use crate::model::ids::{JobId, ProfileName};
use crate::model::job::Job;
use crate::model::schedule::Schedule;
use crate::plan::live::{live_job, live_notes, readable_jobs, refuse_hazardous_file};
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Action, Diff, Row};
use crate::plan::write::Write;

impl Planner<'_> {
    pub(super) fn move_job(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        to: &ProfileName,
    ) -> Result<Row, Refusal> {
        let job = live_job(store, id)?;
        let target = self.store(to)?;
        if *to == job.profile {
            return Ok(row.converged(format!("it is in {to} already")));
        }
        if readable_jobs(target)?.get(id).is_some() {
            return Err(Refusal::Invalid(format!(
                "{to} already has a job with the id {id}; delete that one first"
            )));
        }
        refuse_hazardous_file(target)?;
        self.refuse_what_cannot_arrive(store, target, id)?;
        if let Some((key, _)) = self.base.owner_of(&row.profile, id) {
            row.warn(format!(
                "the setup owns it as \"{key}\", and will report it as gone"
            ));
        }
        row.warnings.extend(self.lacks(store, target, job));
        row.diffs = vec![Diff::new(
            "profile",
            Some(job.profile.to_string()),
            Some(to.to_string()),
        )];
        Ok(row.writes(
            Action::Moved,
            Write::Move {
                id: id.clone(),
                to: to.clone(),
            },
            format!("copy it to Trash, delete it here, then put it in {to} as it is"),
        ))
    }

    fn refuse_what_cannot_arrive(
        &self,
        store: &Store,
        target: &Store,
        id: &JobId,
    ) -> Result<(), Refusal> {
        let notes = live_notes(store, id)?;
        let there = live_notes(target, id)?;
        if let Some(why) = self
            .inputs
            .abilities
            .as_ref()
            .ok()
            .and_then(|abilities| abilities.no_notepad())
            .filter(|_| !notes.is_empty())
        {
            return Err(Refusal::Unsupported(format!("it has notes, and {why}")));
        }
        let sizes = |store: &Store| -> std::collections::HashMap<_, _> {
            outputs::all_files(&store.dir, id)
                .unwrap_or_default()
                .into_iter()
                .map(|(path, file)| (path, file.len()))
                .collect()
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

    fn lacks(&self, store: &Store, target: &Store, job: &Job) -> Vec<String> {
        let reader = self.inputs.reader;
        let to = &target.dir.name;
        let mut lacks = Vec::new();
        for script in job
            .scripts
            .iter()
            .filter(|script| !target.dir.path("scripts").join(script).is_file())
        {
            lacks.push(format!(
                "{to} lacks the script {script}; copy it to {}scripts/",
                target.dir.prefix
            ));
        }
        if let Some(skills) = target.report(Skills::read(&target.dir, target.settings())) {
            let missing = job
                .skills
                .iter()
                .filter(|skill| skills.fault(skill, job.workdir.as_deref()).is_some());
            lacks.extend(missing.map(|skill| format!("{to} lacks the skill {skill}")));
        }
        let targets = link::resolve(reader, to, &job.deliver, job.origin.as_deref());
        lacks.extend(
            targets
                .unresolved
                .iter()
                .map(|part| format!("{to} has no channel for \"{part}\", so that reaches nobody")),
        );
        let has_channel = |store: &Store, platform: &str| {
            link::profile(store)
                .channels
                .iter()
                .any(|it| it.enabled && it.platform == platform)
        };
        for chat in targets.chats.iter().filter(|chat| {
            has_channel(store, &chat.platform) && !has_channel(target, &chat.platform)
        }) {
            lacks.push(format!(
                "{to} has no {} channel of its own to reach {chat}",
                chat.platform
            ));
        }
        for source in job
            .context_from
            .iter()
            .filter(|source| *source != "self" && target.jobs().get(source).is_none())
        {
            let name = store
                .jobs()
                .get(source)
                .map_or(source, |source| &source.name);
            lacks.push(format!("{to} lacks the job {name}, whose output it reads"));
        }
        if store.zone() != target.zone() && matches!(job.schedule, Schedule::Cron { .. }) {
            lacks.push(format!(
                "{to} is in another time zone, which its schedule follows after the next run"
            ));
        }
        let model = store.settings().default_model();
        let other = target.settings().default_model();
        if let Some(other) = other.filter(|other| {
            Some(other) != model.as_ref() && job.model.pin.is_none() && !job.no_agent
        }) {
            lacks.push(format!(
                "it pins no model, and the default in {to} is {other}"
            ));
        }
        lacks
    }
}
