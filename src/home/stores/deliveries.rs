//! `cron/deliveries.db`: the queue through which a fire in a worker process hands its answer to the gateway.

use super::*;
use crate::home::{DELIVERIES, Database};
use crate::model::Surface;
use crate::model::job::deliver_of;
use crate::syntax::loose;

columns! {
    enum Column in "deliveries" {
        needs {
            FireId = "execution_id", Job = "job_json", Status = "status", CreatedAt = "created_at",
        }
        may_lack {
            FinishedAt = "finished_at" unless "owner_pid", Error = "error" unless "owner_pid",
            ForFailure = "for_failure",
        }
    }
}

columns! {
    enum Tombstone in "delivery_tombstones" {
        needs { FireId = "execution_id", Status = "terminal_status", FinishedAt = "finished_at" }
        may_lack {}
    }
}

#[derive(Default)]
pub struct Deliveries(pub Vec<QueuedDelivery>);

#[derive(Default)]
pub struct QueuedDelivery {
    pub fire_id: String,
    pub status: String,
    /// The job's `deliver` and origin as they were queued. Hermes erases them when the row is finished.
    pub address: Option<Box<(String, Option<Surface>)>>,
    /// It carries the notice of a failed run, not an answer.
    pub for_failure: bool,
    pub created_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub error: Option<String>,
}

impl QueuedDelivery {
    pub fn is_waiting(&self) -> bool {
        matches!(self.status.as_str(), "pending" | "delivering")
    }
}

impl CachedStore for Deliveries {
    const FILES: &'static [&'static str] = &[DELIVERIES, "cron/deliveries.db-wal"];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        dir.db(Database::Deliveries, |db| {
            db.require_table("deliveries", &["delivery_tombstones"])?;
            let mut rows = queued(db)?;
            rows.extend(pruned(db)?);
            Ok(Self(rows))
        })
    }
}

fn queued(db: &Db) -> Result<Vec<QueuedDelivery>> {
    db.all_rows::<Column, _>(|row| {
        let job = row.get(Column::Job).json();
        let for_failure = row.get(Column::ForFailure).count() > 0;
        let address = || {
            let for_notice = if for_failure {
                loose::comma_list(&job["failure_deliver"])
            } else {
                None
            };
            Box::new((
                for_notice.unwrap_or_else(|| deliver_of(&job)),
                Surface::from_record(&job["origin"]),
            ))
        };
        QueuedDelivery {
            fire_id: row.get(Column::FireId).str().into(),
            status: row.get(Column::Status).str().into(),
            address: loose::truthy(&job).then(address),
            for_failure,
            created_at: row.get(Column::CreatedAt).time(),
            finished_at: row.get(Column::FinishedAt).time(),
            error: row.get(Column::Error).text(),
        }
    })
}

/// Beyond a thousand finished rows, Hermes keeps only each one's last status.
fn pruned(db: &Db) -> Result<Vec<QueuedDelivery>> {
    db.all_rows::<Tombstone, _>(|row| QueuedDelivery {
        fire_id: row.get(Tombstone::FireId).str().into(),
        status: row.get(Tombstone::Status).str().into(),
        finished_at: row.get(Tombstone::FinishedAt).time(),
        ..QueuedDelivery::default()
    })
}

/// The text that waits to be sent for a fire. A finished row has none.
pub fn content(db: &Db, fire_id: &str) -> Result<Option<String>> {
    let Some(table) = db.table::<Column>()? else {
        return Ok(None);
    };
    db.row(
        &format!("{} WHERE execution_id = ?", table.select(&["content"])),
        [fire_id],
        |row| row.first().str().into(),
    )
}
