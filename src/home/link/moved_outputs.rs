//! Tells in which profile each output of a moved job was written.
//!
//! The files move with the job, and their names hold the wall clock of the profile that wrote them. Read in another
//! zone, a name gives a time that is hours off, and that can lie in the future.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::by_time::Linked;
use crate::home::moves::Moves;
use crate::model::{JobRef, MINUTE, Time};

fn has_only_an_output(fire: &Linked) -> bool {
    fire.run.is_none() && fire.session.is_none()
}

/// Drops the fires of `here` that rest only on an output which was written `elsewhere`.
pub fn keep_own(
    fires: &mut Vec<Linked>,
    here: &JobRef,
    elsewhere: &[(&JobRef, Vec<Linked>)],
    moves: &Moves,
    folder: &Path,
) {
    let mut rivals = HashMap::<&str, Vec<&Linked>>::new();
    for (place, fires) in elsewhere {
        for fire in fires {
            if let Some((name, _)) = &fire.output
                && (!has_only_an_output(fire) || moves.place_at(here, fire.at) == *place)
            {
                rivals.entry(name).or_default().push(fire);
            }
        }
    }
    fires.retain(|fire| {
        let name = match &fire.output {
            Some((name, _)) if has_only_an_output(fire) => name,
            _ => return true,
        };
        let beats = |rival: &&Linked| {
            has_only_an_output(rival) && is_likelier(fire.at, rival.at, &folder.join(&**name))
        };
        let rivals = rivals.get(&**name).map_or(&[][..], Vec::as_slice);
        moves.place_at(here, fire.at) == here && rivals.iter().all(beats)
    });
}

/// Of two readings of a file's name, the true one is the later that is not after the file was last written.
fn is_likelier(one: Time, other: Time, file: &Path) -> bool {
    let modified = file
        .metadata()
        .map_or(Time::MIN, |it| Time::from_epoch(it.mtime() as f64));
    if one.max(other) <= modified.plus(MINUTE) {
        one > other
    } else {
        one < other
    }
}
