//! Homes of benchmark size. Half of all sessions and messages are in the root's database.

use std::path::Path;

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::scribe::{Scribe, SessionRow, Turn, Written, ending_of, hex};
use super::script::{ChatScript, JobScript};
use crate::model::{DAY, MINUTE, Schedule, Time};

const CONFIG: &str = "model:\n  default: house-large\n  provider: custom\n  base_url: http://127.0.0.1:18080/v1\n\
    timezone: UTC\nsecurity:\n  allow_lazy_installs: false\n";
const WORDS: [&str; 24] = [
    "backup", "report", "deploy", "queue", "invoice", "digest", "alert", "review", "disk",
    "release", "ticket", "summary", "the", "and", "for", "with", "from", "after", "is", "was",
    "checked", "failed", "café", "東京",
];
const PLATFORMS: [&str; 3] = ["telegram", "discord", "slack"];
/// Hermes prunes each profile's obligations to this many.
const OBLIGATIONS: usize = 500;

pub struct Totals {
    pub profiles: usize,
    pub jobs: usize,
    pub fires: usize,
    pub sessions: usize,
    pub messages: usize,
}

/// The `index`th of `parts` near-equal numbers that sum to `total`.
fn share(total: usize, parts: usize, index: usize) -> usize {
    total / parts + usize::from(index < total % parts)
}

/// A fixed sequence, so that equal sizes and times give equal homes.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn text<'a>(&mut self, corpus: &'a str, bytes: usize) -> &'a str {
        let start = corpus.floor_char_boundary(self.below(corpus.len() - bytes));
        &corpus[start..corpus.floor_char_boundary(start + bytes)]
    }
}

struct Builder<'a> {
    scribe: Scribe,
    dice: Dice,
    corpus: &'a str,
    now: Time,
    /// Written at the end, in order of time, as a live database would have them.
    sessions: Vec<SessionRow<'a>>,
}

pub fn write(
    root: &Path,
    totals: &Totals,
    now: Time,
    progress: &dyn Fn(usize, usize) -> bool,
) -> Written {
    let mut dice = Dice(1);
    let corpus = (0..20_000)
        .map(|_| WORDS[dice.below(WORDS.len())])
        .join(" ");
    for index in 0..totals.profiles {
        if !progress(index, totals.profiles) {
            return Err("it was cancelled".into());
        }
        let name = if index == 0 {
            "default".into()
        } else {
            format!("team{index:02}")
        };
        let own = |total: usize| match index {
            0 => total / 2,
            _ => share(total / 2, totals.profiles - 1, index - 1),
        };
        let chats: Vec<_> = (0..(own(totals.sessions) / 50).max(5))
            .map(|peer| chat(peer, dice.text(&corpus, 400)))
            .collect();
        let persona = format!("You are the {name} assistant.\n");
        let scribe = Scribe::create(root, &name, TimeZone::UTC, CONFIG, &persona)?;
        let mut builder = Builder {
            scribe,
            dice: Dice(index as u64),
            corpus: &corpus,
            now,
            sessions: Vec::new(),
        };
        let jobs = share(totals.jobs, totals.profiles, index);
        let fires = share(totals.fires, totals.profiles, index);
        let made = (0..jobs)
            .map(|number| builder.job(&name, number, share(fires, jobs, number)))
            .collect::<Written<Vec<_>>>()?;
        builder.chats(&chats, own(totals.sessions))?;
        builder.write_sessions(own(totals.messages))?;
        let made = made.iter().map(|(job, record)| (job, record.clone()));
        builder.scribe.finish(&made.collect_vec(), now, true)?;
    }
    Ok(())
}

fn chat(peer: usize, answer: &str) -> ChatScript {
    let platform = PLATFORMS[peer % 3].into();
    let chat = (100_000 + peer).to_string();
    ChatScript {
        platform,
        kind: "dm".into(),
        chat,
        name: format!("chat {peer}"),
        answer: answer.into(),
        ..ChatScript::default()
    }
}

impl<'a> Builder<'a> {
    /// Adds a session, now and then compressed into a few; returns the last one's id.
    fn chain(&mut self, mut row: SessionRow<'a>, seconds: i64, room: usize) -> String {
        let links = match self.dice.below(100) {
            0..92 => 1,
            92..98 => 2,
            _ => 4,
        };
        let links = links.min(room);
        let end = row.ended;
        for link in 1..=links {
            let next = row.started.plus(seconds / links as i64);
            row.ended = if link < links {
                Some((next, "compression"))
            } else {
                end
            };
            let prompt_bytes = [1_200, 4_300, 4_500, 4_700][self.dice.below(4)];
            row.system_prompt = self.dice.text(self.corpus, prompt_bytes);
            row.tokens = 500 + self.dice.below(90_000) as i64;
            row.priced = true;
            self.sessions.push(row.clone());
            row = SessionRow {
                id: self.session_id(next),
                parent: Some(row.id.clone()),
                started: next,
                ..row
            };
        }
        row.parent.unwrap_or_default()
    }

    fn session_id(&self, at: Time) -> String {
        format!(
            "{}_{:08x}",
            at.format(&TimeZone::UTC, "%Y%m%d_%H%M%S"),
            (self.sessions.len() as u32).wrapping_mul(2_654_435_761)
        )
    }

