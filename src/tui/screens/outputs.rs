//! A job's output, and what has changed in it since the one before.

use super::ways::{find_fire, offer_edit, place_of_fire, ways_to_parts};
use super::*;
use crate::home::stores::outputs;
use crate::model::ProfileName;

/// An output among those of its job. Paths are from the root home.
struct Located<'a> {
    job: JobRef,
    name: &'a str,
    previous: Option<String>,
    next: Option<String>,
}

fn locate<'a>(context: &Context<'_>, path: &'a str) -> Option<Located<'a>> {
    let profile = path
        .strip_prefix("profiles/")
        .and_then(|rest| rest.split('/').next())
        .map_or_else(ProfileName::root, Into::into);
    let (folder, name) = path.rsplit_once('/')?;
    let job = JobRef::new(&profile, &folder.rsplit('/').next()?.into());
    let store = context.reader.store(&profile)?;
    let files = store
        .report(outputs::list(&store.dir, &job.id))
        .unwrap_or_default();
    let names = || files.iter().map(|file| &*file.name);
    let previous = names().filter(|other| *other < name).max();
    let next = names().filter(|other| *other > name).min();
    Some(Located {
        job,
        name,
        previous: previous.map(|name| format!("{folder}/{name}")),
        next: next.map(|name| format!("{folder}/{name}")),
    })
}

fn read(context: &Context<'_>, path: &str, doc: &mut Doc<'_>) -> Option<String> {
    outputs::text(&context.reader.home.root.join(path))
        .inspect_err(|error| doc.text(Tone::Bad, &format!("cannot read {path}: {error}")))
        .ok()
}

fn offer_ways(
    context: &Context<'_>,
    it: &Located<'_>,
    place: fn(String) -> Place,
    links: &mut Links,
) {
    for (action, hint, path) in [
        (KeyAction::Left, "previous run", &it.previous),
        (KeyAction::Right, "next run", &it.next),
    ] {
        let response = match path {
            Some(path) => Response::Step(place(path.clone())),
            None => Response::Explain("No output is kept on that side.".into()),
        };
        links.offer(action, hint, response);
    }
    let fire = find_fire(context, &it.job, it.name);
    links.follow(fire.as_ref().map(place_of_fire));
    if let Some(fire) = &fire {
        ways_to_parts(fire, links);
    }
    offer_edit(context, &it.job, links);
    ways_to_job(context, &it.job, links);
}

/// Returns the line at which its answer starts.
pub fn page(
    context: &Context<'_>,
    path: &str,
    Detail { doc, links, .. }: &mut Detail<'_>,
) -> Option<usize> {
    links.copyable("path", Some(context.reader.home.root.join(path).display()));
    links.offer(
        KeyAction::Compare,
        "diff",
        Response::Step(Place::Compare(path.into())),
    );
    links.go(KeyAction::Output, "", Place::Output(path.into()));
    if let Some(it) = locate(context, path) {
        offer_ways(context, &it, Place::Output, links);
    }
    let text = read(context, path, doc)?;
    let answer = outputs::answer(&text);
    links.copyable("answer", Some(answer));
    // Masked as a whole, because a key can span lines.
    let masked = context.reader.redactor().show(&text);
    let lines = |text: &str| text.trim_end().lines().count();
    let before_answer =
        lines(&masked).saturating_sub(lines(&context.reader.redactor().show(answer)));
    let mut start = None;
    for (number, line) in masked.lines().enumerate() {
        if line.starts_with('#') && number < before_answer {
            start = Some(doc.lines.len());
        }
        doc.text(
            if line.starts_with('#') {
                Tone::Accent
            } else {
                Tone::Plain
            },
            line,
        );
    }
    start
}

pub fn comparison(context: &Context<'_>, path: &str, Detail { doc, links, .. }: &mut Detail<'_>) {
    links.offer(
        KeyAction::Output,
        "whole output",
        Response::Step(Place::Output(path.into())),
    );
    links.offer(
        KeyAction::Compare,
        "",
        Response::Step(Place::Output(path.into())),
    );
    let Some(it) = locate(context, path) else {
        return;
    };
    offer_ways(context, &it, Place::Compare, links);
    let Some(previous) = &it.previous else {
        return doc.text(Tone::Dim, "No earlier output is kept to compare it with.");
    };
    let (Some(before), Some(after)) = (read(context, previous, doc), read(context, path, doc))
    else {
        return;
    };
    doc.rule(&format!(
        "{} against {}",
        it.name,
        previous.rsplit('/').next().unwrap_or_default()
    ));
    let before = outputs::answer(&before);
    let after = outputs::answer(&after);
    if before == after {
        doc.text(Tone::Good, "The two answers are the same:");
        doc.text(Tone::Dim, after);
    } else {
        doc.line_diff(before, after);
    }
}
