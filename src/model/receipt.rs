//! What Hermes's own words say of a message and one chat.
//!
//! Hermes joins all that went wrong with a delivery into one error, also where the text did arrive. Only its marks
//! tell such a clause from a failure, so a clause that has none of them is taken for a failure.

use super::platform::Platform;
use super::{Surface, chat_id};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub to: Addressee,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Addressee {
    Chat(Surface),
    /// Every target on it.
    Platform(String),
    Unnamed,
}

/// Of two that are said of one chat, the later counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Refused,
    /// The send began, and Hermes did not see it end.
    InDoubt,
    Arrived,
    Flawed(Blemish),
}

/// What is wrong with a message that did arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blemish {
    NoAttachment,
    OutsideThread,
    CutShort,
}

impl Blemish {
    /// It is worded to follow "arrived".
    pub fn words(self) -> &'static str {
        match self {
            Self::NoAttachment => "without an attachment",
            Self::OutsideThread => "outside its thread, which is gone",
            Self::CutShort => "only in part",
        }
    }
}

const OUTSIDE_THREAD: &str = "delivered without thread_id";
const OF_ATTACHMENTS: [&str; 5] = [
    "attachment dropped",
    "media send failed",
    "failed to send media",
    "cannot send media",
    "delivery warning:",
];
const OF_DOUBT: [&str; 4] = [
    "outcome is unknown",
    "may still be in flight",
    "could not persist its outcome",
    "timed out waiting for live gateway",
];

impl Receipt {
    pub fn chat(&self) -> Option<&Surface> {
        match &self.to {
            Addressee::Chat(chat) => Some(chat),
            Addressee::Platform(_) | Addressee::Unnamed => None,
        }
    }

    /// One for each clause of a delivery error that has the last word on its chat.
    pub fn in_error(error: &str) -> Vec<Self> {
        let all: Vec<Self> = clauses(error).iter().map(|it| Self::of(it)).collect();
        // Hermes tries a chat in two ways, and the first failure's clause can name none.
        let is_overtaken = |receipt: &Self| {
            let is_later_word = |other: &Self| match (&receipt.to, other.fate) {
                (Addressee::Unnamed, Fate::Refused | Fate::InDoubt) => other.chat().is_some(),
                (Addressee::Chat(_), Fate::InDoubt) => other.to == receipt.to,
                _ => false,
            };
            receipt.fate == Fate::Refused && all.iter().any(is_later_word)
        };
        all.iter().filter(|it| !is_overtaken(it)).cloned().collect()
    }

    /// What the scheduler's log says after `Job '<id>': `, if that is its last word on a chat.
    pub fn in_log(message: &str) -> Option<Self> {
        const LAST_WORDS: [&str; 7] = [
            "delivery error: ",
            "delivery warning: ",
            "delivery to ",
            "standalone send to ",
            "configured thread_id ",
            "platform '",
            "unknown platform ",
        ];
        if let Some(rest) = message.strip_prefix("delivered to ") {
            let mut chat = chat_at(rest)?;
            let thread = rest.split(' ').find_map(|it| it.strip_prefix("thread="));
            chat.thread_id = thread.filter(|it| *it != "-").map(Into::into);
            return Some(Self {
                to: Addressee::Chat(chat),
                fate: Fate::Arrived,
            });
        }
        let is_last_word = LAST_WORDS.iter().any(|it| message.starts_with(it));
        (is_last_word || is_cut_short(message)).then(|| Self::of(message))
    }

    fn of(clause: &str) -> Self {
        let fate = if clause.ends_with(OUTSIDE_THREAD) {
            Fate::Flawed(Blemish::OutsideThread)
        } else if is_of_attachment(clause) || counts_attachments(clause) {
            Fate::Flawed(Blemish::NoAttachment)
        } else if is_cut_short(clause) {
            Fate::Flawed(Blemish::CutShort)
        } else if OF_DOUBT.iter().any(|mark| clause.contains(mark)) {
            Fate::InDoubt
        } else {
            Fate::Refused
        };
        let to = addressee(clause);
        Self { to, fate }
    }
}

fn is_of_attachment(clause: &str) -> bool {
    OF_ATTACHMENTS.iter().any(|mark| clause.starts_with(mark))
}

