//! A record in one of Hermes's logs, and the zone that its stamp is in.

use jiff::tz::TimeZone;
use serde::Serialize;

use super::{FireId, HOUR, Link, ProfileName, Time};

/// Least grave first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    clap::ValueEnum,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    #[default]
    Debug,
    Info,
    #[value(alias = "warn")]
    Warning,
    Error,
    Critical,
}

impl Level {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LogRecord {
    /// The server's clock, counted as if it were UTC.
    pub wall: Time,
    pub level: Level,
    pub session: Option<String>,
    pub logger: String,
    /// With its traceback, if it has one.
    pub message: String,
}

/// A record with its place, its instant and its fire.
#[derive(Clone, Debug, Serialize)]
pub struct LogLine {
    pub profile: ProfileName,
    /// From the root home.
    pub file: String,
    pub time: Time,
    pub level: Level,
    pub logger: String,
    pub session_id: Option<String>,
    pub message: String,
    pub fire_id: Option<FireId>,
    pub link: Option<Link>,
}

impl LogLine {
    /// What is put before a line that only its time ties to a fire.
    pub fn nearby_mark(&self) -> &'static str {
        match self.link {
            Some(Link::Nearby) => "(nearby) ",
            _ => "",
        }
    }
}

/// The server's zone, which its logs do not name.
#[derive(Clone, Debug)]
pub enum LogZone {
    Named(TimeZone),
    /// Its offset at some instants, oldest first. The nearest of them stands for any other instant.
    Sampled(Vec<(Time, i32)>),
    /// Nothing in the home shows it.
    Guessed(TimeZone),
}

impl LogZone {
    pub fn offset_at(&self, at: Time) -> i32 {
        match self {
            Self::Named(zone) | Self::Guessed(zone) => at.offset_in(zone),
            Self::Sampled(samples) => {
                let next = samples.partition_point(|(when, _)| *when < at);
                let around = &samples[next.saturating_sub(1)..samples.len().min(next + 1)];
                around
                    .iter()
                    .min_by_key(|(when, _)| when.since(at).abs())
                    .map_or(0, |(_, offset)| *offset)
            }
        }
    }

    pub fn instant(&self, wall: Time) -> Time {
        match self {
            Self::Named(zone) | Self::Guessed(zone) => wall.read_in(zone),
            Self::Sampled(_) => {
                let roughly = wall.plus(-i64::from(self.offset_at(wall)));
                wall.plus(-i64::from(self.offset_at(roughly)))
            }
        }
    }

    /// Near a change of the clocks, the stamps in a log do not always rise.
    pub fn changes_near(&self, at: Time) -> bool {
        self.offset_at(at.plus(-2 * HOUR)) != self.offset_at(at.plus(2 * HOUR))
    }
}
