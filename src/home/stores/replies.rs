//! The `delivery_obligations` table of `state.db`: replies that the gateway owes to chats. From 0.22 it also
//! holds a fire's answer that met a passing fault, so that it can be sent again.

use super::sessions::owner;
use super::*;
use crate::model::{Flavor, Obligation, Sender, SourceTable, Surface};
use crate::syntax::loose;

columns! {
    enum Column in "delivery_obligations" {
        needs {
            Id = "obligation_id", State = "state", Platform = "platform", ChatId = "chat_id",
            ThreadId = "thread_id", SessionKey = "session_key", Attempts = "attempts",
            CreatedAt = "created_at", UpdatedAt = "updated_at", LastError = "last_error",
        }
        may_lack { AdapterProfile = "adapter_profile", Source = "source_json" }
    }
}

/// A fire's row has the key `cron:<platform>:<chat>`, where a reply's starts with `agent:`.
pub const FIRE_KEY_PREFIX: &str = "cron:";

pub fn read(db: &Db, dir: &ProfileDir) -> Result<Vec<Obligation>> {
    db.all_rows::<Column, _>(|row| obligation(row, dir))
}

pub fn content(db: &Db, id: &str) -> Result<Option<String>> {
    let Some(table) = db.table::<Column>()? else {
        return Ok(None);
    };
    db.row(
        &format!("{} WHERE obligation_id = ?", table.select(&["content"])),
        [id],
        |row| row.first().str().into(),
    )
}

fn obligation(row: Cells<'_, '_>, dir: &ProfileDir) -> Obligation {
    let source = row.get(Column::Source).json();
    let session_key = row.get(Column::SessionKey).text();
    let author = match source["kind"].as_str() {
        Some("fire") => Sender::Fire,
        Some("webhook") => Sender::Webhook,
        None if dir.flavor == Flavor::Orchestrator => Sender::Unstated,
        None if session_key
            .as_ref()
            .is_some_and(|key| key.starts_with(FIRE_KEY_PREFIX)) =>
        {
            Sender::Fire
        }
        _ => Sender::Turn,
    };
    let by_key = owner(&dir.name, None, session_key.as_deref());
    let updated_at = row.get(Column::UpdatedAt).time();
    let adapter = row.get(Column::AdapterProfile).text();
    let bot = adapter.map(|adapter| owner(&dir.name, Some(&adapter), None));
    Obligation {
        profile: match &bot {
            Some(bot) if by_key.is_root() => bot.clone(),
            _ => by_key,
        },
        bot,
        store: dir.name.clone(),
        table: SourceTable::Obligations,
        id: row.get(Column::Id).str().into(),
        state: row.get(Column::State).str().into(),
        surface: Surface {
            platform: row.get(Column::Platform).str().into(),
            chat_id: row.get(Column::ChatId).str().into(),
            thread_id: row.get(Column::ThreadId).text(),
        },
        session_key,
        author,
        fire_id: loose::text(&source["fire_id"]).map(Into::into),
        resend_of: None,
        archived: false,
        attempts: row.get(Column::Attempts).int().unwrap_or(0),
        created_at: row
            .get(Column::CreatedAt)
            .time()
            .or(updated_at)
            .unwrap_or_default(),
        updated_at,
        last_error: row.get(Column::LastError).text(),
    }
}
