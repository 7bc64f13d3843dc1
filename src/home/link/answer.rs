//! A fire's whole answer. Before 0.22 an output does not say which `## Response` is its own, and both the prompt and
//! the answer can hold others.

use crate::home::stores::{messages, outputs};
use crate::home::{Database, Reader};
use crate::model::Fire;

/// `None` where the output leaves it open, and the fire's session is no longer there to settle it.
pub fn whole_answer<'a>(reader: &Reader, fire: &Fire, output: &'a str) -> Option<&'a str> {
    let starts = outputs::possible_answers(output);
    if starts.len() < 2 {
        return Some(outputs::answer(output));
    }
    // The output has the text as it was to be sent, which can differ from the session's in all but its headings.
    let said = format!("\n{}\n", last_words(reader, fire)?);
    let own_headings = outputs::after_headings(&said).count();
    starts.into_iter().nth_back(own_headings)
}

fn last_words(reader: &Reader, fire: &Fire) -> Option<String> {
    let store = reader.store(&fire.store)?;
    let session = fire.chain.last()?;
    let read = store.dir.db(Database::State, |db| {
        messages::transcript(db, &store.dir.name, session, false)
    });
    let mut messages = store.report(read)??.messages.into_iter();
    let last = messages.rfind(|it| it.role == "assistant" && !it.text.trim().is_empty())?;
    last.tool_calls.is_empty().then_some(last.text)
}
