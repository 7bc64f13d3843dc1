//! Instants, and timestamps as Hermes writes them: with an offset or without.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 3_600;
pub const DAY: i64 = 86_400;
const MICROS: i64 = 1_000_000;

/// Microseconds since the epoch. Arithmetic saturates, because the values come from stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    pub fn now() -> Self {
        Timestamp::now().into()
    }

    /// The instant of an ISO stamp in a JSON record.
    pub fn from_json(value: &serde_json::Value) -> Option<Self> {
        Some(Stamp::parse(value.as_str()?)?.at(host_zone()))
    }

    pub fn from_epoch(seconds: f64) -> Self {
        Self::from_micros((seconds * MICROS as f64).round() as i64)
    }

    pub fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    pub fn epoch(self) -> f64 {
        self.micros() as f64 / MICROS as f64
    }

    pub fn plus(self, seconds: i64) -> Self {
        Self::from_micros(self.micros().saturating_add(seconds.saturating_mul(MICROS)))
    }

    /// Whole seconds from `earlier` to this instant; negative when it is the later one.
    pub fn since(self, earlier: Self) -> i64 {
        self.micros().saturating_sub(earlier.micros()) / MICROS
    }

    pub fn floor(self, seconds: i64) -> Self {
        let micros = self.micros();
        Self::from_micros(micros.saturating_sub(micros.rem_euclid(seconds * MICROS)))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.micros()).unwrap_or(if self.micros() < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }

    /// The instant at which a zone's clocks show this reading.
    pub fn read_in(self, zone: &TimeZone) -> Self {
        let civil = Offset::UTC.to_datetime(self.timestamp());
        zone.to_timestamp(civil).map_or(self, Self::from)
    }

    pub fn offset_in(self, zone: &TimeZone) -> i32 {
        zone.to_offset(self.timestamp()).seconds()
    }

    pub fn format(self, zone: &TimeZone, pattern: &str) -> String {
        self.timestamp()
            .to_zoned_datetime(zone.clone())
            .strftime(pattern)
            .to_string()
    }

    /// RFC 3339 with a numeric offset, which every Python reads.
    pub fn iso(self, zone: &TimeZone) -> String {
        Stamp::of(self, zone).to_string()
    }
}

impl From<Timestamp> for Time {
    fn from(at: Timestamp) -> Self {
        Self::from_micros(at.as_microsecond())
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&self.timestamp())
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?
            .parse::<Timestamp>()
            .map(Self::from)
            .map_err(serde::de::Error::custom)
    }
}

/// A wall-clock reading, and its offset from UTC in seconds where one was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The reading, counted as if it were UTC.
    pub wall: Time,
    pub offset: Option<i32>,
}

impl Stamp {
    pub fn of(at: Time, zone: &TimeZone) -> Self {
        let offset = at.offset_in(zone);
        Self {
            wall: at.plus(offset.into()),
            offset: Some(offset),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let offset = pieces
            .offset()
            .map(|offset| offset.to_numeric_offset().seconds());
        Some(Self {
            offset,
            ..Self::from_civil(civil)?
        })
    }

    pub fn from_civil(civil: DateTime) -> Option<Self> {
        Some(Self {
            wall: Offset::UTC.to_timestamp(civil).ok()?.into(),
            offset: None,
        })
    }

    /// Reads the first fourteen digits of a session id's stamp or an output file's name.
    pub fn from_digits(text: &str) -> Option<Self> {
        let mut digits = text
            .bytes()
            .filter(|byte| !matches!(byte, b'-' | b'_' | b'T'));
        let mut two = || -> Option<i8> {
            let high = digits.next()?;
            let low = digits.next()?;
            (high.is_ascii_digit() && low.is_ascii_digit())
                .then(|| ((high - b'0') * 10 + low - b'0') as i8)
        };
        let year = i16::from(two()?) * 100 + i16::from(two()?);
        Self::from_civil(DateTime::new(year, two()?, two()?, two()?, two()?, two()?, 0).ok()?)
    }

    /// The instant, reading a stamp that has no offset in `zone`.
    pub fn at(self, zone: &TimeZone) -> Time {
        match self.offset {
            Some(offset) => self.wall.plus(-i64::from(offset)),
            None => self.wall.read_in(zone),
        }
    }
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let civil = Offset::UTC.to_datetime(self.wall.timestamp());
        if civil.subsec_nanosecond() == 0 {
            write!(out, "{civil}")
        } else {
            write!(out, "{civil:.6}")
        }?;
        let Some(offset) = self.offset else {
            return Ok(());
        };
        let minutes = offset.abs() / 60;
        let sign = if offset < 0 { '-' } else { '+' };
        write!(out, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }
}

/// The present, and the operator's zone.
#[derive(Clone, Debug)]
pub struct Clock {
    pub now: Time,
    pub zone: TimeZone,
}

impl Clock {
    /// `12m`, `3h` or `9d` before or after now. It moves once a minute at most, so an idle screen stays still.
    pub fn distance(&self, at: Time) -> String {
        let minute = self.now.floor(MINUTE);
        // Counted from the start of this minute, so that an age is never more than the true one.
        let seconds = if at <= self.now {
            minute.since(at)
        } else {
            at.floor(MINUTE).since(minute)
        };
        if seconds < MINUTE {
            "<1m".into()
        } else {
            span(seconds)
        }
    }

