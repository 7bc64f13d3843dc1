//! Findings: the worst cause first, each followed by what it explains.

use crate::lists::column;
use serde::Serialize;
use strum::VariantArray;

use super::parts::about;
use super::{Cell, Column, Facet, Heading, Items, Listed, Printed, Scene, elastic, rigid, strings};
use crate::health::finding::{Code, Finding, Severity};
use crate::health::summary::Trouble;
use crate::model::digest::key_of;
use crate::model::time::Time;
use crate::model::words::{Part, RowTexts};

pub fn items(findings: Vec<Finding>) -> Items<Finding> {
    Items::of(findings, |it| key_of(&it.id))
}

impl Listed for Finding {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("SEVERITY", 0), severity),
        column(Heading::profile(1), |it, _| Cell::dim(&it.profile)),
        column(rigid("CODE", 2), |it, _| Cell::dim(it.code.word())),
        column(elastic("FINDING", 0, 24), |it, _| Cell::plain(&it.message)),
    ];
    const FACETS: &'static [Facet] = &[
        Facet::Model,
        Facet::Provider,
        Facet::Profile,
        Facet::State,
        Facet::Deliver,
        Facet::Since,
        Facet::Job,
    ];
    const EMPTY: &'static str = "Nothing is wrong.";

    fn vocabulary(_: Facet) -> Vec<String> {
        let troubles = Trouble::VARIANTS.iter().map(|trouble| trouble.word());
        let mut words = strings(
            Severity::ALL
                .map(Severity::word)
                .into_iter()
                .chain(troubles)
                .chain(["acknowledged"]),
        );
        words.extend(Code::VARIANTS.iter().map(|code| code.word()));
        words
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        match (facet, self.job()) {
            (Facet::State, _) => {
                let troubles = Trouble::VARIANTS
                    .iter()
                    .filter(|trouble| trouble.is_shown_by(self));
                let code = self.code.word();
                let own = [self.severity.word(), &code]
                    .into_iter()
                    .chain(self.acknowledged.then_some("acknowledged"));
                strings(own.chain(troubles.map(|trouble| trouble.word())))
            }
            (_, Some(job)) => about::job_values(scene.reader, &job, facet),
            (_, None) => about::profile_values(&self.profile, facet),
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        let about = self.job().map_or_else(
            || about::profile_texts(&self.profile),
            |job| about::job_texts(scene.reader, &job),
        );
        about
            .with(Part::Id, [&self.id, &self.code.word()])
            .with(Part::Text, [&self.message])
            .with(Part::State, [self.severity.word()])
    }

    /// One that has never been recorded is new.
    fn time(&self, scene: &Scene<'_>) -> Option<Time> {
        self.opened_at.or(Some(scene.clock.now))
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.needs_attention()
    }
}

fn severity(it: &Finding, _: &Scene<'_>) -> Cell {
    let cell = if it.caused_by.is_some() {
        Cell::dim("  follows")
    } else if it.acknowledged {
        Cell::dim("acknowledged")
    } else {
        Cell::new(it.loud_tone(), it.severity.word())
    };
    cell.sorted_by(Some(f64::from(it.severity as u8)))
}

impl Printed for Finding {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        self
    }
}
