//! A job's schedule: as stored, as typed, in words, and as a series of runs.

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::schedule_words::{cron_words, every};
use super::{MINUTE, Stamp, Time};
use crate::syntax::cron::{Cron, CronError, WEEKDAYS};
use crate::syntax::loose;

/// Ten years: beyond it Python's own date arithmetic is the next limit.
pub const LONGEST_INTERVAL: u64 = 10 * 366 * 1_440;
const FORMS: &str =
    "write \"every 30m\", a cron expression such as \"0 9 * * 1\", \"in 2h\" or an ISO time";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ScheduleError {
    #[error("the job needs a schedule")]
    Missing,
    #[error("\"{0}\" is not a schedule: {FORMS}")]
    UnknownForm(String),
    #[error("the time between runs must be from 1 minute to 10 years")]
    IntervalOutOfRange,
    #[error(transparent)]
    Cron(#[from] CronError),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Interval {
        minutes: f64,
    },
    /// `zone` is an orchestrator's per-job `tz`.
    Cron {
        expr: String,
        zone: Option<String>,
    },
    Once {
        at: Stamp,
    },
    /// Stored, but Hermes cannot fire it.
    Unusable {
        shown: String,
        why: String,
    },
}

impl Schedule {
    pub fn from_stored(stored: &Value) -> Self {
        let usable = match stored["kind"].as_str() {
            _ if stored.is_string() => Err("it is plain text, not a schedule record".to_owned()),
            Some("interval") => match stored["minutes"].as_f64() {
                Some(minutes) if minutes >= 0.0 => Ok(Self::Interval { minutes }),
                _ => Err("its minutes are not a number".into()),
            },
            Some("cron") => {
                let expr = crate::text::one_line(stored["expr"].as_str().unwrap_or_default());
                let checked = match Cron::parse(&expr) {
                    Err(error) if !Cron::is_exotic(&expr) => Err(error.to_string()),
                    _ => Ok(()),
                };
                checked.map(|()| Self::Cron {
                    expr,
                    zone: loose::text(&stored["tz"]),
                })
            }
            Some("once") => (stored["run_at"].as_str().and_then(Stamp::parse))
                .map(|at| Self::Once { at })
                .ok_or("its run_at is not a time".into()),
            Some(other) => Err(format!("its kind \"{other}\" is unknown")),
            None => Err("it has no kind".into()),
        };
        usable.unwrap_or_else(|why| Self::Unusable {
            shown: loose::show(stored),
            why,
        })
    }

    /// Reads what people type to Hermes. A bare `30m` runs once, as it did up to Hermes 0.20. It is fixed to
    /// a time here, because later releases would read it as an interval.
    pub fn from_typed(typed: &str, now: Time, zone: &TimeZone) -> Result<Self, ScheduleError> {
        let text = crate::text::one_line(typed);
        let lowered = text.to_lowercase();
        let cron = |expr: String| {
            Cron::parse(&expr)?;
            Ok(Self::Cron { expr, zone: None })
        };
        // A unit alone counts as one, except that `every hour` has always meant on the hour here.
        if let Some(period) = lowered
            .strip_prefix("every ")
            .filter(|period| *period != "hour")
            && let Some(minutes) = duration(period).or_else(|| duration(&format!("1{period}")))
        {
            return Self::every(minutes);
        }
        if let Some(minutes) = duration(lowered.strip_prefix("in ").unwrap_or(&lowered)) {
            Self::every(minutes)?;
            return Ok(Self::once(
                now.floor(MINUTE).plus((minutes as i64 + 1) * MINUTE),
                zone,
            ));
        }
        if let Some(expr) = calendar_phrase(&lowered) {
            return cron(expr);
        }
        if let Some(stamp) = Stamp::parse(&text) {
            return Ok(if stamp.offset.is_some() {
                Self::Once { at: stamp }
            } else {
                Self::once(stamp.at(zone), zone)
            });
        }
        if text.split(' ').count() >= 5 {
            return cron(numeric_cron(&lowered));
        }
        Err(ScheduleError::UnknownForm(text))
    }