    fn job(&mut self, profile: &str, number: usize, fires: usize) -> Written<(JobScript, Value)> {
        let minutes = [15, 30, 60, 120, 1_440][self.dice.below(5)];
        let period = minutes as i64 * MINUTE;
        let phase = self.dice.below(minutes);
        let schedule = Schedule::from_canonical(&match minutes {
            60 => format!("{phase} * * * *"),
            1_440 => format!("{} {} * * *", phase % 60, phase / 60),
            _ => format!("every {minutes}m"),
        })?;
        let notes = [("cursor", 16), ("summary", 600)].map(|(key, bytes)| {
            (
                key.to_owned(),
                self.dice.text(self.corpus, bytes).to_owned(),
            )
        });
        let job = JobScript {
            name: format!("{}-{number}", WORDS[self.dice.below(12)]),
            prompt: self.dice.text(self.corpus, 240).trim().into(),
            answer: self.dice.text(self.corpus, 900).into(),
            script: (number % 10 == 7).then(|| "check.sh".into()),
            paused: number % 10 == 8,
            deliver: if number.is_multiple_of(4) {
                "local".into()
            } else {
                format!("{}:{}", PLATFORMS[number % 3], 9_000 + number)
            },
            notes: if number.is_multiple_of(2) {
                notes.into_iter().collect()
            } else {
                Default::default()
            },
            ..JobScript::default()
        };
        let last = self
            .now
            .plus(-(phase as i64) * MINUTE)
            .floor(period)
            .plus(phase as i64 * MINUTE);
        let id = hex((profile, number), 12);
        let mut record = self
            .scribe
            .job(&id, &job, &schedule, last.plus(-period * fires as i64));
        record["next_run_at"] = last.plus(period).iso(&TimeZone::UTC).into();
        for back in (0..fires as i64).rev() {
            let claimed = last.plus(-back * period).min(self.now.plus(-300));
            let seconds = 8 + self.dice.below(232) as i64;
            let error =
                (self.dice.below(100) < 8).then_some("RuntimeError: the provider returned 429");
            let finished = claimed.plus(seconds + 3);
            let status = ending_of(error);
            self.scribe
                .fire(&id, claimed, &status, Some(finished), error)?;
            if job.script.is_none() {
                let id = self.scribe.cron_session_id(&id, claimed);
                let ended = Some((claimed.plus(seconds + 1), "cron_complete"));
                let row = SessionRow {
                    id,
                    source: "cron",
                    started: claimed.plus(1),
                    ended,
                    ..SessionRow::default()
                };
                self.chain(row, seconds, usize::MAX);
            }
            (back < 2)
                .then(|| self.scribe.output(&id, &job, finished.plus(-1), error))
                .transpose()?;
            self.scribe.mark(&mut record, finished, error, None);
        }
        Ok((job, record))
    }

    /// Fills up to `total` sessions, newest first, over the last 90 days.
    fn chats(&mut self, chats: &'a [ChatScript], total: usize) -> Written {
        let gap = (90 * DAY / total.saturating_sub(self.sessions.len()).max(1) as i64).max(1);
        let mut started = self.now.plus(-700);
        let mut bound = vec![false; chats.len()];
        let mut replies = 0;
        while let Some(room) = total
            .checked_sub(self.sessions.len())
            .filter(|room| *room > 0)
        {
            started = started.plus(-gap);
            let chosen = self.dice.below(chats.len());
            let peer = (self.dice.below(10) < 8).then_some(chosen);
            let chat = peer.map(|peer| &chats[peer]);
            let current = peer.is_some_and(|peer| !std::mem::replace(&mut bound[peer], true));
            let reason = match chat {
                Some(_) => "session_reset",
                None => "cli_close",
            };
            let ended = (!current).then_some((started.plus(300), reason));
            let row = SessionRow {
                id: self.session_id(started),
                source: chat.map_or("cli", |chat| &chat.platform),
                chat,
                started,
                ended,
                ..SessionRow::default()
            };
            let last = self.chain(row, 300, room);
            let Some(chat) = chat else { continue };
            current
                .then(|| self.scribe.bind(chat, &last, started))
                .transpose()?;
            if replies < OBLIGATIONS {
                replies += 1;
                let state = ["failed", "failed", "pending", "attempting", "abandoned"]
                    .get(self.dice.below(50))
                    .unwrap_or(&"delivered");
                let mut chat = chat.clone();
                chat.state = (*state).into();
                self.scribe.reply(&chat, started.plus(15))?;
            }
        }
        Ok(())
    }

    fn write_sessions(&mut self, messages: usize) -> Written {
        self.sessions.sort_by_key(|row| row.started);
        for (index, row) in self.sessions.iter().enumerate() {
            self.scribe
                .session(row, share(messages, self.sessions.len(), index))?;
        }
        for (index, row) in self.sessions.iter().enumerate() {
            for turn in 0..share(messages, self.sessions.len(), index) {
                let role = ["user", "assistant", "tool", "assistant"][turn % 4];
                let bytes = if role == "tool" && self.dice.below(125) == 0 {
                    20_000
                } else {
                    60 + self.dice.below(340)
                };
                let said = Turn {
                    command: (turn % 4 == 1).then_some("ls"),
                    ..Turn::said(role, self.dice.text(self.corpus, bytes))
                };
                self.scribe
                    .message(&row.id, row.started.plus(turn as i64 / 10), &said)?;
            }
        }
        Ok(())
    }
}
