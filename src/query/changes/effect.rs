//! What a job's fires used before a change and after it.

use crate::home::Reader;
use crate::home::link::LinkedFire;
use crate::model::{ChangeKind, PastChange};
use crate::query::fires;
use crate::text::quantity;

/// This many fires on each side are compared.
const COMPARED: usize = 5;
/// A smaller ratio is within what runs vary by anyway.
const NOTABLE: f64 = 1.5;

/// Says so if the job's fires have used notably more or fewer tokens since an edit.
pub fn effect(reader: &Reader, change: &PastChange) -> Option<String> {
    if change.kind != ChangeKind::Edited {
        return None;
    }
    let job = change.subject.job()?;
    let began = change.since.unwrap_or(change.at);
    let fires = fires::with_earlier(reader, job, began.plus(1), COMPARED);
    let later = &fires[..fires.partition_point(|fire| fire.at >= change.at)];
    let earlier = &fires[fires.partition_point(|fire| fire.at > began)..];
    let before = median_tokens(reader, earlier)?;
    let after = median_tokens(reader, &later[later.len().saturating_sub(COMPARED)..])?;
    let ratio = after as f64 / before as f64;
    (ratio >= NOTABLE || ratio <= 1.0 / NOTABLE).then(|| {
        format!(
            "A fire took {} tokens before and {} after, {ratio:.1} times as many.",
            quantity(before),
            quantity(after)
        )
    })
}

fn median_tokens(reader: &Reader, fires: &[LinkedFire]) -> Option<u64> {
    let mut tokens: Vec<u64> = fires
        .iter()
        .map(|fire| fire.usage(reader).tokens)
        .filter(|tokens| *tokens > 0)
        .collect();
    tokens.sort_unstable();
    tokens.get(tokens.len() / 2).copied()
}
