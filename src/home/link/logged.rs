//! Ties the log's lines about sends to the fire that was under way.

use super::log_zone::log_zone;
use crate::home::stores::logged_sends::LoggedSends;
use crate::home::{Reader, Store};
use crate::model::fire::Logged;
use crate::model::resend::parse_queue_id;
use crate::model::{Flavor, LogZone, Surface, Time};

/// What a profile's log says of the sends of a job between two instants.
pub fn during(reader: &Reader, store: &Store, job: &str, from: Time, until: Time) -> Logged {
    let mut logged = Logged::default();
    if store.dir.flavor != Flavor::Hermes {
        return logged;
    }
    let log = (store.links.logged_sends).get_or_init(|| LoggedSends::list(&store.dir));
    let mut keeps_info = true;
    let mut is_shared = false;
    for file in log.files(&store.dir) {
        let Some(starts) = file.starts else { break };
        let zone = log_zone(reader);
        // An hour's error would give a fire the lines of another.
        if matches!(zone, LogZone::Guessed(_)) {
            break;
        }
        let wall = |at: Time| at.plus(zone.offset_at(at).into());
        if starts > wall(until) {
            continue;
        }
        let sends = file.of_job(job);
        let later = &sends[sends.partition_point(|(at, _)| *at < wall(from))..];
        for (at, receipt) in later.iter().take_while(|(at, _)| *at <= wall(until)) {
            if is_of_a_resend(store, receipt.chat(), zone.instant(*at)) {
                is_shared = true;
            } else {
                logged.receipts.push(receipt.clone());
            }
        }
        keeps_info &= file.keeps_info;
        if starts <= wall(from) {
            logged.is_whole = keeps_info && !is_shared && !logged.receipts.is_empty();
            break;
        }
    }
    logged
}

/// The gateway logs a resend under its job's id too, whichever fire it is of.
fn is_of_a_resend(store: &Store, chat: Option<&Surface>, at: Time) -> bool {
    let resends = store.links.resend_times.get_or_init(|| {
        let rows = store.deliveries().0.iter();
        let times = rows.filter_map(|row| {
            let (_, chat) = parse_queue_id(&row.fire_id)?;
            Some((chat, row.created_at?..=row.finished_at.unwrap_or(Time::MAX)))
        });
        times.collect()
    });
    let mut under_way = resends.iter().filter(|(_, span)| span.contains(&at));
    under_way.any(|(to, _)| chat.is_none_or(|chat| chat.is_same_chat(to)))
}
