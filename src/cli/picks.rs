//! Why `--where` picked each job of a write, for the plan to say.

use std::collections::BTreeMap;

use crate::lists::{Filter, Listed, Scene};
use crate::model::{Fit, JobRef};
use crate::plan::Row;

#[derive(Default)]
pub struct Picks(BTreeMap<JobRef, Pick>);

pub struct Pick {
    pub reason: String,
    is_by_scattered_letters: bool,
}

impl Pick {
    pub fn warning(&self) -> Option<&'static str> {
        self.is_by_scattered_letters
            .then_some("it was picked by scattered letters, since nothing holds that text whole")
    }
}

impl Picks {
    pub fn add<T: Listed>(&mut self, job: &JobRef, item: &T, filter: &Filter, scene: &Scene<'_>) {
        let texts = item.texts(scene);
        let mut reasons: Vec<String> = filter
            .words
            .iter()
            .filter_map(|word| texts.reason(word, scene.redactor))
            .collect();
        for term in &filter.terms {
            let verb = if term.is_negated {
                "does not fit"
            } else {
                "fits"
            };
            let wanted = term.wanted.join(",");
            reasons.push(format!("its {} {verb} \"{wanted}\"", term.name));
        }
        if let Some(since) = filter.since {
            reasons.push(format!("its time is after {}", scene.clock.short(since)));
        }
        if !reasons.is_empty() {
            let is_by_scattered_letters =
                texts.fit(&filter.words, scene.redactor) == Some(Fit::Scattered);
            self.0.insert(
                job.clone(),
                Pick {
                    reason: reasons.join(", and "),
                    is_by_scattered_letters,
                },
            );
        }
    }

    pub fn of(&self, row: &Row) -> Option<&Pick> {
        self.0.get(&JobRef::new(&row.profile, row.job_id.as_ref()?))
    }
}
