//! `steward logs`.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::*;
use crate::cli::naming::job_or_remains;
use crate::engine::watch::Sink;
use crate::home::{Reader, link};
use crate::model::{Clock, Level, LogLine, LogZone};
use crate::query::fires;
use crate::query::logs::{LogFollower, LogQuery, Whose, log_lines};

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

/// Print the end of Hermes's logs, or the lines of one job or fire
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else every line
    job: Option<String>,
    /// Only this fire's lines, and those written while it ran
    #[arg(long, value_name = "ID")]
    fire: Option<String>,
    /// Only this level and the graver ones
    #[arg(long, ignore_case = true, default_value = "debug")]
    level: Level,
    /// Only the lines that hold this text
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Only what fits: words, and level:LEVEL
    #[arg(long = "where", value_name = "FILTER")]
    filter: Option<String>,
    /// No older than this, such as 90m, 12h, 3d or 2w
    #[arg(long, value_name = "AGE", value_parser = crate::cli::flags::seconds)]
    since: Option<i64>,
    /// Go on printing new lines; with --json, one object a line
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    reveal: Reveal,
}

fn whose(reader: &Reader, arguments: &Arguments) -> Result<Whose> {
    let job = arguments
        .job
        .as_ref()
        .map(|typed| job_or_remains(reader, typed))
        .transpose()?;
    let fire = arguments
        .fire
        .as_ref()
        .map(|typed| fires::find(reader, typed))
        .transpose()?;
    match (job, fire) {
        (Some(job), Some(fire)) if fire.job != job => {
            Err(Error::usage("that fire is another job's")
                .hint("Name the job or the fire, not both."))
        }
        (_, Some(fire)) => Ok(Whose::Fire(Box::new(fire))),
        (Some(job), None) => Ok(Whose::Job(job)),
        (None, None) => Ok(Whose::All),
    }
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    context.reveal(arguments.reveal);
    let limit = arguments.window.limit();
    let mut query = LogQuery {
        whose: whose(&context.reader, &arguments)?,
        level: arguments.level,
        words: arguments
            .grep
            .iter()
            .map(|text| text.to_lowercase())
            .collect(),
        limit: limit.saturating_add(1),
    };
    query
        .narrow(arguments.filter.as_deref().unwrap_or_default())
        .map_err(Error::usage)?;
    // It starts before the past is read, so that no line falls between the two.
    let follower = arguments
        .follow
        .then(|| LogFollower::start(&context.reader, &query));
    let mut lines = log_lines(&context.reader, &query);
    if let Some(age) = arguments.since {
        let oldest = context.engine.clock().now.plus(-age);
        lines.retain(|line| line.time >= oldest);
    }
    let more = lines.len() > limit;
    lines.drain(..usize::from(more));
    let is_guess =
        !lines.is_empty() && matches!(link::log_zone(&context.reader), LogZone::Guessed(_));
    if is_guess {
        context.out.say(
            "steward: nothing in the home shows the server's zone, so these times are a guess",
        );
    }
    if let Some(mut follower) = follower {
        print(context, &lines)?;
        follower.has_given(lines);
        return follow(context, follower, query, &arguments);
    }
    if context.out.json {
        context.out.list("lines", &lines)?;
    } else if lines.is_empty() {
        context.out.line("No log lines.")?;
    } else {
        print(context, &lines)?;
    }
    if more && !context.out.json {
        context
            .out
            .say("There are earlier lines; see them with --all or --limit N");
    }
    context.finish(json!({"more": more, "zone_is_guessed": is_guess}))
}

fn follow(
    context: &mut Context<'_>,
    mut follower: LogFollower,
    mut query: LogQuery,
    arguments: &Arguments,
) -> Result<Exit> {
    let stop = crate::signals::stop_flag();
    context.out.began = true;
    while !stop.load(Ordering::Relaxed) {
        context.out.flush()?;
        context.out.idle(FOLLOW_PAUSE)?;
        if context.reader.poll().any {
            // The fire may have ended, and the home may have new secrets.
            query.whose = whose(&context.reader, arguments).unwrap_or(query.whose);
            context.out.redactor = context.reader.redactor().clone();
        }
        let lines = follower.new_lines(&context.reader, &query);
        print(
            context,
            &lines.map_err(|error| Error::failed("cannot follow the logs").because(error))?,
        )?;
    }
    Ok(Exit::Done)
}

fn print(context: &mut Context<'_>, lines: &[LogLine]) -> Result<()> {
    let clock = context.engine.clock();
    let names_profiles = context.reader.in_scope_stores().count() > 1;
    for line in lines {
        if context.out.json {
            context.out.print(&(context.out.encode(line) + "\n"))?;
        } else {
            context.out.line(&text(line, &clock, names_profiles))?;
        }
    }
    Ok(())
}

fn text(line: &LogLine, clock: &Clock, names_profile: bool) -> String {
    let profile = if names_profile {
        format!("{} ", line.profile)
    } else {
        String::new()
    };
    let nearby = line.nearby_mark();
    // Later lines are indented, so that none can pass for a record of its own.
    let message = line.message.replace('\n', "\n    ");
    format!(
        "{} {:<7} {profile}{nearby}{}: {message}",
        clock.full(line.time),
        line.level.word(),
        line.logger
    )
}