    /// Whether the text is a duration alone, such as `30m`, which releases of Hermes read differently.
    pub fn is_bare_duration(typed: &str) -> bool {
        duration(&typed.trim().to_lowercase()).is_some()
    }

    pub fn every(minutes: u64) -> Result<Self, ScheduleError> {
        match minutes {
            1..=LONGEST_INTERVAL => Ok(Self::Interval {
                minutes: minutes as f64,
            }),
            _ => Err(ScheduleError::IntervalOutOfRange),
        }
    }

    pub fn once(at: Time, zone: &TimeZone) -> Self {
        let at = Stamp::of(at, zone);
        Self::Once { at }
    }

    pub fn is_once(&self) -> bool {
        matches!(self, Self::Once { .. })
    }

    /// One spelling for equal schedules, which Hermes's parser also accepts.
    pub fn canonical(&self, zone: &TimeZone) -> String {
        match self {
            Self::Once { at } => at.at(zone).iso(&TimeZone::UTC),
            other => other.to_string(),
        }
    }

    pub fn from_canonical(text: &str) -> Result<Self, ScheduleError> {
        Self::from_typed(text, Time::default(), &TimeZone::UTC)
    }

    /// The record that Hermes stores for it.
    pub fn to_stored(&self) -> Value {
        match self {
            Self::Interval { minutes } => {
                json!({"kind": "interval", "minutes": *minutes as u64, "display": self.to_string()})
            }
            Self::Cron { expr, .. } => json!({"kind": "cron", "expr": expr, "display": expr}),
            Self::Once { at } => {
                let display = at.wall.format(&TimeZone::UTC, "once at %Y-%m-%d %H:%M");
                json!({"kind": "once", "run_at": at.to_string(), "display": display})
            }
            Self::Unusable { .. } => json!({}),
        }
    }

    /// The runs after `after`, in the profile's `zone`. Intervals ignore how long each run takes.
    pub fn runs_after(&self, after: Time, zone: &TimeZone) -> Box<dyn Iterator<Item = Time>> {
        let series = |next: Box<dyn Fn(Time) -> Option<Time>>| {
            let later = move |last: &Time| next(*last).filter(|at| at > last);
            Box::new(std::iter::successors(Some(after), later).skip(1))
        };
        match self {
            Self::Interval { minutes } => {
                let seconds = ((minutes * 60.0) as i64).max(MINUTE);
                series(Box::new(move |last| Some(last.plus(seconds))))
            }
            Self::Cron { expr, zone: own } => {
                let zone = own
                    .as_deref()
                    .and_then(|name| TimeZone::get(name).ok())
                    .unwrap_or_else(|| zone.clone());
                let cron = Cron::parse(expr).ok();
                series(Box::new(move |last| {
                    cron.as_ref()?.next(last.timestamp(), &zone).map(Time::from)
                }))
            }
            Self::Once { at } => Box::new(Some(at.at(zone)).filter(|at| *at > after).into_iter()),
            Self::Unusable { .. } => Box::new(std::iter::empty()),
        }
    }

    /// How many times it comes round between two instants, neither included. A one-shot never does.
    pub fn repeats_between(&self, after: Time, before: Time, zone: &TimeZone) -> u64 {
        match self {
            Self::Interval { minutes } => {
                let seconds = ((minutes * 60.0) as i64).max(MINUTE);
                (before.since(after).saturating_sub(1) / seconds).max(0) as u64
            }
            Self::Cron { expr, zone: own } => {
                let own = own.as_deref().and_then(|name| TimeZone::get(name).ok());
                let zone = own.as_ref().unwrap_or(zone);
                let [after, before] = [after, before].map(|at| zone.to_datetime(at.timestamp()));
                Cron::parse(expr).map_or(0, |cron| cron.count_between(after, before))
            }
            Self::Once { .. } | Self::Unusable { .. } => 0,
        }
    }

