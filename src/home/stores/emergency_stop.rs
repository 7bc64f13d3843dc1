//! `ESTOP`, the file that `hermes pause` writes. Any file of that name counts, even an empty one.

use super::*;
use crate::home::EMERGENCY_STOP;
use crate::home::io::files::MAX_TEXT_BYTES;
use crate::model::vitals::EmergencyStop;
use crate::syntax::{json, loose};

/// The profile's own stop. One in the root holds every profile.
#[derive(Default)]
pub struct Engaged(pub Option<EmergencyStop>);

impl CachedStore for Engaged {
    const FILES: &'static [&'static str] = &[EMERGENCY_STOP];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        if !dir.path(EMERGENCY_STOP).exists() {
            return Source::Absent;
        }
        let bytes = dir
            .bytes(StoreKind::EmergencyStop, EMERGENCY_STOP, MAX_TEXT_BYTES)
            .into_present()
            .unwrap_or_default();
        let record = json::value_or_null(crate::syntax::utf8(&bytes).unwrap_or_default());
        let stop = EmergencyStop {
            engaged_at: Time::from_json(&record["engaged_at"]),
            reason: loose::text(&record["reason"]),
        };
        Source::Present(Self(Some(stop)))
    }
}
