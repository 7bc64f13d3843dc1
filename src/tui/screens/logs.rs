//! The log lines of a profile, a job or a fire.

use super::*;
use crate::home::link;
use crate::home::stores::logs;
use crate::model::{Level, Link, LogLine, LogZone, StoreKind};
use crate::query::fires;
use crate::query::logs::{LogQuery, Whose, log_lines};
use crate::text::{pad, plural};

const MOST_LINES: usize = 1_000;

pub fn sign(reader: &Reader) -> u64 {
    reader.stores.iter().fold(0, |sign, store| {
        sign ^ Sign::of_all(&store.dir.dir, &logs::FILES)
    })
}

pub fn tone(level: Level) -> Tone {
    match level {
        Level::Debug | Level::Info => Tone::Dim,
        Level::Warning => Tone::Warn,
        Level::Error | Level::Critical => Tone::Bad,
    }
}

fn query(whose: Whose, ask: &Ask) -> Result<LogQuery, String> {
    let level = if ask.problems_only {
        Level::Warning
    } else {
        Level::Debug
    };
    let mut query = LogQuery {
        whose,
        level,
        words: Vec::new(),
        limit: MOST_LINES,
    };
    query.narrow(&ask.filter)?;
    Ok(query)
}

pub fn page(
    context: &Context<'_>,
    ask: &Ask,
    of: &LogsOf,
    Detail { doc, links, .. }: &mut Detail<'_>,
    page: &mut Page,
) {
    let (whose, is_live) = match of {
        LogsOf::Profile(name) => (Whose::Profile(name.clone()), true),
        LogsOf::Job(job) => (Whose::Job(job.clone()), true),
        LogsOf::Fire(job, key) => {
            links.follow(Place::Fire(job.clone(), key.clone()));
            let whole = Place::Logs(LogsOf::Job(job.clone()));
            links.go(KeyAction::Logs, "job's log", whole);
            let Some(fire) = fires::named(context.reader, job, key) else {
                return doc.text(Tone::Dim, "This home no longer keeps that fire.");
            };
            let is_open = fire.run.as_ref().is_some_and(|run| run.status.is_open());
            (Whose::Fire(Box::new(fire)), is_open)
        }
    };

    links.advertise(
        KeyAction::Problems,
        if ask.problems_only {
            "all levels"
        } else {
            "warnings"
        },
    );
    if let LogsOf::Job(job) | LogsOf::Fire(job, _) = of {
        links.go(
            KeyAction::Logs,
            "whole log",
            Place::Logs(LogsOf::Profile(job.profile.clone())),
        );
        ways_to_job(context, job, links);
    }
    let mut lines = match query(whose, ask) {
        Ok(query) => log_lines(context.reader, &query),
        Err(why) => return doc.text(Tone::Warn, &why),
    };
    notices(context, &lines, doc);
    if !ask.unfolded && ask.filter.is_empty() && !matches!(of, LogsOf::Profile(_)) {
        let all = lines.len();
        lines.retain(|line| line.link != Some(Link::Nearby) || line.level >= Level::Warning);
        if lines.len() < all {
            let folded = plural(all - lines.len(), "routine line");
            let text = format!("Folded: {folded} that only the time fits.");
            doc.text(Tone::Accent, &text);
            links.advertise(KeyAction::Fold, "unfold");
        }
    }
    let worst = lines
        .iter()
        .rposition(|line| line.level >= Level::Error && line.message.contains('\n'));
    let worst = worst.or_else(|| lines.iter().position(|line| line.level >= Level::Error));
    let mut day = String::new();
    for (position, line) in lines.iter().enumerate() {
        let own_day = line.time.format(&context.clock.zone, "%a %d %b %Y");
        if own_day != day {
            doc.rule(&own_day);
            day = own_day;
        }
        if !is_live && Some(position) == worst {
            page.start = Some(doc.lines.len());
        }
        write(context, line, doc);
    }
    page.live = is_live;
    links.copyable("error", worst.map(|position| &lines[position].message));
}

fn notices(context: &Context<'_>, lines: &[LogLine], doc: &mut Doc<'_>) {
    for problem in context.reader.problems_in(&[StoreKind::Logs]) {
        doc.text(Tone::Bad, &format!("! cannot read {problem}"));
    }
    if lines.is_empty() {
        return doc.text(
            Tone::Dim,
            "No log lines. Hermes keeps about 20 MB of them, so older ones are gone.",
        );
    }
    if lines.len() >= MOST_LINES {
        doc.text(
            Tone::Dim,
            &format!(
                "These are the last {MOST_LINES} lines; `steward logs --all` prints every one."
            ),
        );
    }
    if let LogZone::Guessed(_) = link::log_zone(context.reader) {
        doc.text(
            Tone::Warn,
            "Nothing in the home shows the server's zone, so these times are a guess.",
        );
    }
}

fn write(context: &Context<'_>, line: &LogLine, doc: &mut Doc<'_>) {
    // Masked as a whole, because a key can span lines.
    let message = context.reader.redactor().show(&line.message);
    let (first, traceback) = message.split_once('\n').unwrap_or((&message, ""));
    let nearby = line.nearby_mark();
    let source = format!("{nearby}{}: ", line.logger);
    let time = pad(&context.clock.time_of_day(line.time), 9);
    let level = pad(line.level.word(), 8);
    doc.hanging(
        &[(Tone::Dim, &time), (tone(line.level), &level)],
        &[(Tone::Dim, &source), (Tone::Plain, first)],
    );
    for later in traceback.lines() {
        // A traceback's last line, which is not indented, names the error.
        let is_frame = later.starts_with(' ');
        let tone = if is_frame { Tone::Dim } else { Tone::Strong };
        doc.marked((Tone::Dim, "  │ "), (tone, later));
    }
}
