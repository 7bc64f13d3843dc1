//! `steward fires`.

use super::*;
use crate::cli::naming::job_or_remains;
use crate::health::story;
use crate::health::verdict::judge;
use crate::home::link;
use crate::home::link::LinkedFire;
use crate::home::stores::outputs;
use crate::lists;
use crate::lists::fires::JudgedFire;
use crate::lists::fires::fire_json;
use crate::model::Fire;
use crate::model::Time;
use crate::model::error::{Context as _, Kind};
use crate::query::fires;
use crate::text::shell_word;

/// List the runs of jobs, newest first, or tell the story of one
#[derive(Args)]
pub struct Arguments {
    /// A job's id or name, or a fire's id or the start of it; else all jobs
    #[arg(value_name = "JOB|FIRE")]
    job: Option<String>,
    /// Print the fire's answer; for a job, that of its last fire that kept one
    #[arg(long, requires = "job")]
    output: bool,
    #[command(flatten)]
    reveal: Reveal,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<JudgedFire>,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        job,
        output,
        reveal,
        window,
        choice,
    } = arguments;
    context.reveal(reveal);
    let reader = &context.reader;
    let linked = match job
        .as_deref()
        .map(|typed| (typed, job_or_remains(reader, typed)))
    {
        None => fires::all(reader, Time::MIN),
        Some((_, Ok(job))) => fires::of_job(reader, &job, Time::MIN),
        Some((typed, Err(no_job))) => {
            let fire = fires::find(reader, typed).map_err(|no_fire| {
                if no_fire.kind == Kind::Usage {
                    no_fire
                } else {
                    no_job
                }
            })?;
            return if output {
                answer(context, &fire)
            } else {
                tell(context, &fire)
            };
        }
    };
    if output {
        let last = linked.iter().find(|fire| fire.output.is_some());
        return answer(
            context,
            last.ok_or_else(|| Error::failed("no fire of that job has kept an output"))?,
        );
    }
    context.list("fires", &choice, &lists::fires::items(linked), window)
}

fn filled(context: &Context<'_>, linked: &LinkedFire) -> Result<Fire> {
    link::fill(&context.reader, linked, context.engine.clock().now)
        .ok_or_else(|| Error::failed("this home no longer keeps that fire"))
}

fn tell(context: &mut Context<'_>, linked: &LinkedFire) -> Result<Exit> {
    let fire = filled(context, linked)?;
    let judged = judge(&fire);
    let steps = story::steps(&fire);
    let activity = link::activity_of(&context.reader, &fire);
    if context.out.json {
        context
            .out
            .list("fires", [fire_json(&context.reader, &fire, &judged)])?;
        return context.finish(json!({"story": steps, "activity": activity}));
    }
    let clock = context.engine.clock();
    let name = context.reader.name_of(&fire.job).unwrap_or(&fire.job.id);
    let out = &mut context.out;
    out.hanging(
        "",
        &format!(
            "{}/{name} fired {}",
            fire.job.profile,
            clock.both(fire.claimed_at)
        ),
    )?;
    out.hanging(
        "",
        &format!(
            "{}: {}\n",
            judged.verdict.words().to_uppercase(),
            judged.sentence
        ),
    )?;
    for step in steps {
        let at = step.at.map(|at| clock.time_of_day(at)).unwrap_or_default();
        out.hanging(
            &format!("{:<5}{:<10}{at:<10}", step.mark.word(), step.name),
            &step.text,
        )?;
    }
    let key = shell_word(linked.short_key());
    let mut more = vec![("its log".into(), format!("steward logs --fire {key}"))];
    more.extend(
        fire.output
            .as_ref()
            .map(|_| ("its answer".into(), format!("steward fires {key} --output"))),
    );
    more.extend(fire.chain.last().map(|session| {
        (
            "its session".into(),
            format!("steward transcript {}", shell_word(session)),
        )
    }));
    out.line("")?;
    let mut facts = lists::tool_facts::of_activity(&activity.unwrap_or_default());
    facts.extend(more);
    out.facts(&facts)?;
    context.finish(json!({}))
}

fn answer(context: &mut Context<'_>, linked: &LinkedFire) -> Result<Exit> {
    let fire = filled(context, linked)?;
    let output = fire
        .output
        .as_ref()
        .ok_or_else(|| Error::failed("that fire has kept no output"))?;
    let path = context.reader.home.root.join(&output.path);
    let text = outputs::text(&path).cannot("read", &path)?;
    let answer =
        link::whole_answer(&context.reader, &fire, &text).unwrap_or(outputs::answer(&text));
    if context.out.json {
        context
            .out
            .list("fires", [fire_json(&context.reader, &fire, &judge(&fire))])?;
    } else {
        context.out.line(answer)?;
    }
    context.finish(json!({"output": answer}))
}
