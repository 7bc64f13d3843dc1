//! Decides which items pass a filter, and puts them in order: for a screen, a command and a write alike.

use std::cmp::Ordering;

use itertools::Itertools;

use super::filter::{Filter, FilterField, hyphenated};
use super::listed::{Listed, Scene};
use crate::model::{Error, Fit, Result, SortKey};
use crate::text::suggestion;

/// Items are offered one at a time, so that a screen can pause between them and a command need not hold them all.
/// `H` is what the caller keeps of each: the item, or its position.
pub struct Selection<H> {
    filter: Filter,
    is_descending: bool,
    /// Only this many are kept, although all are counted.
    limit: usize,
    whole: Passed<H>,
    /// Those that only scattered letters fit. They count when no item, passed or not, is fitted whole.
    scattered: Passed<H>,
    has_whole_fit: bool,
    /// For each term and each of its values, whether any item had it.
    seen: Vec<Vec<bool>>,
}

struct Passed<H> {
    kept: Vec<Ranked<H>>,
    count: usize,
    is_in_order: bool,
}

struct Ranked<H> {
    key: SortKey,
    rank: i64,
    handle: H,
}

impl<H> Ranked<H> {
    fn compare(&self, other: &Self, is_descending: bool) -> Ordering {
        self.key
            .compare(&other.key, is_descending)
            .then(self.rank.cmp(&other.rank))
    }
}

impl<H> Passed<H> {
    fn new() -> Self {
        Self {
            kept: Vec::new(),
            count: 0,
            is_in_order: true,
        }
    }

    fn settle(&mut self, is_descending: bool, limit: usize) {
        if !std::mem::replace(&mut self.is_in_order, true) {
            self.kept.sort_by(|a, b| a.compare(b, is_descending));
        }
        self.kept.truncate(limit);
    }
}

impl<H> Selection<H> {
    pub fn new(filter: Filter, is_descending: bool, limit: usize) -> Self {
        let seen = filter
            .terms
            .iter()
            .map(|term| vec![false; term.wanted.len()])
            .collect();
        Self {
            filter,
            is_descending,
            limit,
            whole: Passed::new(),
            scattered: Passed::new(),
            has_whole_fit: false,
            seen,
        }
    }

