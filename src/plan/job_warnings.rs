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
        let no_agent = after.has(Field::NoAgent);
        if sent.is_empty() || no_agent || store.dir.flavor != Flavor::Hermes {
            return;
        }
        let mut blockers = Vec::new();
        let names = loose::texts(after.get(Field::Skills));
        let workdir = after.text(Field::Workdir);
        if !names.is_empty()
            && let Some(skills) = store.report(Skills::read(&store.dir, store.settings()))
        {
            for name in names {
                if let Some(fault) = skills.fault(&name, workdir)
                    && sent.contains_key(&Field::Skills)
                {
                    row.warn(format!(
                        "it will run without its skill {name}, {}",
                        fault.why()
                    ));
                }
                let unmet = skills.unmet_need(&name, workdir, &store.dir, store.settings());
                blockers.extend(unmet.map(|(need, _)| Blocker::Skill(name, need)));
            }
        }
        if preflight::applies(store, no_agent) {
            let targets = TARGET_FIELDS.iter().filter_map(|field| after.text(*field));
            let reader = self.inputs.reader;
            blockers.extend(targets.filter_map(|it| preflight::of_deliver(reader, store, it)));
            blockers.dedup();
            for blocker in blockers {
                row.warn(blocker.warning());
            }
        }
    }
}
