//! What would be different for a job in another profile, whether it is moved or copied there.

use crate::home::stores::skills::Skills;
use crate::home::{Reader, Store, link};
use crate::model::{Field, Fields, Schedule, Surface};
use crate::syntax::loose;

/// The checks of a new job's own fields are left to `guard_fields`.
pub fn differences(
    reader: &Reader,
    source: &Store,
    target: &Store,
    fields: &Fields,
    origin: Option<&Surface>,
) -> Vec<String> {
    let to = &target.dir.name;
    let mut differences = Vec::new();
    if let Some(skills) = target.report(Skills::read(&target.dir, target.settings())) {
        for skill in loose::texts(fields.get(Field::Skills)) {
            if skills.fault(&skill, fields.text(Field::Workdir)).is_some() {
                differences.push(format!("{to} lacks the skill {skill}"));
            }
        }
    }
    let has_channel = |store: &Store, platform: &str| {
        let mut channels = link::profile(store).channels.iter();
        channels.any(|it| it.enabled && it.platform == platform)
    };
    let deliver = fields.text(Field::Deliver).unwrap_or_default();
    for chat in link::resolve(reader, to, deliver, origin).chats {
        let platform = &chat.platform;
        if has_channel(source, platform) && !has_channel(target, platform) {
            differences.push(format!(
                "{to} has no {platform} channel of its own to reach {chat}"
            ));
        }
    }
    if source.zone() != target.zone() && matches!(fields.schedule(), Ok(Schedule::Cron { .. })) {
        differences.push(format!(
            "{to} is in another time zone, which its schedule will follow"
        ));
    }
    if let Some(other) = target.settings().default_model()
        && source.settings().default_model().as_ref() != Some(&other)
        && !fields.has(Field::Model)
        && !fields.has(Field::NoAgent)
    {
        differences.push(format!(
            "it pins no model, and the default in {to} is {other}"
        ));
    }
    differences
}
