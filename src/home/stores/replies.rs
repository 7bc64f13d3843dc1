//! The `delivery_obligations` table of `state.db`: replies that the gateway owes to chats. From 0.22 it also
//! holds a fire's answer that met a passing fault, so that it can be sent again.

use crate::home::ProfileDir;
use crate::home::io::tables::{Cells, Db, columns};
use crate::home::stores::sessions::owner;
use crate::model::digest::key_of;
use crate::model::job::Surface;
use crate::model::obligation::{Obligation, Sender, SourceTable};
use crate::model::profile::Flavor;
use crate::model::time::Time;
use crate::syntax::loose;
use rusqlite::Result;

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

/// A fire's row counts, because its delivery settles what the fire recorded as a failure.
const IS_OPEN: &str = "state IS NOT 'delivered' OR session_key GLOB 'cron:*'";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    All,
    /// Leaves out the replies that were delivered, which are nearly all of them.
    Open,
}

pub fn read(db: &Db, dir: &ProfileDir, rows: Rows) -> Result<Vec<Obligation>> {
    let Some(table) = db.small_table::<Column>()? else {
        return Ok(Vec::new());
    };
    let condition = match rows {
        Rows::All => "TRUE",
        Rows::Open => IS_OPEN,
    };
    let sql = format!("{} WHERE {condition}", table.select_all());
    db.rows(&sql, [], |row| obligation(row, dir))
}

/// When a reply was written, and digests of its chat and key: enough to rule it out as a fire's.
pub struct Outline {
    pub created_at: Time,
    pub chat: u64,
    pub key: u64,
}

/// Those of the rows that [`Rows::Open`] leaves out, oldest first.
/// `None` where rows can name their fire, as an orchestrator's do, so that an outline rules nothing out.
pub fn outlines(db: &Db) -> Result<Option<Vec<Outline>>> {
    let Some(table) = db.small_table::<Column>()? else {
        return Ok(Some(Vec::new()));
    };
    if table.has("source_json") {
        return Ok(None);
    }
    let select = table.select(&["created_at", "updated_at", "chat_id", "session_key"]);
    let sql = format!("{select} WHERE ({IS_OPEN}) IS NOT TRUE");
    let mut outlines = db.rows(&sql, [], |row| {
        let [created, updated, chat, key] = row.cells();
        Outline {
            created_at: created.time().or(updated.time()).unwrap_or_default(),
            chat: key_of(&*chat.str()),
            key: key_of(&*key.str()),
        }
    })?;
    outlines.sort_unstable_by_key(|outline| outline.created_at);
    Ok(Some(outlines))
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
    Obligation {
        profile: if by_key.is_root() {
            owner(
                &dir.name,
                Some(&row.get(Column::AdapterProfile).str()),
                None,
            )
        } else {
            by_key
        },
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