fn counts_attachments(clause: &str) -> bool {
    let after_count = clause.trim_start_matches(|letter: char| letter.is_ascii_digit());
    after_count.starts_with(" media attachment(s)")
}

fn is_cut_short(clause: &str) -> bool {
    clause.starts_with("live adapter send to ") && clause.contains(" chunks, then failed")
}

/// Clauses are parted by semicolons, and some have one of their own.
fn clauses(error: &str) -> Vec<String> {
    const CONTINUATIONS: [&str; 5] = [
        OUTSIDE_THREAD,
        "see gateway.",
        "outcome is",
        "send outcome is",
        "send was not retried",
    ];
    let lacks_its_end = |clause: &str| is_of_attachment(clause) && !clause.contains("(target ");
    let mut clauses: Vec<String> = Vec::new();
    for piece in error.split("; ").filter(|piece| !piece.trim().is_empty()) {
        let continues = CONTINUATIONS.iter().any(|it| piece.starts_with(it));
        match clauses.last_mut() {
            Some(last) if continues || lacks_its_end(last) => *last += &format!("; {piece}"),
            _ => clauses.push(piece.trim().into()),
        }
    }
    clauses
}

fn addressee(clause: &str) -> Addressee {
    let marked = clause.rsplit_once("(target ");
    if let Some(chat) = marked.and_then(|(_, rest)| chat_at(rest)) {
        return Addressee::Chat(chat);
    }
    if let Some(rest) = clause
        .trim_start_matches("unknown ")
        .strip_prefix("platform '")
    {
        let name = rest.split('\'').next().unwrap_or_default();
        return Addressee::Platform(name.to_lowercase());
    }
    let mut mentioned = clause.split(' ').filter_map(chat_at);
    let chat = mentioned.find(|chat| Platform::named(&chat.platform).is_some());
    chat.map_or(Addressee::Unnamed, Addressee::Chat)
}

/// The `platform:chat[:thread]` that a text starts with.
fn chat_at(text: &str) -> Option<Surface> {
    let word = text.split([' ', ')']).next()?;
    let (platform, chat) = word.trim_end_matches([':', ',', ';']).split_once(':')?;
    Some(chat_id::parse_or_keep(&platform.to_lowercase(), chat))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(error: &str) -> Vec<String> {
        let words = |receipt: &Receipt| match &receipt.to {
            Addressee::Chat(chat) => format!("{chat} {:?}", receipt.fate),
            other => format!("{other:?} {:?}", receipt.fate),
        };
        Receipt::in_error(error).iter().map(words).collect()
    }

    #[test]
    fn each_clause_speaks_of_its_own_chat() {
        for (error, expected) in [
            ("403", &["Unnamed Refused"][..]),
            ("see https://a.example:80", &["Unnamed Refused"]),
            (
                "first try: no; no (target telegram:-1:5); media send failed: a; b (target telegram:2)",
                &["telegram:-1:5 Refused", "telegram:2 Flawed(NoAttachment)"],
            ),
            (
                "topic 7 of telegram:1:7 is gone; delivered without thread_id; something new",
                &["telegram:1:7 Flawed(OutsideThread)", "Unnamed Refused"],
            ),
            (
                "no luck with telegram:1: 502; telegram:1 is slow (it may still be in flight)",
                &["telegram:1 InDoubt"],
            ),
            ("too slow; outcome is unknown", &["Unnamed InDoubt"]),
            (
                "platform 'slack' is off; 1 media attachment(s) dropped; see gateway.strict",
                &[
                    "Platform(\"slack\") Refused",
                    "Unnamed Flawed(NoAttachment)",
                ],
            ),
        ] {
            assert_eq!(read(error), expected, "{error}");
        }
    }

    #[test]
    fn a_log_gives_the_thread_and_passes_over_a_first_try() {
        let arrived = Receipt::in_log("delivered to slack:C1 via it thread=1.5").unwrap();
        assert_eq!(arrived.chat().unwrap().to_string(), "slack:C1:1.5");
        assert_eq!(Receipt::in_log("live adapter delivery to slack:C1"), None);
    }
}