    pub fn in_words(&self) -> String {
        match self {
            Self::Interval { minutes } => match *minutes as u64 {
                whole if minutes.fract() != 0.0 || whole == 0 => format!("every {minutes} minutes"),
                whole if whole % 1_440 == 0 => every(whole / 1_440, "day"),
                whole if whole % 60 == 0 => every(whole / 60, "hour"),
                whole => every(whole, "minute"),
            },
            Self::Cron { expr, zone } => {
                let words = Cron::parse(expr).map_or_else(
                    |_| format!("by the expression {expr}"),
                    |cron| cron_words(&cron),
                );
                zone.as_ref()
                    .map_or(words.clone(), |zone| format!("{words} ({zone})"))
            }
            Self::Once { at } => at
                .wall
                .format(&TimeZone::UTC, "once, on %a %d %b %Y at %H:%M"),
            Self::Unusable { why, .. } => format!("never: {why}"),
        }
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Interval { minutes } => write!(out, "every {minutes}m"),
            Self::Cron { expr: shown, .. } | Self::Unusable { shown, .. } => out.write_str(shown),
            Self::Once { at } => Stamp {
                wall: at.wall.floor(1),
                ..*at
            }
            .fmt(out),
        }
    }
}

fn duration(text: &str) -> Option<u64> {
    let (count, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    let minutes = match unit.trim() {
        "m" | "min" | "mins" | "minute" | "minutes" => 1,
        "h" | "hr" | "hrs" | "hour" | "hours" => 60,
        "d" | "day" | "days" => 1_440,
        _ => return None,
    };
    count
        .parse::<u64>()
        .ok()
        .map(|count| count.saturating_mul(minutes))
}

/// `@daily`, `every hour`, `every monday 9am`, `weekdays at 17:30`.
fn calendar_phrase(text: &str) -> Option<String> {
    let phrase = text.trim_start_matches('@').trim_start_matches("every ");
    let fixed = match phrase {
        "hourly" | "hour" => "0 * * * *",
        "daily" | "midnight" => "0 0 * * *",
        "weekly" => "0 0 * * 0",
        "monthly" => "0 0 1 * *",
        "yearly" | "annually" => "0 0 1 1 *",
        _ => "",
    };
    if !fixed.is_empty() {
        return Some(fixed.into());
    }
    let words: Vec<_> = phrase
        .split([' ', ','])
        .filter(|word| !matches!(*word, "" | "and" | "at" | "on"))
        .collect();
    let days: Vec<_> = words.iter().map_while(|word| cron_days(word)).collect();
    let time = match &*words[days.len()..].concat() {
        "noon" | "midday" => "12".to_owned(),
        "midnight" => "0".to_owned(),
        time => time.to_owned(),
    };

    let days = match days.len() {
        0 => return None,
        _ if days.contains(&"*") => "*".into(),
        _ => days.iter().unique().join(","),
    };
    let digits = time.trim_end_matches(['a', 'p', 'm']);
    let (hour, minute) = digits.split_once(':').unwrap_or((digits, "0"));
    let hour = hour.parse::<u8>().ok()?;
    let minute = minute.parse::<u8>().ok()?;
    let hour = match &time[digits.len()..] {
        "" => hour,
        "am" if (1..=12).contains(&hour) => hour % 12,
        "pm" if (1..=12).contains(&hour) => hour % 12 + 12,
        _ => return None,
    };
    Some(format!("{minute} {hour} * * {days}"))
}

/// The days that a word names, as cron's weekday field has them.
fn cron_days(word: &str) -> Option<&'static str> {
    const NAMES: &str = "sunday monday tuesday wednesday thursday friday saturday";
    match word.trim_end_matches('s') {
        "day" | "daily" | "everyday" => Some("*"),
        "weekday" => Some("1-5"),
        "weekend" => Some("0,6"),
        start if start.len() >= 3 => {
            let day = NAMES.split(' ').position(|name| name.starts_with(start))?;
            Some(["0", "1", "2", "3", "4", "5", "6"][day])
        }
        _ => None,
    }
}

