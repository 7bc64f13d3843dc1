//! Checks the skills of a profile's active jobs: which Hermes would skip, and which would block their job.

use std::collections::BTreeMap;
use std::path::Path;

use crate::home::io::change::Sign;
use crate::home::stores::outputs;
use crate::home::stores::skill_needs::Need;
use crate::home::stores::skills::{SkillFault, Skills};
use crate::home::{ENV, Store};
use crate::model::{Flavor, Job, JobId};

/// Each job's first skill of either kind.
#[derive(Default)]
pub struct Faults {
    pub missing: BTreeMap<JobId, (String, SkillFault)>,
    pub unready: BTreeMap<JobId, (String, Need)>,
}

pub fn faults(store: &Store) -> Faults {
    let mut faults = Faults::default();
    let settings = store.settings();
    let uses_skills = |job: &&Job| job.is_active() && !job.no_agent && !job.skills.is_empty();
    let jobs: Vec<&Job> = store.jobs().jobs.iter().filter(uses_skills).collect();
    if jobs.is_empty() || store.dir.flavor != Flavor::Hermes || settings.config.problem().is_some()
    {
        return faults;
    }
    let Some(skills) = store.report(Skills::read(&store.dir, settings)) else {
        return faults;
    };
    for job in jobs {
        let Some(id) = &job.id else { continue };
        let on_host = |path: &String| store.dir.on_host(Path::new(path));
        // A skill may be in the job's project, and one that is not mounted cannot be looked into.
        let workdir = match job.workdir.as_ref().map(on_host) {
            Some(None) => continue,
            path => path.flatten(),
        };
        let workdir = workdir.as_deref().and_then(Path::to_str);
        let missing = job.skills.iter().find_map(|name| {
            let fault = skills.fault(name, workdir)?;
            // A copy of a home can be read on another system than the one that runs it.
            let is_in_doubt =
                fault == SkillFault::OtherSystem && store.vitals().gateway_is_elsewhere;
            (!is_in_doubt).then(|| (name.clone(), fault))
        });
        let unready = job.skills.iter().find_map(|name| {
            let (need, file) = skills.unmet_need(name, workdir, &store.dir, settings)?;
            let is_met_elsewhere =
                matches!(need, Need::Variable(_)) && last_run_loaded(store, job, name, file);
            (!is_met_elsewhere).then(|| (name.clone(), need))
        });
        faults.missing.extend(missing.map(|it| (id.clone(), it)));
        faults.unready.extend(unready.map(|it| (id.clone(), it)));
    }
    faults
}

/// A gateway can have a variable from its own environment. A run with the skill, as it and `.env` are now, shows that.
fn last_run_loaded(store: &Store, job: &Job, skill: &str, file: &Path) -> bool {
    let last_prompt_names_it = || {
        let id = job.id.as_ref()?;
        let last = store.outputs_of(id).last()?;
        let text = outputs::text(&outputs::folder(&store.dir, id)?.join(&*last.name)).ok()?;
        Some(outputs::prompt(&text)?.contains(&format!("\"{skill}\"")))
    };
    let edited = [file, &store.dir.path(ENV)].map(|path| Sign::of(path).map(Sign::written));
    !job.was_blocked()
        && edited.iter().all(|at| *at < job.last_run)
        && last_prompt_names_it() == Some(true)
}
