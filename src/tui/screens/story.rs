//! One fire as a story.

use crate::model::Output;

use crate::text::plural;
use serde_json::json;

use super::ways::{offer_edit, session_of, ways_to_parts};
use super::*;
use crate::health::story::{StepResult, steps};
use crate::health::verdict::judge;
use crate::home::link::{self, LinkedFire};
use crate::home::stores::outputs;
use crate::model::{Fire, Level};
use crate::query::logs::{LogQuery, Whose, log_lines};
use crate::query::{fires, sessions};
use crate::text::pad;

pub(super) fn write_verdict(fire: &Fire, doc: &mut Doc<'_>) {
    let judged = judge(fire);
    let verdict = format!("{}: ", judged.verdict.words().to_uppercase());
    let tone = judged.verdict.tone();
    doc.hanging(&[], &[(tone, &verdict), (Tone::Plain, &judged.sentence)]);
}

pub(super) fn story(context: &Context<'_>, linked: &LinkedFire, fire: &Fire, doc: &mut Doc<'_>) {
    const LOG_LINES: usize = 5;
    write_verdict(fire, doc);
    let activity = link::activity_of(context.reader, fire).unwrap_or_default();
    // The run succeeds all the same, so this stands next to its verdict.
    if let Some(first) = activity.blocked.first() {
        let calls = plural(activity.blocked.len(), "call");
        doc.one_line(
            Tone::Warn,
            &format!("! Hermes blocked {calls}: {}", first.reason),
        );
    }
    doc.blank();
    for step in steps(fire) {
        let tone = match step.mark {
            StepResult::Ok => Tone::Good,
            StepResult::Fail => Tone::Bad,
            StepResult::Open => Tone::Accent,
            StepResult::None => Tone::Dim,
        };
        let at = step
            .at
            .map(|at| context.clock.time_of_day(at))
            .unwrap_or_default();
        doc.prose(
            &[
                (tone, &pad(step.mark.word(), 5)),
                (Tone::Strong, &pad(step.name, 10)),
                (Tone::Dim, &pad(&at, 10)),
            ],
            Tone::Plain,
            &step.text,
        );
    }
    for (label, text) in crate::lists::tool_facts::of_activity(&activity) {
        doc.one_line(Tone::Plain, &format!("     {label:<10}{text}"));
    }
    let query = LogQuery {
        whose: Whose::Fire(Box::new(linked.clone())),
        level: Level::Warning,
        words: Vec::new(),
        limit: LOG_LINES,
    };
    for line in log_lines(context.reader, &query) {
        let nearby = line.nearby_mark();
        let level = line.level.word().to_lowercase();
        let time = context.clock.time_of_day(line.time);
        let lead = format!("     {level:<10}{time:<10}{nearby}");
        doc.one_line(
            logs::tone(line.level),
            &(lead + line.message.lines().next().unwrap_or_default()),
        );
    }
}

pub(super) fn offers(context: &Context<'_>, fire: &Fire, links: &mut Links) {
    super::ways::offer_stop(fire, links);
    ways_to_parts(fire, links);
    offer_edit(context, &fire.job, links);
    ways_to_job(context, &fire.job, links);
    let chat = fire
        .likely_targets
        .iter()
        .flatten()
        .next()
        .map(|chat| chat.chat_id.as_str());
    links.follow(chat.map(|text| Place::Bindings.filtered(text)));
    let path = |output: &Output| context.reader.home.root.join(&output.path);
    let output = fire
        .output
        .as_ref()
        .map(|it| path(it).display().to_string());
    links.copyable("fire id", fire.id.as_ref());
    links.copyable("session id", fire.chain.last());
    links.copyable("job id", Some(&fire.job.id));
    links.copyable("output file", output.as_ref());
    links.copyable(
        "error",
        fire.error.as_ref().or(fire.delivery_error.as_ref()),
    );
    let record = json!({
        "id": fire.id, "job_id": fire.job.id, "source": fire.source, "status": fire.status_word(), "claimed_at": fire.claimed_at,
        "finished_at": fire.finished_at, "error": fire.error, "delivery_outcome": fire.delivery_outcome, "session_chain": fire.chain, "output_file": output,
    });
    context.offer_raw(links, "fire", record);
}

pub fn page(
    context: &Context<'_>,
    job: &JobRef,
    name: &str,
    unfolded: bool,
    Detail { doc, links, .. }: &mut Detail<'_>,
) {
    let linked = fires::named(context.reader, job, name);
    let fire = linked
        .as_ref()
        .and_then(|linked| link::fill(context.reader, linked, context.clock.now));
    let (Some(linked), Some(fire)) = (linked, fire) else {
        ways_to_job(context, job, links);
        return doc.text(Tone::Dim, "This home no longer keeps that fire.");
    };
    doc.rule(&format!(
        "{} fired {}",
        context.job_label(job),
        context.clock.both(fire.claimed_at)
    ));
    story(context, &linked, &fire, doc);
    let session = session_of(&fire);
    let transcript = session.clone().map(|it| Place::Transcript(it, None));
    let output = fire
        .output
        .as_ref()
        .map(|it| Place::Output(it.path.clone()));
    links.open("", transcript.or(output));
    offers(context, &fire, links);
    match (
        session.and_then(|session| sessions::transcript(context.reader, &session, true).ok()),
        &fire.output,
    ) {
        (Some(mut found), _) => {
            doc.rule("what the agent did");
            found
                .messages
                .retain(|message| matches!(message.role.as_str(), "assistant" | "tool"));
            transcript::turns(context, &found.messages, unfolded, doc);
        }
        (None, Some(output)) => {
            doc.rule("what it wrote");
            match outputs::text(&context.reader.home.root.join(&output.path)) {
                Ok(text) => {
                    let whole = link::whole_answer(context.reader, &fire, &text);
                    doc.text(Tone::Plain, whole.unwrap_or(outputs::answer(&text)))
                }
                Err(error) => doc.text(Tone::Bad, &format!("cannot read {}: {error}", output.path)),
            }
        }
        (None, None) => {}
    }
}