    pub fn relative(&self, at: Time) -> String {
        if at <= self.now {
            format!("{} ago", self.distance(at))
        } else {
            format!("in {}", self.distance(at))
        }
    }

    pub fn full(&self, at: Time) -> String {
        at.format(&self.zone, "%Y-%m-%d %H:%M:%S %Z")
    }

    pub fn both(&self, at: Time) -> String {
        format!("{} ({})", self.full(at), self.relative(at))
    }

    pub fn short(&self, at: Time) -> String {
        at.format(&self.zone, "%b %d %H:%M")
    }

    /// By its weekday while that is unambiguous.
    pub fn recent(&self, at: Time) -> String {
        if self.now.since(at).abs() < 6 * DAY {
            at.format(&self.zone, "%a %H:%M")
        } else {
            self.short(at)
        }
    }

    pub fn series(&self, times: &[Time]) -> String {
        let listed = times
            .iter()
            .map(|at| at.format(&self.zone, "%a %b %d %H:%M"))
            .join(", ");
        format!(
            "{} {}",
            listed,
            times.last().unwrap_or(&self.now).format(&self.zone, "%Z")
        )
    }

    /// The start of today, or of a day before it.
    pub fn midnight(&self, days_back: u16) -> Time {
        let today = self.zone.to_datetime(self.now.timestamp()).date();
        self.start_of(today.saturating_sub(jiff::Span::new().days(days_back)))
    }

    /// When this month began, and when it ends.
    pub fn month(&self) -> (Time, Time) {
        let first = self
            .zone
            .to_datetime(self.now.timestamp())
            .date()
            .first_of_month();
        (
            self.start_of(first),
            self.start_of(first.saturating_add(jiff::Span::new().months(1))),
        )
    }

    fn start_of(&self, day: jiff::civil::Date) -> Time {
        Stamp::from_civil(day.at(0, 0, 0, 0)).map_or(self.now, |start| start.at(&self.zone))
    }

    pub fn time_of_day(&self, at: Time) -> String {
        at.format(&self.zone, "%H:%M:%S")
    }
}

/// A length of time in its largest useful unit.
pub fn span(seconds: i64) -> String {
    match seconds.saturating_abs() {
        seconds @ ..MINUTE => format!("{seconds}s"),
        seconds @ ..HOUR => format!("{}m", seconds / MINUTE),
        seconds if seconds < 2 * DAY => format!("{}h", seconds / HOUR),
        seconds => format!("{}d", seconds / DAY),
    }
}

/// The seconds in `90m`, `12h`, `3d` or `2w`.
pub fn parse_span(text: &str) -> Option<i64> {
    let span: jiff::Span = text.trim().parse().ok()?;
    let seconds = span
        .to_duration(jiff::SpanRelativeTo::days_are_24_hours())
        .ok()?
        .as_secs();
    (seconds > 0).then_some(seconds)
}

/// The zone of the machine that Steward runs on, in which Hermes reads a stamp that has no offset.
pub fn host_zone() -> &'static TimeZone {
    // Snapshots must not depend on the machine. The tests of the binary set `TZ` instead.
    static ZONE: std::sync::LazyLock<TimeZone> = std::sync::LazyLock::new(|| {
        if cfg!(test) {
            TimeZone::UTC
        } else {
            TimeZone::try_system().unwrap_or(TimeZone::UTC)
        }
    });
    &ZONE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        let kolkata = TimeZone::get("Asia/Kolkata").unwrap();
        for text in [
            "2026-06-15T12:00:00Z",
            "2026-06-15 14:00:00+02:00",
            "2026-06-15T17:30",
            "20260615T070000-0500",
        ] {
            assert_eq!(
                Stamp::parse(text).unwrap().at(&kolkata).epoch(),
                1_781_524_800.0,
                "{text}"
            );
        }
    }

    #[test]
    fn file_names_and_session_ids_give_the_same_reading() {
        assert_eq!(
            Stamp::from_digits("2026-06-15_12-00-07.md"),
            Stamp::parse("2026-06-15T12:00:07")
        );
        assert_eq!(
            Stamp::from_digits("20260615_120007"),
            Stamp::parse("2026-06-15T12:00:07")
        );
        assert_eq!(Stamp::from_digits("notes.md"), None);
    }
}
