//! The messages that did not arrive, kept masked after Hermes has dropped them, and those that were dismissed.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::database::{Archive, Attempt, Transaction};
use crate::model::error::Result;
use crate::model::obligation::{Obligation, RecordedObligations, Sender, SourceTable};
use crate::model::{ProfileName, Surface, Time};
use crate::text::Redactor;

/// What can change in a kept message: its state, its attempts, and whether Hermes had given up on it.
pub type Stage = (String, i64, bool);

/// An archive has them only once a release that knows them has written to it.
fn has_tables(db: &Connection) -> Attempt<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'dismissed')";
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

fn obligation(row: &Row<'_>) -> rusqlite::Result<Obligation> {
    let text = |column: &str| row.get::<_, String>(column);
    let optional = |column: &str| row.get::<_, Option<String>>(column);
    Ok(Obligation {
        profile: text("profile")?.into(),
        store: text("store")?.into(),
        bot: optional("bot")?.map(Into::into),
        table: SourceTable::Obligations,
        id: text("id")?,
        // One that Hermes had not given up on may have arrived while nothing was recording.
        state: if row.get("is_given_up")? {
            text("state")?
        } else {
            "unknown".into()
        },
        surface: Surface::new(&text("platform")?, text("chat")?, optional("thread")?),
        session_key: optional("session_key")?,
        author: text("author")?.parse().unwrap_or(Sender::Unstated),
        fire_id: optional("fire")?.map(Into::into),
        resend_of: None,
        attempts: row.get("attempts")?,
        created_at: Time::from_micros(row.get("created")?),
        updated_at: row.get::<_, Option<i64>>("updated")?.map(Time::from_micros),
        last_error: optional("error")?,
        archived: true,
    })
}

impl Archive {
    pub fn obligations(&self) -> Result<RecordedObligations> {
        self.read(|db| {
            if !has_tables(db)? {
                return Ok(RecordedObligations::default());
            }
            let mut kept = db.prepare_cached(
                "SELECT store, id, profile, bot, state, is_given_up, platform, chat, thread, \
                 session_key, author, fire, attempts, created, updated, error \
                 FROM undelivered ORDER BY created",
            )?;
            let kept = kept.query_map([], |row| obligation(row).map(Into::into))?;
            let mut dismissed = db.prepare_cached("SELECT store, id, at FROM dismissed")?;
            let dismissed = dismissed.query_map([], |row| {
                let (store, id, at): (String, String, i64) = row.try_into()?;
                Ok(((store.into(), id), Time::from_micros(at)))
            })?;
            Ok(RecordedObligations {
                kept: kept.collect::<rusqlite::Result<_>>()?,
                dismissed: dismissed.collect::<rusqlite::Result<_>>()?,
            })
        })
    }

    pub fn obligation_text(&self, store: &ProfileName, id: &str) -> Result<Option<String>> {
        self.read(|db| {
            let mut query =
                db.prepare_cached("SELECT content FROM undelivered WHERE store = ? AND id = ?")?;
            Ok(query.query_row([store, id], |row| row.get(0)).optional()?)
        })
    }
}

impl Transaction<'_> {
    pub fn kept_obligations(&self, store: &ProfileName) -> Result<HashMap<String, Stage>> {
        self.attempt(|db| {
            let mut query = db.prepare_cached(
                "SELECT id, state, attempts, is_given_up FROM undelivered WHERE store = ?",
            )?;
            let rows = query.query_map([&**store], |row| {
                let (id, state, attempts, is_given_up) = row.try_into()?;
                Ok((id, (state, attempts, is_given_up)))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn keep_obligation(&self, it: &Obligation, text: &str, redactor: &Redactor) -> Result<()> {
        let masked = |text: Option<&str>| text.map(|text| redactor.mask(text).into_owned());
        let values = params![
            &*it.store,
            it.id,
            &*it.profile,
            it.bot.as_deref(),
            it.state,
            !it.may_still_be_sent(self.now),
            it.surface.platform,
            masked(Some(&it.surface.chat_id)),
            masked(it.surface.thread_id.as_deref()),
            masked(it.session_key.as_deref()),
            it.author.to_string(),
            it.fire_id.as_deref(),
            it.attempts,
            it.created_at.micros(),
            it.updated_at.map(Time::micros),
            masked(it.last_error.as_deref()),
            masked(Some(text)),
        ];
        let sql = "INSERT OR REPLACE INTO undelivered VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, values).map(drop)
    }

    pub fn forget_obligation(&self, it: &Obligation) -> Result<()> {
        let sql = "DELETE FROM undelivered WHERE store = ? AND id = ?";
        self.run(sql, [&*it.store, &*it.id]).map(drop)
    }

    pub fn set_dismissed(&self, it: &Obligation, is_dismissed: bool) -> Result<()> {
        if is_dismissed {
            let sql = "INSERT OR IGNORE INTO dismissed VALUES (?, ?, ?)";
            self.run(sql, (&*it.store, &it.id, self.now.micros()))?;
        } else {
            let sql = "DELETE FROM dismissed WHERE store = ? AND id = ?";
            self.run(sql, (&*it.store, &it.id))?;
        }
        Ok(())
    }

    /// A dismissal outlives the horizon while the home has its message, which would otherwise be owed again.
    pub fn prune_dismissals(
        &self,
        store: &ProfileName,
        horizon: Time,
        in_home: &HashSet<&str>,
    ) -> Result<()> {
        let old: Vec<String> = self.attempt(|db| {
            let mut query =
                db.prepare_cached("SELECT id FROM dismissed WHERE store = ? AND at < ?")?;
            let ids = query.query_map((&**store, horizon.micros()), |row| row.get(0))?;
            Ok(ids.collect::<rusqlite::Result<_>>()?)
        })?;
        for id in old.iter().filter(|id| !in_home.contains(id.as_str())) {
            let sql = "DELETE FROM dismissed WHERE store = ? AND id = ?";
            self.run(sql, (&**store, id))?;
        }
        Ok(())
    }
}
