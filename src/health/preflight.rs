//! Whether Hermes would refuse to start a job. `check` and the plans that write a job both ask here.
//!
//! Hermes also refuses a job whose provider has no key. Only Hermes can tell that, so it shows once a run is blocked.

use crate::home::link::platforms::{self, PlatformFault};
use crate::home::link::targets::parts;
use crate::home::stores::skill_needs::Need;
use crate::home::{Reader, Store};
use crate::model::Flavor;
use crate::model::platform::{BOT_CHAT, Platform};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocker {
    Skill(String, Need),
    Platform(String, PlatformFault),
}

/// A job that is only a script is never checked.
pub fn applies(store: &Store, no_agent: bool) -> bool {
    let settings = store.settings();
    !no_agent
        && store.dir.flavor == Flavor::Hermes
        && store.release().has_preflight
        && settings.is_whole
        && settings.get("cron.preflight") != false
}

/// The first platform in a `deliver` that would block its job. One is enough, however many others are sound.
pub fn of_deliver(reader: &Reader, store: &Store, deliver: &str) -> Option<Blocker> {
    parts(deliver).find_map(|part| {
        let part = part.to_lowercase();
        let platform = part.split(':').next()?.trim();
        let is_bot_chat = platform == BOT_CHAT && store.release().has_bot_chat;
        if part == "origin" || part == "all" || is_bot_chat {
            return None;
        }
        let fault = platforms::fault(reader, store, platform)?;
        Some(Blocker::Platform(platform.into(), fault))
    })
}

impl Blocker {
    pub fn reason(&self) -> String {
        match self {
            Self::Skill(skill, Need::Variable(name)) => {
                format!("the skill {skill} needs {name}, which .env does not set")
            }
            Self::Skill(skill, Need::File(path)) => {
                format!("the skill {skill} needs the file {path}, which the profile lacks")
            }
            Self::Platform(name, PlatformFault::Unknown) => {
                format!("\"{name}\" is no platform that a job can deliver to")
            }
            Self::Platform(name, PlatformFault::SwitchedOff) => {
                format!("{name} is switched off in config.yaml")
            }
            Self::Platform(name, PlatformFault::NoCredentials) => {
                format!("the profile has no credentials for {name}")
            }
        }
    }

    /// For a plan's row.
    pub fn warning(&self) -> String {
        format!("Hermes will block it before it runs: {}", self.reason())
    }

    pub fn hint(&self) -> String {
        match self {
            Self::Skill(_, Need::Variable(name)) => {
                format!("Set {name} in the profile's .env, or take the skill off the job.")
            }
            Self::Skill(_, Need::File(_)) => {
                "Finish the skill's setup in this profile, or take it off the job.".into()
            }
            Self::Platform(_, PlatformFault::Unknown) => {
                "Edit the job's deliver or failure_deliver.".into()
            }
            Self::Platform(name, PlatformFault::SwitchedOff) => {
                format!("Set platforms.{name}.enabled to true, or deliver elsewhere.")
            }
            Self::Platform(name, PlatformFault::NoCredentials) => {
                match Platform::named(name).and_then(|it| it.credentials.first()) {
                    Some(names) => format!(
                        "Set {} in the profile's .env, or deliver elsewhere.",
                        names.join(" and ")
                    ),
                    None => "Connect it with `hermes setup`, or deliver elsewhere.".into(),
                }
            }
        }
    }
}