/// Spells month and weekday names as numbers, which is all that Hermes's parser takes.
pub fn numeric_cron(expr: &str) -> String {
    let months = "jan feb mar apr may jun jul aug sep oct nov dec"
        .split(' ')
        .map(str::to_owned)
        .zip(1..);
    let weekdays = WEEKDAYS.iter().map(|name| name.to_lowercase()).zip(0..);
    let (months, weekdays): (Vec<_>, Vec<_>) = (months.collect(), weekdays.collect());
    let mut fields = expr.split_whitespace().enumerate().map(|(index, field)| {
        let names: &[(String, u8)] = [&[][..], &[], &[], &months, &weekdays]
            .get(index)
            .copied()
            .unwrap_or_default();
        names.iter().fold(
            field.to_lowercase().replace('?', "*"),
            |field, (name, number)| field.replace(name, &number.to_string()),
        )
    });
    fields.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_runs_agrees_with_listing_them() {
        let zone = TimeZone::get("Asia/Tokyo").unwrap();
        let after = Time::from_epoch(1_781_524_800.0);
        for text in [
            "*/7 * * * *",
            "0 21 * * *",
            "5 4 * * 1-5",
            "0 0 1 * *",
            "0 9 13 * 5",
            "every 45m",
        ] {
            let schedule = Schedule::from_canonical(text).unwrap();
            for seconds in [0, 1, 45 * MINUTE, 86_400, 20 * 86_400 + 7] {
                let before = after.plus(seconds);
                let listed = schedule
                    .runs_after(after, &zone)
                    .take_while(|at| *at < before);
                let counted = schedule.repeats_between(after, before, &zone);
                assert_eq!(counted, listed.count() as u64, "{text} for {seconds} s");
            }
        }
    }

    fn typed(text: &str) -> Result<Schedule, ScheduleError> {
        let now = Stamp::parse("2026-06-15T12:00:20Z")
            .unwrap()
            .at(&TimeZone::UTC);
        Schedule::from_typed(text, now, &TimeZone::get("Europe/Berlin").unwrap())
    }

    #[test]
    fn schedules_are_accepted_as_people_type_them() {
        for (text, meant) in [
            ("Every 2 hours", "every 120m"),
            ("30m", "2026-06-15T14:31:00+02:00"),
            ("in 1d", "2026-06-16T14:01:00+02:00"),
            ("2026-07-01 09:00", "2026-07-01T09:00:00+02:00"),
            ("0  9 * jan MON-FRI", "0 9 * 1 1-5"),
            ("every monday 9am", "0 9 * * 1"),
            ("weekdays at 5:30 pm", "30 17 * * 1-5"),
            ("@daily", "0 0 * * *"),
        ] {
            assert_eq!(typed(text).unwrap().to_string(), meant, "{text}");
        }
    }

    #[test]
    fn a_bad_schedule_is_told_what_is_wrong() {
        assert!(
            typed("every 0m")
                .unwrap_err()
                .to_string()
                .contains("from 1 minute")
        );
        assert!(
            typed("61 * * * *")
                .unwrap_err()
                .to_string()
                .contains("minute \"61\" is not in 0-59")
        );
        assert!(typed("soon").unwrap_err().to_string().contains("every 30m"));
    }

    #[test]
    fn schedules_are_said_in_words() {
        for (text, words) in [
            ("0 7 * * *", "at 07:00 every day"),
            (
                "*/15 9-17 * * 1-5",
                "every 15 minutes in hours 9-17 on Mon-Fri",
            ),
            (
                "5 */6 1 * 0",
                "at 00:05, 06:05, 12:05, 18:05 on day 1 of the month and on Sun",
            ),
            ("10 * * 12 *", "every hour at minute 10 in Dec"),
            ("every 1d", "every day"),
        ] {
            assert_eq!(typed(text).unwrap().in_words(), words);
        }
    }
}
