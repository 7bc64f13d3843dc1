//! Cron expressions as croniter 6 reads them, quirks included, because that is what Hermes runs.

use itertools::iproduct;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CronError {
    #[error("a cron expression has 5 to 7 fields, and this has {0}")]
    FieldCount(usize),
    #[error("the {name} \"{word}\" is not in {low}-{high}")]
    OutOfRange {
        name: &'static str,
        word: String,
        low: i16,
        high: i16,
    },
    #[error("the step in the {name} \"{part}\" must be 1 or more")]
    BadStep { name: &'static str, part: String },
}

pub const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
/// croniter searches this far ahead too.
const YEARS_SEARCHED: i16 = 50;

/// In the order of an expression.
#[derive(Clone, Copy)]
enum Field {
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
    Second,
    Year,
}

impl Field {
    fn bounds(self) -> (&'static str, i16, i16) {
        match self {
            Self::Minute => ("minute", 0, 59),
            Self::Hour => ("hour", 0, 23),
            Self::Day => ("day of month", 1, 31),
            Self::Month => ("month", 1, 12),
            Self::Weekday => ("day of week", 0, 6),
            Self::Second => ("second", 0, 59),
            Self::Year => ("year", 1970, 2099),
        }
    }

    fn value(self, word: &str, fields: usize) -> Result<i16, CronError> {
        let (name, low, high) = self.bounds();
        let is_word = |name: &&str| name.eq_ignore_ascii_case(word);
        let find = |names: &[&str]| names.iter().position(is_word).map(|at| at as i16);
        let number = match self {
            Self::Month => find(&MONTHS).map(|index| index + 1),
            Self::Weekday => find(&WEEKDAYS),
            _ => None,
        };
        let digits = word.bytes().all(|byte| byte.is_ascii_digit());
        match (
            self,
            number.or_else(|| if digits { word.parse().ok() } else { None }),
        ) {
            (Self::Weekday, Some(7)) if fields != 6 => Ok(0),
            (Self::Day, Some(0)) if fields == 7 => Ok(1),
            (_, Some(value)) if (low..=high).contains(&value) => Ok(value),
            _ => Err(CronError::OutOfRange {
                name,
                word: word.into(),
                low,
                high,
            }),
        }
    }

    fn expand(self, text: &str, fields: usize) -> Result<Vec<i16>, CronError> {
        let (name, first, last) = self.bounds();
        let mut values = Vec::new();
        for part in text.split(',') {
            let (range, step) = part
                .split_once('/')
                .map_or((part, None), |(range, step)| (range, Some(step)));
            let stride = step
                .map_or(Ok(1), str::parse::<u16>)
                .ok()
                .filter(|stride| *stride > 0);
            let stride = usize::from(stride.ok_or_else(|| CronError::BadStep {
                name,
                part: part.into(),
            })?);
            let (low, high) = match range.split_once('-') {
                None if matches!(range, "*" | "?") => (first, last),
                Some((low, high)) => (self.value(low, fields)?, self.value(high, fields)?),
                None if step.is_some() => (self.value(range, fields)?, last),
                None => {
                    values.push(self.value(range, fields)?);
                    continue;
                }
            };
            if low < high {
                values.extend((low..=high).step_by(stride));
            } else if low == high {
                // To croniter, `3-3` is the whole cycle.
                values.extend((first..=last).step_by(stride));
            } else {
                values.extend((low..=last).step_by(stride));
                let unused = values.last().map_or(0, |reached| (last - reached) as usize);
                let skipped = if stride > unused + 1 {
                    stride - unused
                } else {
                    0
                };
                values.extend((first..=high).skip(skipped).step_by(stride));
            }
        }
        values.sort_unstable();
        values.dedup();
        Ok(values)
    }
}

/// The values that each field allows. An empty day field is unrestricted.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    pub seconds: Vec<i16>,
    pub minutes: Vec<i16>,
    pub hours: Vec<i16>,
    pub days: Vec<i16>,
    pub months: Vec<i16>,
    pub weekdays: Vec<i16>,
    pub years: Vec<i16>,
}

