//! Whether one chat has a fire's message, from that fire's own records. A resend rests on this.

use crate::model::first_send::FirstSend;
use crate::model::platform::BOT_CHAT;
use crate::model::receipt::{Blemish, Fate};
use crate::model::{DeliveryOutcome, Fire, Obligation, Progress, SourceTable, Surface, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Has,
    /// It has the text, although Hermes recorded an error.
    HasDespiteError(Option<Blemish>),
    /// The send to it was not confirmed, or it may have been a target of a delivery that went well.
    MayHave,
    /// Hermes may still deliver it.
    Coming,
    Lacks,
    /// It does not seem to have been a target.
    ProbablyLacks,
    /// A resend to it was cut short, so it may have arrived.
    InDoubt,
    NotRecorded,
}

pub fn reach(fire: &Fire, chat: &Surface, now: Time) -> Reach {
    let again = || {
        let records = fire.deliveries();
        records.filter(|it| (it.is_resend() || it.is_retry()) && it.surface.may_be(chat))
    };
    let arrived = || again().filter(|it| it.progress() == Progress::Delivered);
    // The fire's own row in the queue stands for all of its chats.
    let is_for_chat = |record: &&Obligation| {
        record.surface.may_be(chat)
            || record.table == SourceTable::Deliveries && !record.is_resend()
    };
    let mut records = fire.deliveries().filter(is_for_chat);
    if arrived().any(|record| record.surface.is_same_place(chat)) {
        Reach::Has
    } else if records.any(|record| record.may_still_be_sent(now)) {
        Reach::Coming
    } else if again().last().map(Obligation::progress) == Some(Progress::Unknown) {
        Reach::InDoubt
    } else if arrived().next().is_some() {
        Reach::MayHave
    } else {
        by_first_send(fire, chat)
    }
}

fn by_first_send(fire: &Fire, chat: &Surface) -> Reach {
    let sent = FirstSend::of(fire);
    if fire.unverified_targets.contains(&chat.to_string()) {
        return Reach::MayHave;
    }
    let of_fate = |fate| match fate {
        Fate::Refused => Reach::Lacks,
        Fate::InDoubt => Reach::MayHave,
        Fate::Arrived if sent.was_confirmed_late => Reach::HasDespiteError(None),
        Fate::Arrived => Reach::Has,
        Fate::Flawed(blemish) => Reach::HasDespiteError(Some(blemish)),
    };
    if let Some(fate) = sent.fate_of(chat) {
        return of_fate(fate);
    }
    let is_in_doubt = sent.has_unnamed(Fate::InDoubt);
    let sent_nothing =
        fire.was_local || fire.delivery_outcome == Some(DeliveryOutcome::NotConfigured);
    let is_not_in_log = fire.logged.is_whole && chat.platform != BOT_CHAT && !is_in_doubt;
    if sent_nothing || is_not_in_log {
        return Reach::Lacks;
    }
    let is_confirmed = |record: &Obligation| {
        record.table == SourceTable::Deliveries
            && !record.is_resend()
            && record.state == "delivered"
    };
    let targets_have_it = sent.names_every_loss()
        || fire.deliveries().any(is_confirmed)
        || fire.delivery_outcome == Some(DeliveryOutcome::Delivered) && !sent.has(Fate::Refused);
    let is_among = |chats: &[Surface]| chats.iter().any(|it| it.may_be(chat));
    // A chat that was refused was a target, so a guess that lacks one is wrong.
    let refused = sent.chats(|fate| fate == Fate::Refused);
    let fits = |guess: &&Vec<Surface>| {
        let is_in_guess = |lost: &Surface| guess.iter().any(|it| it.may_be(lost));
        refused.iter().all(is_in_guess)
    };
    match (&fire.targets, fire.likely_targets.as_ref().filter(fits)) {
        (Some(known), _) if !is_among(known) => Reach::Lacks,
        (Some(known), _) if targets_have_it && known.iter().any(|it| it.is_same_place(chat)) => {
            of_fate(sent.fate_of_arrival())
        }
        (Some(known), _) if known.len() == 1 && sent.has_unnamed(Fate::Refused) => Reach::Lacks,
        (None, Some(likely)) if !is_among(likely) => Reach::ProbablyLacks,
        _ if fire.delivery_outcome == Some(DeliveryOutcome::Queued) && !has_queue_row(fire) => {
            Reach::Coming
        }
        (None, None) if !refused.is_empty() => Reach::NotRecorded,
        _ if targets_have_it || is_in_doubt => Reach::MayHave,
        _ => Reach::NotRecorded,
    }
}

fn has_queue_row(fire: &Fire) -> bool {
    let mut records = fire.deliveries();
    records.any(|record| record.table == SourceTable::Deliveries && !record.is_resend())
}
