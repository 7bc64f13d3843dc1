//! What became of a fire's message when Hermes itself sent it, chat by chat, from that fire's records alone.

use itertools::Itertools;

use super::receipt::{Addressee, Blemish, Fate, Receipt};
use super::{DeliveryOutcome, Fire, Obligation, Progress, SourceTable, Surface};

#[derive(Debug, Default)]
pub struct FirstSend {
    receipts: Vec<Receipt>,
    /// The whole of its error is known, so a target that no receipt speaks of has the message.
    has_whole_error: bool,
    /// The worker recorded an error as it gave up waiting, but the gateway's queue says delivered.
    pub was_confirmed_late: bool,
}

impl FirstSend {
    /// `error` is the job's `last_delivery_error`, where that is about this fire.
    pub fn new<'a>(error: Option<&str>, records: impl Iterator<Item = &'a Obligation>) -> Self {
        let mut sent = Self::default();
        let mut is_confirmed = false;
        for record in records.filter(|record| !record.is_resend()) {
            let is_queued = record.table == SourceTable::Deliveries;
            if is_queued && record.state == "delivered" {
                is_confirmed = true;
            } else if is_queued && let Some(error) = &record.last_error {
                sent.add_error(error);
            } else {
                sent.receipts.extend(receipt_of(record));
            }
        }
        match error {
            Some(_) if is_confirmed => sent.was_confirmed_late = true,
            // The job's error repeats the queue's.
            Some(error) if !sent.has_whole_error => sent.add_error(error),
            _ => {}
        }
        sent
    }

    pub fn of(fire: &Fire) -> Self {
        let mut sent = Self::new(fire.delivery_error.as_deref(), fire.deliveries());
        // The job's next run overwrites its error. Until then, the log and the archive only add who got the message.
        let needs_errors = !sent.has_whole_error
            && !sent.was_confirmed_late
            && fire.delivery_outcome != Some(DeliveryOutcome::Delivered);
        let logged = fire.logged.receipts.iter();
        let wanted = logged.filter(|it| needs_errors || it.fate == Fate::Arrived);
        sent.receipts.extend(wanted.cloned());
        sent
    }

    fn add_error(&mut self, error: &str) {
        self.receipts.extend(Receipt::in_error(error));
        self.has_whole_error = true;
    }

    pub fn has(&self, fate: Fate) -> bool {
        self.receipts.iter().any(|receipt| receipt.fate == fate)
    }

    pub fn has_unnamed(&self, fate: Fate) -> bool {
        self.unnamed().any(|own| own == fate)
    }

    fn unnamed(&self) -> impl Iterator<Item = Fate> {
        let unnamed = self
            .receipts
            .iter()
            .filter(|it| it.to == Addressee::Unnamed);
        unnamed.map(|receipt| receipt.fate)
    }

    /// The worst that is wrong with the copies that arrived.
    pub fn blemish(&self) -> Option<Blemish> {
        match self.receipts.iter().map(|receipt| receipt.fate).max() {
            Some(Fate::Flawed(blemish)) => Some(blemish),
            _ => None,
        }
    }

    /// An error was recorded, and nothing in it says that a chat went without the text.
    pub fn is_no_failure(&self) -> bool {
        let is_explained = self.was_confirmed_late || self.has(Fate::InDoubt);
        !self.has(Fate::Refused) && (is_explained || self.blemish().is_some())
    }

    /// Its error is known, and names every chat that may have gone without.
    pub fn names_every_loss(&self) -> bool {
        self.has_whole_error && !self.has_unnamed(Fate::Refused) && !self.has_unnamed(Fate::InDoubt)
    }

    pub fn chats(&self, fits: impl Fn(Fate) -> bool) -> Vec<Surface> {
        let fitting = self.receipts.iter().filter(|receipt| fits(receipt.fate));
        let chats = fitting.filter_map(Receipt::chat);
        chats.unique_by(ToString::to_string).cloned().collect()
    }

    /// `None` where no receipt speaks of the chat.
    pub fn fate_of(&self, chat: &Surface) -> Option<Fate> {
        let fates = |fits: &dyn Fn(&Receipt) -> bool| -> Vec<Fate> {
            let fitting = self.receipts.iter().filter(|receipt| fits(receipt));
            fitting.map(|receipt| receipt.fate).collect()
        };
        let exact = fates(&|it| it.chat().is_some_and(|other| other.is_same_place(chat)));
        let near = fates(&|it| match (&it.to, it.fate) {
            (Addressee::Chat(other), Fate::Flawed(Blemish::OutsideThread)) => {
                other.is_same_chat(chat) || other.may_be(chat)
            }
            (Addressee::Chat(other), _) => other.may_be(chat),
            (Addressee::Platform(name), _) => *name == chat.platform,
            (Addressee::Unnamed, _) => false,
        });
        let best_near = *near.iter().max()?;
        Some(match (exact.iter().max(), best_near) {
            // Where Hermes leaves threads out, two targets in one chat look alike.
            (Some(Fate::Arrived), _) if exact.contains(&Fate::Refused) => Fate::InDoubt,
            (Some(Fate::Arrived), _) => self.fate_of_arrival().max(best_near),
            (Some(fate), _) => *fate,
            (None, Fate::Arrived) => Fate::InDoubt,
            (None, fate) => fate,
        })
    }

    /// An attachment that is missing is missing for every chat.
    pub fn fate_of_arrival(&self) -> Fate {
        self.unnamed().fold(Fate::Arrived, Fate::max)
    }

    /// Whether the message has since reached every chat that it failed to, through a retry of Hermes's or a resend.
    /// A resend to some other chat stands in for them, because the operator chose it instead.
    pub fn was_made_up_for<'a>(&self, records: impl Iterator<Item = &'a Obligation>) -> bool {
        let again = records.filter(|it| it.is_retry() || it.is_resend());
        let (arrived, missed): (Vec<_>, Vec<_>) =
            again.partition(|it| it.progress() == Progress::Delivered);
        let has_it_now = |chat: &Surface| arrived.iter().any(|it| it.surface.may_be(chat));
        let refused = self.chats(|fate| fate == Fate::Refused);
        let stands_in = |sent: &&Obligation| {
            let failed_beside_it = missed.iter().any(|other| {
                other.is_resend()
                    && other.updated_at.is_none_or(|end| end >= sent.created_at)
                    && !has_it_now(&other.surface)
            });
            sent.is_resend() && self.fate_of(&sent.surface).is_none() && !failed_beside_it
        };
        let mut owed = refused.iter().chain(missed.iter().map(|it| &it.surface));
        !arrived.is_empty() && (arrived.iter().any(stands_in) || owed.all(has_it_now))
    }
}

fn receipt_of(record: &Obligation) -> Option<Receipt> {
    let fate = match record.progress() {
        // Hermes writes a retry only after the first send has failed.
        _ if record.is_retry() => Fate::Refused,
        Progress::Lost => Fate::Refused,
        Progress::Delivered => Fate::Arrived,
        Progress::Unknown if record.state == "unknown" => Fate::InDoubt,
        Progress::Unknown | Progress::Waiting => return None,
    };
    // A row of the queue stands for all of the fire's chats.
    let to = match record.table {
        SourceTable::Obligations => Addressee::Chat(record.surface.clone()),
        SourceTable::Deliveries => Addressee::Unnamed,
    };
    Some(Receipt { to, fate })
}
