//! Which chat platforms are not answered: those that a gateway has trouble with, and all of a gateway that has died.

use itertools::Itertools;

use super::chats::gateway_and_bot;
use super::scheduler::gateway_of;
use crate::home::{Reader, Store, link};
use crate::model::vitals::FaultyPlatform;
use crate::model::{Binding, Flavor, ProfileName, Time, Vitals};

pub struct ChannelOutage {
    pub gateway: ProfileName,
    /// The profile whose bot it is, or else the gateway's.
    pub owner: ProfileName,
    pub platforms: Vec<String>,
    pub kind: OutageKind,
    /// In Hermes's words.
    pub reason: Option<String>,
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutageKind {
    /// The gateway has given up on one platform.
    Fatal,
    /// It goes on trying one platform, and has asked for attention.
    Retrying,
    /// The gateway ended without a clean stop.
    Died,
    /// It stopped by itself, or for a restart that did not follow.
    Exited,
    FailedToStart,
}

impl ChannelOutage {
    pub fn is_of_whole_gateway(&self) -> bool {
        !matches!(self.kind, OutageKind::Fatal | OutageKind::Retrying)
    }

    pub fn silences(&self, reader: &Reader, chat: &Binding) -> bool {
        let (gateway, bot) = gateway_and_bot(reader, chat);
        let bot = if bot.is_root() {
            &gateway.dir.name
        } else {
            &bot
        };
        if self.is_of_whole_gateway() {
            let serving = reader.store(bot).map(|store| gateway_of(reader, store));
            serving.is_some_and(|store| store.dir.name == self.gateway)
        } else {
            *bot == self.owner && self.platforms.contains(&chat.platform)
        }
    }
}

/// Those of the whole home, since a profile in scope may depend on the root's gateway and bots.
pub fn outages(reader: &Reader, now: Time) -> Vec<ChannelOutage> {
    let mut outages = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        if store.dir.flavor != Flavor::Hermes
            || gateway_of(reader, store).dir.name != store.dir.name
        {
            continue;
        }
        let vitals = store.vitals();
        if vitals.gateway_is_down(now) {
            outages.extend(of_gateway(store, now));
        } else {
            let faults = vitals.platform_faults.iter();
            outages.extend(faults.filter_map(|fault| of_platform(reader, store, fault)));
        }
    }
    outages
}

/// The profile whose bot a key of `gateway_state.json` stands for, and its platform.
pub fn owner_and_platform<'a>(gateway: &Store, key: &'a str) -> (ProfileName, &'a str) {
    match key.split_once(':') {
        Some((profile, platform)) => (profile.into(), platform),
        None => (gateway.dir.name.clone(), key),
    }
}

fn of_platform(reader: &Reader, gateway: &Store, fault: &FaultyPlatform) -> Option<ChannelOutage> {
    let (owner, platform) = owner_and_platform(gateway, &fault.key);
    let settings = reader.store(&owner)?.settings();
    if settings.gateway(&format!("platforms.{platform}.enabled")) == false {
        return None;
    }
    Some(ChannelOutage {
        gateway: gateway.dir.name.clone(),
        owner,
        platforms: vec![platform.into()],
        kind: if fault.is_fatal {
            OutageKind::Fatal
        } else {
            OutageKind::Retrying
        },
        reason: fault.reason.clone(),
        since: fault.since,
    })
}

/// A gateway that the operator stopped is no outage.
fn of_gateway(store: &Store, now: Time) -> Option<ChannelOutage> {
    let vitals = store.vitals();
    let last_sign = vitals.last_gateway_beat().max(vitals.gateway_state_written);
    let is_restarting =
        vitals.restart_requested && last_sign.is_some_and(|at| now.since(at) <= Vitals::STALE);
    let (kind, since) = if vitals.gateway_failed_to_start {
        // A service that keeps starting it keeps its state fresh, so only the older beat says when it last worked.
        let beats = [vitals.last_tick, vitals.gateway_heartbeat];
        (OutageKind::FailedToStart, beats.into_iter().flatten().min())
    } else if !vitals.gateway_has_stopped {
        (OutageKind::Died, last_sign)
    } else if vitals.exit_reason.is_some() && !is_restarting {
        (OutageKind::Exited, last_sign)
    } else {
        return None;
    };
    let recorded = vitals
        .platform_states
        .iter()
        .filter(|(_, state)| *state != "disabled");
    let mut platforms: Vec<String> = recorded
        .map(|(key, _)| owner_and_platform(store, key).1.to_owned())
        .unique()
        .collect();
    if platforms.is_empty() && kind == OutageKind::FailedToStart {
        let enabled = link::profile(store).channels.iter().filter(|it| it.enabled);
        platforms.extend(enabled.map(|it| it.platform.clone()));
    }
    (!platforms.is_empty()).then(|| ChannelOutage {
        gateway: store.dir.name.clone(),
        owner: store.dir.name.clone(),
        platforms,
        kind,
        reason: vitals.exit_reason.clone(),
        since,
    })
}
