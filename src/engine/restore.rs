//! Puts the outputs and notes of a captured job back into a profile, and checks them.

use crate::door::{Door, Fault};
use crate::failpoint;
use crate::home::Store;
use crate::home::stores::outputs;
use crate::ledger::Ledger;
use crate::model::ids::JobId;
use crate::model::note::Note;
use crate::plan::change::{CapturedFile, Trashed};
use crate::plan::live::live_notes;
use crate::plan::order::Order;
use std::fs::File;
use std::io::Read;

/// An output travels in pieces of this size, so that memory does not grow with it.
const PIECE_BYTES: u64 = 1 << 20;

/// The job's record is for the caller to append.
pub fn unpack(
    ledger: &Ledger,
    door: &mut dyn Door,
    store: &Store,
    trashed: &Trashed,
    progress: &dyn Fn(String),
) -> Result<(), Fault> {
    let folder = outputs::folder(&store.dir, &trashed.job.id).unwrap_or_default();
    for (done, file) in trashed.outputs.iter().enumerate() {
        progress(format!(
            "restoring, {done} of {} outputs",
            trashed.outputs.len()
        ));
        let target = folder.join(&file.path);
        if target.symlink_metadata().is_err() {
            let content = ledger
                .captured_output(&trashed.capture, file)
                .map_err(Fault::refused)?;
            send_output(door, store, &trashed.job.id, file, content)?;
        }
        if !file.is_in(&folder) {
            return Err(Fault::Failed(format!(
                "{} holds something other than the captured output; move it away",
                target.display()
            )));
        }
    }
    restore_notes(door, store, trashed)?;
    failpoint::reach("mid-restore");
    Ok(())
}

fn send_output(
    door: &mut dyn Door,
    store: &Store,
    id: &JobId,
    file: &CapturedFile,
    mut content: File,
) -> Result<(), Fault> {
    let pieces = file.bytes.div_ceil(PIECE_BYTES).max(1);
    for number in 1..=pieces {
        let mut piece = Vec::new();
        content.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
        let order = Order::Output {
            id: id.clone(),
            path: file.path.clone(),
            mode: file.mode,
            modified: file.modified.epoch(),
            hex: hex::encode(piece),
            is_first: number == 1,
            is_last: number == pieces,
        };
        door.write(store, &order)?;
    }
    Ok(())
}

/// A key that has a value again keeps it, since that one is newer. Trash then keeps the job's entry too.
fn restore_notes(door: &mut dyn Door, store: &Store, trashed: &Trashed) -> Result<(), Fault> {
    let id = &trashed.job.id;
    let missing = || -> Result<Vec<&Note>, Fault> {
        let live = live_notes(store, id)?;
        Ok(trashed
            .notes
            .iter()
            .filter(|note| live.iter().all(|own| own.key != note.key))
            .collect())
    };
    for note in missing()? {
        let order = Order::Note {
            id: id.clone(),
            key: note.key.clone(),
            expected: None,
            value: Some(note.value.clone()),
            restoring: true,
        };
        door.write(store, &order)?;
    }
    if missing()?.is_empty() {
        Ok(())
    } else {
        Err(Fault::Failed("its notes did not read back".into()))
    }
}
