//! Whether one chat has a fire's message. A resend rests on this.

use crate::health::verdict::{Delivery, judge, unreached};
use crate::model::fire::Fire;
use crate::model::job::Surface;
use crate::model::obligation::{Obligation, Progress};
use crate::model::time::{DAY, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Has,
    /// Hermes may still deliver it.
    Coming,
    Lacks,
    /// A send to it was cut short, so it may have arrived.
    InDoubt,
    NotRecorded,
}

/// Hermes tries an obligation this often, and for a day.
const RETRIES: i64 = 3;

fn may_still_be_sent(record: &Obligation, now: Time) -> bool {
    let is_retried =
        record.is_retry() && record.attempts < RETRIES && now.since(record.created_at) < DAY;
    record.progress() == Progress::Waiting && !record.is_retry()
        || is_retried && record.state != "abandoned" && record.progress() != Progress::Delivered
}

pub fn reach(fire: &Fire, chat: &Surface, now: Time) -> Reach {
    let is_a_target = fire.targets.iter().flatten().any(|target| target == chat);
    let is_again = |record: &&Obligation| record.is_resend() || record.is_retry();
    let again = || {
        fire.deliveries()
            .filter(is_again)
            .filter(|record| chat.is_in_chat(&record.surface))
    };
    let first = || {
        fire.deliveries()
            .filter(|record| is_a_target && !is_again(record))
    };
    if again().any(|record| record.progress() == Progress::Delivered) {
        return Reach::Has;
    }
    if again()
        .chain(first())
        .any(|record| may_still_be_sent(record, now))
    {
        return Reach::Coming;
    }
    match again().last().map(Obligation::progress) {
        Some(Progress::Unknown) => return Reach::InDoubt,
        Some(_) => return Reach::Lacks,
        None if !is_a_target => return Reach::Lacks,
        None if first().any(|record| record.progress() == Progress::Unknown) => {
            return Reach::NotRecorded;
        }
        None => {}
    }
    // Judged as it stood before any resend, since one to another chat says nothing of this one.
    let mut before = fire.clone();
    before.obligations.retain(|(_, record)| !record.is_resend());
    let lost = unreached(&before);
    match judge(&before).delivery {
        Delivery::Delivered => Reach::Has,
        _ if lost.iter().any(|it| it.is_in_chat(chat))
            && judge(&before).delivery == Delivery::Failed =>
        {
            Reach::Lacks
        }
        Delivery::Failed if !lost.is_empty() => Reach::Has,
        Delivery::Queued => Reach::Coming,
        Delivery::Failed | Delivery::NotRecorded | Delivery::Silent => Reach::NotRecorded,
    }
}