impl Cron {
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        let words: Vec<_> = expression.split_whitespace().collect();
        if !(5..=7).contains(&words.len()) {
            return Err(CronError::FieldCount(words.len()));
        }
        let field = |field: Field| -> Result<Vec<i16>, CronError> {
            words
                .get(field as usize)
                .map_or(Ok(Vec::new()), |word| field.expand(word, words.len()))
        };
        // A day field that lists every value still counts as a restriction, unless the other one has a star.
        let day_field = |own: Field, text: &str, other: &str, all: usize| {
            let values = field(own)?;
            let open = text == "?"
                || text.split(',').any(|part| part == "*")
                || values.len() == all && other.contains('*');
            Ok::<_, CronError>(if open { Vec::new() } else { values })
        };
        Ok(Self {
            minutes: field(Field::Minute)?,
            hours: field(Field::Hour)?,
            days: day_field(Field::Day, words[2], words[4], 31)?,
            months: field(Field::Month)?,
            weekdays: day_field(Field::Weekday, words[4], words[2], 7)?,
            seconds: if words.len() > 5 {
                field(Field::Second)?
            } else {
                vec![0]
            },
            years: field(Field::Year)?,
        })
    }

    /// Forms that croniter accepts in a stored job but that we do not expand, such as `L` and `1#2`.
    pub fn is_exotic(expression: &str) -> bool {
        let from_day = expression.split_whitespace().skip(2);
        let days: Vec<_> = from_day.step_by(2).take(2).collect();
        expression.trim_start().starts_with('@')
            || days.len() == 2 && days.iter().any(|day| day.contains(['#', 'l', 'L']))
    }

    fn runs_on(&self, date: Date) -> bool {
        let by_day = self.days.contains(&date.day().into());
        let by_weekday = self
            .weekdays
            .contains(&date.weekday().to_sunday_zero_offset().into());
        self.months.contains(&date.month().into())
            && (self.years.is_empty() || self.years.contains(&date.year()))
            && (by_day || by_weekday || self.days.is_empty() && self.weekdays.is_empty())
    }

    pub fn matches_minute(&self, at: DateTime) -> bool {
        self.runs_on(at.date())
            && self.hours.contains(&at.hour().into())
            && self.minutes.contains(&at.minute().into())
    }

    /// The first run after `after`. Around a clock change this is an estimate: a skipped time
    /// runs when the clocks have moved, and a repeated one runs once.
    pub fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        const LONGEST_MONTHS: [i16; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        // croniter gives up on a day that never comes, even where the weekday would match.
        let comes = |day: &i16| {
            self.months
                .iter()
                .any(|month| *day <= LONGEST_MONTHS[*month as usize - 1])
        };
        if !self.days.first().is_none_or(comes) {
            return None;
        }
        let start = zone.to_datetime(after);
        let dates = std::iter::successors(Some(start.date()), |date| date.tomorrow().ok());
        let mut dates = dates
            .take_while(|date| date.year() <= start.year() + YEARS_SEARCHED)
            .filter(|date| self.runs_on(*date));
        dates.find_map(|date| {
            let from = if date == start.date() {
                (start.hour().into(), start.minute().into())
            } else {
                (0, 0)
            };
            let minutes =
                iproduct!(&self.hours, &self.minutes).map(|(hour, minute)| (*hour, *minute));
            let times = iproduct!(minutes.filter(|time| *time >= from), &self.seconds).map(
                |((hour, minute), second)| date.at(hour as i8, minute as i8, *second as i8, 0),
            );
            times.filter(|civil| *civil > start).find_map(|civil| {
                let instant = zone.to_ambiguous_timestamp(civil);
                let repeated = matches!(instant.offset(), AmbiguousOffset::Fold { .. });
                let choices = [
                    instant.compatible().ok(),
                    if repeated { instant.later().ok() } else { None },
                ];
                choices.into_iter().flatten().find(|at| *at > after)
            })
        })
    }

    /// How many readings of the wall clock it gives between two, neither included.
    pub fn count_between(&self, after: DateTime, before: DateTime) -> u64 {
        let dates = std::iter::successors(Some(after.date()), |date| date.tomorrow().ok());
        let on_date = |date: Date| {
            if after.date() < date && date < before.date() {
                return self.hours.len() * self.minutes.len() * self.seconds.len();
            }
            iproduct!(&self.hours, &self.minutes, &self.seconds)
                .map(|(hour, minute, second)| date.at(*hour as i8, *minute as i8, *second as i8, 0))
                .filter(|at| after < *at && *at < before)
                .count()
        };
        dates
            .take_while(|date| *date <= before.date())
            .filter(|date| self.runs_on(*date))
            .map(|date| on_date(date) as u64)
            .sum()
    }
}
