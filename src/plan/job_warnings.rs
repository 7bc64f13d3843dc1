//! Warns of what would keep a job, as a plan leaves it, from running or from reaching its chats.

use super::{Planner, Row};
use crate::health::preflight::{self, Blocker};
use crate::home::stores::skills::Skills;
use crate::home::{Store, link};
use crate::model::{Field, Fields, Flavor, Patch};
use crate::syntax::loose;

const TARGET_FIELDS: [Field; 2] = [Field::Deliver, Field::FailureDeliver];

impl Planner<'_> {
    pub(super) fn warn_of_targets(&self, row: &mut Row, store: &Store, sent: &Patch) {
        let job = row.job_id.as_ref().and_then(|id| store.jobs().get(id));
        let origin = job.and_then(|job| job.origin.as_deref());
        for field in TARGET_FIELDS {
            let Some(deliver) = sent.get(&field).and_then(loose::comma_list) else {
                continue;
            };
            let targets = link::resolve(self.inputs.reader, &row.profile, &deliver, origin);
            for part in targets.unresolved {
                let key = field.key();
                row.warn(format!("{key} \"{part}\" leads to no chat in this profile"));
            }
        }
    }

    /// A block is told at any edit, since the job does not run whatever else is changed.
    pub(super) fn warn_of_skills_and_blocks(
        &self,
        row: &mut Row,
        store: &Store,
        after: &Fields,
        sent: &Patch,
    ) {
        if sent.contains_key(&Field::Skills)
            && let Some(skills) = skills_for(store, after)
        {
            for name in loose::texts(after.get(Field::Skills)) {
                if let Some(fault) = skills.fault(&name, after.text(Field::Workdir)) {
                    let why = fault.why();
                    row.warn(format!("it will run without its skill {name}, {why}"));
                }
            }
        }
        if !sent.is_empty() {
            let blockers = self.blockers(store, after);
            row.warnings.extend(blockers.iter().map(Blocker::warning));
        }
    }

    /// Why Hermes would not start such a job in that profile.
    pub(super) fn blockers(&self, store: &Store, job: &Fields) -> Vec<Blocker> {
        let mut blockers = Vec::new();
        if !preflight::applies(store, job.has(Field::NoAgent)) {
            return blockers;
        }
        if let Some(skills) = skills_for(store, job) {
            let workdir = job.text(Field::Workdir);
            for name in loose::texts(job.get(Field::Skills)) {
                let unmet = skills.unmet_need(&name, workdir, &store.dir, store.settings());
                blockers.extend(unmet.map(|(need, _)| Blocker::Skill(name, need)));
            }
        }
        let targets = TARGET_FIELDS.iter().filter_map(|field| job.text(*field));
        let reader = self.inputs.reader;
        blockers.extend(targets.filter_map(|it| preflight::of_deliver(reader, store, it)));
        blockers.dedup();
        blockers
    }
}

/// The profile's skills, if Hermes would load any for the job.
fn skills_for(store: &Store, job: &Fields) -> Option<Skills> {
    if !job.has(Field::Skills) || job.has(Field::NoAgent) || store.dir.flavor != Flavor::Hermes {
        return None;
    }
    store.report(Skills::read(&store.dir, store.settings()))
}
