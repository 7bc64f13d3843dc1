//! Tells a finding that has ended from one that cannot be seen, because of a store that it rests on or of a pause.

use super::finding::{Code, Finding};
use crate::home::Reader;
use crate::home::missing::Missing;
use crate::home::moves::Moves;
use crate::model::ids::{JobRef, ProfileName};
use crate::model::source::StoreKind;
use crate::model::time::Time;
use crate::query::scheduler;
use std::cell::OnceCell;
use std::collections::HashSet;
use strum::VariantArray;

pub struct Sight<'a> {
    reader: &'a Reader,
    now: Time,
    pub missing: Missing,
    /// The stores that are unreadable, or missing where they used to be.
    blind: HashSet<(ProfileName, StoreKind)>,
    /// The jobs that are lost, or that an apply is changing.
    hidden_jobs: Vec<JobRef>,
    dormant_ids: OnceCell<HashSet<String>>,
}

impl<'a> Sight<'a> {
    /// `findings` are all that the reader has just given.
    pub fn of(
        reader: &'a Reader,
        findings: &[Finding],
        being_written: &[JobRef],
        now: Time,
    ) -> Self {
        let missing = Missing::of(reader);
        let unreadable = reader
            .problems()
            .into_iter()
            .map(|it| (it.profile, it.store));
        let lost = findings.iter().flat_map(Finding::lost_jobs);
        Self {
            reader,
            now,
            blind: unreadable.chain(missing.stores.iter().cloned()).collect(),
            missing,
            hidden_jobs: lost.chain(being_written.iter().cloned()).collect(),
            dormant_ids: OnceCell::new(),
        }
    }

    /// Whether a finding would be among those given if it still held. `code` is as it was stored.
    pub fn would_show(&self, id: &str, profile: &ProfileName, code: &str) -> bool {
        match Code::VARIANTS.iter().find(|known| known.word() == code) {
            Some(code) => self.can_see(profile, *code) && !self.dormant_ids().contains(id),
            None => self.is_in_view(profile),
        }
    }

    fn is_in_view(&self, profile: &ProfileName) -> bool {
        self.reader.in_scope(profile)
            && self.reader.store(profile).is_some()
            && !self.missing.is_whole_home
    }

    fn can_see(&self, profile: &ProfileName, code: Code) -> bool {
        let hides_it = |(holder, store): &(ProfileName, StoreKind)| match store {
            // Without its own memory, Steward knows of no missing store and no move.
            StoreKind::Archive => true,
            _ => {
                let is_shared = holder.is_root() && *store == StoreKind::State;
                let compares_profiles = matches!(code, Code::TokenShared | Code::JobDuplicated);
                code.rests_on().contains(store)
                    && (holder == profile || is_shared || compares_profiles)
            }
        };
        self.is_in_view(profile) && !self.blind.iter().any(hides_it)
    }

    /// The ids of the findings that are not looked for just now.
    fn dormant_ids(&self) -> &HashSet<String> {
        self.dormant_ids.get_or_init(|| {
            let moves = Moves::of(self.reader);
            let mut ids = HashSet::new();
            let mut add = |job: &JobRef, codes: &[Code]| {
                for place in moves.former(job).into_iter().chain([job]) {
                    ids.extend(codes.iter().map(|code| Finding::id_of_job(place, *code)));
                }
            };
            for job in &self.hidden_jobs {
                add(job, Code::VARIANTS);
            }
            // What was found of a job before its move rests on the stores of the profile that has it now.
            for job in moves.moved_jobs() {
                let mut unseen = Code::VARIANTS.to_vec();
                unseen.retain(|code| !self.can_see(&job.profile, *code));
                add(job, &unseen);
            }
            let paused = self
                .reader
                .jobs()
                .filter(|job| !job.is_active() && !job.is_completed());
            for job in paused.filter_map(|job| job.reference()) {
                add(&job, Code::OF_ACTIVE_JOBS);
            }
            for store in self.reader.in_scope_stores() {
                let is_idle = !store.jobs().jobs.iter().any(|job| job.is_active());
                if is_idle && scheduler::state(self.reader, store, self.now).is_up() == Some(false)
                {
                    ids.insert(Finding::id_of(
                        &store.dir.name,
                        Code::SchedulerStalled,
                        "",
                        "",
                    ));
                }
            }
            ids
        })
    }
}