    /// How the item fits the filter, if it does.
    pub fn fit<T: Listed<R>, R: 'static>(&mut self, item: &T, scene: &Scene<'_, R>) -> Option<Fit> {
        let Filter {
            terms,
            since,
            words,
        } = &self.filter;
        let mut meets_terms = since.is_none() || item.time(scene) >= *since;
        for (term, seen) in terms.iter().zip(&mut self.seen) {
            let values = match term.field {
                FilterField::Facet(facet) => item.values(facet, scene),
                FilterField::Column(column) => vec![(T::COLUMNS[column].cell)(item, scene).text()],
            };
            let mut has_any = false;
            for (wanted, seen) in term.wanted.iter().zip(seen) {
                // The masked value must fit too, or a filter could spell out a secret.
                let fits = |value: &String| {
                    term.field.fits(value, wanted)
                        && term.field.fits(&scene.redactor.mask(value), wanted)
                };
                if values.iter().any(fits) {
                    *seen = true;
                    has_any = true;
                }
            }
            meets_terms &= has_any != term.is_negated;
        }
        if !meets_terms && self.has_whole_fit {
            return None;
        }

        let fit = if words.is_empty() {
            Fit::Whole
        } else {
            item.texts(scene).fit(words, scene.redactor)?
        };
        self.has_whole_fit |= fit == Fit::Whole;
        (meets_terms && (fit == Fit::Whole || !self.has_whole_fit)).then_some(fit)
    }

    /// Keeps an item that fits. Those with the same `key` go by `rank`, which is the list's own order.
    pub fn keep(&mut self, fit: Fit, key: SortKey, rank: i64, handle: H) {
        let passed = match fit {
            Fit::Whole => &mut self.whole,
            Fit::Scattered => &mut self.scattered,
        };
        let ranked = Ranked { key, rank, handle };
        passed.is_in_order &= passed
            .kept
            .last()
            .is_none_or(|last| last.compare(&ranked, self.is_descending).is_le());
        passed.kept.push(ranked);
        passed.count += 1;
        if passed.kept.len() / 2 > self.limit {
            passed.settle(self.is_descending, self.limit);
        }
    }

    /// Whether the items pass by scattered letters. Until all have been offered, that can still change.
    pub fn is_by_scattered_letters(&self) -> bool {
        !self.has_whole_fit && self.scattered.count > 0
    }

    fn passed(&self) -> &Passed<H> {
        if self.has_whole_fit {
            &self.whole
        } else {
            &self.scattered
        }
    }

    pub fn total(&self) -> usize {
        self.passed().count
    }

    /// Puts what has been kept in order, for [`Selection::get`].
    pub fn settle(&mut self) {
        self.whole.settle(self.is_descending, self.limit);
        self.scattered.settle(self.is_descending, self.limit);
    }

    pub fn get(&self, index: usize) -> &H {
        &self.passed().kept[index].handle
    }

    pub fn into_kept(mut self) -> Vec<H> {
        self.settle();
        let passed = if self.has_whole_fit {
            self.whole
        } else {
            self.scattered
        };
        passed
            .kept
            .into_iter()
            .map(|ranked| ranked.handle)
            .collect()
    }

    /// Once all items have been offered: an error for a state or the like that does not exist, or else a sentence
    /// for each excluded value that no item had.
    pub fn slips<T: Listed<R>, R: 'static>(&self) -> Result<Vec<String>> {
        let mut idle_exclusions = Vec::new();
        for (term, seen) in self.filter.terms.iter().zip(&self.seen) {
            for (wanted, _) in term.wanted.iter().zip(seen).filter(|(_, seen)| !**seen) {
                if let FilterField::Facet(facet) = term.field
                    && let Some(noun) = facet.noun()
                {
                    require_known(noun, term.field, wanted, &T::vocabulary(facet))?;
                } else if term.is_negated {
                    idle_exclusions.push(format!("nothing here has the {0} \"{wanted}\", so !{0}:{wanted} leaves nothing out", term.name));
                }
            }
        }
        Ok(idle_exclusions)
    }
}

fn require_known(
    noun: &str,
    field: FilterField,
    wanted: &str,
    vocabulary: &[String],
) -> Result<()> {
    if vocabulary.iter().any(|known| field.fits(known, wanted)) {
        return Ok(());
    }
    let known = vocabulary
        .iter()
        .map(|word| hyphenated(word))
        .sorted()
        .dedup()
        .collect_vec();
    let guess = suggestion(wanted, known.iter().map(String::as_str));
    Err(
        Error::usage(format!("there is no {noun} \"{wanted}\"{guess}"))
            .hint(format!("The {noun}s are {}.", known.join(", "))),
    )
}

#[cfg(test)]
mod tests {
    use super::super::column::{Cell, rigid};
    use super::super::filter::Facet;
    use super::super::listed::{Column, column, strings};
    use super::*;

