//! The times at which jobs were due, each with its outcome and cause.

use std::sync::Arc;

use strum::VariantArray;

use super::parts::about;
use super::*;
use crate::model::{Clock, Slot, SlotOutcome};
use crate::query::slots::Accounts;

pub struct JobSlot {
    /// With its name.
    job: Arc<(JobRef, String)>,
    pub slot: Slot,
}

/// Visits the slots after `from` of one job or of all, a job at a time.
pub fn each(scene: &Scene<'_>, only: Option<&JobRef>, from: Time, visit: &mut dyn FnMut(JobSlot)) {
    for store in scene.reader.in_scope_stores() {
        let accounts = Accounts::of(scene.reader, store, scene.clock.now);
        for (id, name) in accounts.jobs() {
            let job = Arc::new((JobRef::new(&store.dir.name, &id), name));
            if only.is_none_or(|only| *only == job.0) {
                accounts.each_slot(&id, from, &mut |slot| {
                    visit(JobSlot {
                        job: job.clone(),
                        slot,
                    })
                });
            }
        }
    }
}

impl JobSlot {
    fn cause(&self, clock: &Clock) -> Option<String> {
        self.slot.cause.as_ref().map(|cause| cause.words(clock))
    }

    fn fired_at(&self) -> Option<Time> {
        self.slot.fire.as_ref().map(|fire| fire.claimed)
    }
}

impl Listed for JobSlot {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("DUE", 0), |it, scene| {
            Cell::time(it.slot.due, &scene.clock)
        }),
        column(Heading::profile(1), |it, _| Cell::dim(&it.job.0.profile)),
        column(elastic("JOB", 0, 14), |it, _| Cell::plain(&it.job.1)),
        column(rigid("OUTCOME", 0), |it, _| {
            Cell::plain(it.slot.outcome.word())
        }),
        column(rigid("FIRED", 3), |it, scene| {
            Cell::time(it.fired_at(), &scene.clock)
        }),
        column(elastic("CAUSE", 2, 24), |it, scene| {
            Cell::optional(Tone::Dim, it.cause(&scene.clock))
        }),
    ];
    const FACETS: &'static [Facet] = &[
        Facet::Outcome,
        Facet::Model,
        Facet::Provider,
        Facet::Profile,
        Facet::State,
        Facet::Deliver,
        Facet::Since,
        Facet::Job,
    ];
    const STORES: &'static [StoreKind] = &[StoreKind::Jobs];
    const EMPTY: &'static str = "No job was due in that time.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings(SlotOutcome::VARIANTS.iter().map(|outcome| outcome.word()))
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        match facet {
            Facet::Outcome | Facet::State => strings([self.slot.outcome.word()]),
            _ => about::job_values(scene.reader, &self.job.0, facet),
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        about::job_texts(scene.reader, &self.job.0)
            .with(Part::Name, [&self.job.1])
            .with(Part::Text, self.cause(&scene.clock))
            .with(Part::State, [self.slot.outcome.word()])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        Some(self.slot.due)
    }
}

impl Printed for JobSlot {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        let (job, name) = &*self.job;
        let fire_id = self.slot.fire.as_ref().and_then(|fire| fire.id.as_ref());
        json!({"profile": job.profile, "job_id": job.id, "name": name, "due_at": self.slot.due,
            "outcome": self.slot.outcome, "fire_id": fire_id, "cause": self.cause(&scene.clock),
            "fired_at": self.fired_at()})
    }
}
