//! What can be done with the selected row, as the help and the palette list it, and why a key does nothing.

use super::page::Offer;
use super::{KeyAction, Model, Response};

/// The offers of this page that would work, the screen's commonest first.
pub fn available(model: &Model) -> Vec<&Offer> {
    let is_writable = !matches!(model.door, Some(Err(_)));
    let offers = model.view.page.iter().flat_map(|page| &page.offers);
    offers
        .filter(|offer| is_writable || !offer.response.writes())
        .filter(|offer| !matches!(offer.response, Response::Explain(_)))
        .collect()
}

/// What the screen calls it, or else the config file.
pub fn name_of(offer: &Offer) -> &'static str {
    if offer.hint.is_empty() {
        offer.action.name()
    } else {
        offer.hint
    }
}

/// Completes "… does nothing here: ".
pub fn why_idle(action: KeyAction) -> &'static str {
    use KeyAction::*;
    match action {
        Pause | Trigger | Clone | Move => "it acts on a job, so select one in Jobs",
        Edit => "it edits a job, a note or a profile, and this row is none",
        Add => "it adds a job in Jobs, or a note in a notepad",
        Delete => "it deletes a job or a note, and this row is none",
        Mark | MarkAll | MarkRange => "only jobs, notes and rows of the plan can be marked",
        Unstage => "nothing is staged for this row, and History is where a change is undone",
        Resolve => "this row has nothing to resend, restore or resolve",
        Acknowledge => "this row has no error or warning to acknowledge",
        Open => "this row has nothing more to open",
        Job | Notepad | Changes => "this row belongs to no job",
        Fire => "no run belongs to this row",
        Session => "no conversation belongs to this row",
        Output | Compare => "no output is kept for this row",
        Binding => "this row belongs to no chat",
        Obligations => "Hermes keeps no record of a message for this row",
        Logs => "only a job, a fire or a profile has log lines",
        Raw => "this row has no stored record",
        Left | Right => "it steps through the timeline, or through a job's outputs",
        ZoomIn | ZoomOut | NextMiss => {
            "it works on the Timeline, where there is more to see that way"
        }
        NextHit | PreviousHit => "it goes through the matches in a text",
        Problems => "only a list or a log can be narrowed to its problems",
        _ => "this screen has no use for it",
    }
}