    /// A name, a profile, a state, and an age in hours.
    struct Sample(&'static str, &'static str, &'static str, i64);

    const SAMPLES: [Sample; 3] = [
        Sample("morning-digest", "shop", "not delivered", 2),
        Sample("restock", "shop2", "ok", 30),
        Sample("Invoices", "billing", "mislaid", 1),
    ];

    impl Listed<()> for Sample {
        const COLUMNS: &'static [Column<Self, ()>] =
            &[column(rigid("AGE IN HOURS", 0), |it, _| Cell::plain(it.3))];
        const FACETS: &'static [Facet] = &[Facet::Profile, Facet::State, Facet::Since];
        const EMPTY: &'static str = "";

        fn vocabulary(_: Facet) -> Vec<String> {
            strings(["ok", "not delivered", "delivered"])
        }

        fn values(&self, facet: Facet, _: &Scene<'_, ()>) -> Vec<String> {
            strings([if facet == Facet::State {
                self.2
            } else {
                self.1
            }])
        }

        fn texts(&self, _: &Scene<'_, ()>) -> RowTexts {
            RowTexts::default().with(Part::Name, [self.0])
        }

        fn time(&self, scene: &Scene<'_, ()>) -> Option<Time> {
            Some(scene.clock.now.plus(-self.3 * 3_600))
        }
    }

    /// The first letters of what passes, and the warnings.
    fn select(typed: &str) -> Result<(String, Vec<String>)> {
        let clock = crate::model::time::Clock {
            now: Time::from_epoch(1e9),
            zone: jiff::tz::TimeZone::UTC,
        };
        let scene = Scene {
            reader: &(),
            redactor: &Default::default(),
            clock,
        };
        let mut selection =
            Selection::new(Sample::filter(typed, scene.clock.now)?, false, usize::MAX);
        for (rank, sample) in (0..).zip(&SAMPLES) {
            if let Some(fit) = selection.fit(sample, &scene) {
                selection.keep(fit, SortKey::Missing, rank, &sample.0[..1]);
            }
        }
        let warnings = selection.slips::<Sample, ()>()?;
        Ok((selection.into_kept().concat(), warnings))
    }

    use crate::model::time::Time;
    use crate::model::words::{Part, RowTexts};

    #[test]
    fn terms_and_words_must_all_hold() {
        for (typed, passing) in [
            ("", "mrI"),
            ("profile:shop", "m"),
            ("Profile=shop,billing", "mI"),
            ("!profile:shop", "rI"),
            ("-state:ok", "mI"),
            ("state:delivered", ""),
            ("state:\"not delivered\"", "m"),
            ("state:mislaid", "I"),
            ("since:3h", "mI"),
            ("age:30", "r"),
            ("age_in_hours:2", "m"),
            ("voice since:3h", "I"),
            ("telegram:-100", ""),
            ("\"foo:bar\"", ""),
            ("age: 403:", ""),
        ] {
            assert_eq!(
                select(typed).unwrap(),
                (passing.into(), Vec::new()),
                "{typed}"
            );
        }
    }

    #[test]
    fn scattered_letters_count_only_when_nothing_fits_whole() {
        for (typed, passing) in [("rest", "r"), ("mrdg", "m"), ("rest profile:shop", "")] {
            assert_eq!(select(typed).unwrap().0, passing, "{typed}");
        }
    }

    #[test]
    fn a_slip_is_an_error_or_a_warning_and_never_passes_in_silence() {
        for (typed, said) in [
            (
                "profle:x",
                "did you mean \"profile\"?. The fields are profile, state, since, age",
            ),
            ("!state:delivred", "there is no state \"delivred\""),
            ("profile: x", "needs a value"),
            ("since:yesterday", "since:3d"),
        ] {
            let error = select(typed).unwrap_err().sentence();
            assert!(error.contains(said), "{error}");
        }
        let (passing, warnings) = select("!profile:biling,shop").unwrap();
        assert_eq!((&*passing, warnings.len()), ("rI", 1));
    }

    #[test]
    fn a_limit_keeps_the_first_in_order_and_counts_them_all() {
        let mut selection = Selection::new(Filter::default(), true, 3);
        selection.has_whole_fit = true;
        for number in 0..100 {
            selection.keep(
                Fit::Whole,
                SortKey::Number((number % 10) as f64),
                number,
                number,
            );
            assert!(selection.whole.kept.len() < 10);
        }
        assert_eq!(
            (selection.total(), selection.into_kept()),
            (100, vec![9, 19, 29])
        );
    }
}
