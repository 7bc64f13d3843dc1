//! Whether a fire's job kept its output local at the time. Hermes records `suppressed` both for that and for a
//! silent answer.

use super::fires::link_fires;
use crate::home::stores::outputs;
use crate::home::{Reader, Store};
use crate::model::{DeliveryOutcome, Fire, Hollow, JobRef, OutputKind, Status, Time};

/// The fire's own records come first, so that no edit of the job changes the answer.
pub fn was_local(reader: &Reader, store: &Store, fire: &Fire) -> bool {
    if !fire.logged.receipts.is_empty() || fire.delivery_error.is_some() {
        return false;
    }
    let by_the_job = || fire.likely_targets.as_ref().is_some_and(Vec::is_empty);
    match (fire.delivery_outcome, &fire.output) {
        (None | Some(DeliveryOutcome::Unfamiliar), _) => by_the_job(),
        (Some(outcome), _) if outcome != DeliveryOutcome::Suppressed => false,
        (Some(_), _) if fire.status != Status::Completed => false,
        (Some(_), Some(output)) if has_something_to_send(&output.kind, output.hollow) => true,
        (Some(_), Some(output)) if matches!(output.kind, OutputKind::Silent(_)) => false,
        (Some(_), _) if fire.targets.is_some() => by_the_job(),
        (Some(_), _) => by_next_fire(reader, store, fire).unwrap_or_else(by_the_job),
    }
}

fn has_something_to_send(kind: &OutputKind, hollow: Option<Hollow>) -> bool {
    *kind == OutputKind::Answer && hollow != Some(Hollow::EmptyAnswer)
}

/// Hermes prunes outputs long before it prunes runs. The next fire that shows it is nearer in time than today's job.
fn by_next_fire(reader: &Reader, store: &Store, fire: &Fire) -> Option<bool> {
    let work_out = || signs(reader, store, &fire.job).into();
    let signs = store.links.local_signs.get_or_init(&fire.job.id, work_out);
    let next = signs.partition_point(|(at, _)| *at < fire.claimed_at);
    signs.get(next).map(|(_, was_local)| *was_local)
}

/// The fires that show whether the job was local, oldest first, up to the first whose output shows that it was.
fn signs(reader: &Reader, store: &Store, job: &JobRef) -> Vec<(Time, bool)> {
    let mut signs = Vec::new();
    for fire in link_fires(reader, store, &job.id, Vec::new()) {
        let run = fire.run.as_ref();
        let good_run = run.filter(|run| run.status == Status::Completed);
        let text = || {
            let keeper = reader.store(&fire.output_keeper)?;
            outputs::text(&outputs::folder(&keeper.dir, &job.id)?.join(fire.output_name()?)).ok()
        };
        let has_answer =
            |text: String| has_something_to_send(&outputs::kind_of(&text), outputs::hollow(&text));
        match good_run.and_then(|run| run.delivery_outcome) {
            Some(DeliveryOutcome::Suppressed) if text().is_some_and(has_answer) => {
                signs.push((fire.at, true));
                break;
            }
            None | Some(DeliveryOutcome::Suppressed | DeliveryOutcome::Unfamiliar) => {}
            Some(_) => signs.push((fire.at, false)),
        }
    }
    signs
}
