//! `profiles`, `agenda`, `fires`, `sessions`, `bindings` and `obligations`. Long lists stream a page at a time.

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::args::Window;
use crate::health::agenda;
use crate::health::facts;
use crate::health::lookup;
use crate::health::scheduler;
use crate::health::verdict::Delivery;
use crate::health::verdict::Verdict;
use crate::health::verdict::judge;
use crate::home::Reader;
use crate::home::StoreKind;
use crate::home::io::dir::other_files;
use crate::home::link;
use crate::model::error::Result;
use crate::model::fire::Fire;
use crate::model::fire::Link;
use crate::model::fire::SessionLink;
use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::ids::ProfileName;
use crate::model::session::Usage;
use crate::model::time::HOUR;
use crate::model::time::Time;
use crate::model::time::span;
use crate::text::one_line;
use crate::text::quantity;
use serde::Serialize;
use serde_json::json;

const PAGE: usize = 1_000;

pub fn or_dash(text: Option<impl ToString>) -> String {
    text.map_or("-".into(), |text| text.to_string())
}

pub fn profiles(context: &mut Context<'_>, with_files: bool) -> Result<Exit> {
    const MOST_FILES: usize = 10_000;
    let (clock, Context { reader, out, .. }) = (context.engine.clock(), &mut *context);
    let files = |store: &crate::home::Store| with_files.then(|| other_files(&store.dir, MOST_FILES));
    if out.json {
        out.list(
            "profiles",
            reader.in_scope_stores().map(|store| {
                let mut value = json!(link::profile(store));
                value["jobs"] = store.problem_with(StoreKind::Jobs).is_none().then(|| store.jobs().jobs.len()).into();
                value["gateway_alive"] = scheduler::gateway_of(reader, store).vitals().gateway_alive(clock.now).into();
                value["scheduler_alive"] = scheduler::state(reader, store, clock.now).is_up().into();
                value["scheduler"] = scheduler::words(reader, store, &clock).into();
                value["emergency_stop"] = json!(store.emergency_stop().0);
                value["last_tick_at"] = json!(store.vitals().last_tick);
                files(store).into_iter().for_each(|files| value["files"] = files.into());
                value
            }),
        )?;
    } else if reader.home.scope.is_some() || with_files {
        for store in reader.in_scope_stores() {
            let listed = files(store).map(|files| ("other files".to_owned(), files.join("\n")));
            out.facts(&facts::of_profile(reader, store, &clock).into_iter().chain(listed).collect::<Vec<_>>())?;
            out.line("")?;
        }
    } else {
        out.table(
            facts::PROFILE_HEADERS,
            reader.in_scope_stores().map(|store| facts::profile_row(reader, store, &clock)),
            "No profiles.",
        )?;
    }
    context.finish(json!({}))
}

pub fn agenda(context: &mut Context<'_>, hours: u32) -> Result<Exit> {
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let slots = agenda::upcoming(reader, clock.now, clock.now.plus(i64::from(hours) * HOUR));
    let zone = |job| agenda::zone_of(reader, job);
    if context.out.json {
        context.out.list("agenda", slots.map(|agenda::Slot { job, at, estimated, collisions }| {
            json!({
                "profile": job.profile, "job_id": job.id, "name": job.name, "at": at, "profile_time": at.iso(&zone(job)),
                "timezone": zone(job).iana_name(), "estimated": estimated, "overdue": at < clock.now, "collisions": collisions,
                "schedule": job.schedule.to_string(), "schedule_in_words": job.schedule.in_words(),
            })
        }))?;
    } else {
        let rows = slots.map(|slot| {
            let when =
                format!("{}{}", if slot.estimated { "~" } else { "" }, slot.at.format(&clock.zone, "%a %H:%M %Z"));
            let wait = if slot.at < clock.now { "due".into() } else { clock.distance(slot.at) };
            let with = or_dash(Some(slot.collisions).filter(|others| *others > 0).map(|others| format!("+{others}")));
            [
                when,
                wait,
                slot.at.format(&zone(slot.job), "%H:%M %Z"),
                slot.job.profile.to_string(),
                slot.job.name.clone(),
                with,
                slot.job.schedule.in_words(),
            ]
        });
        let headers = ["WHEN (~ESTIMATE)", "IN", "THERE", "PROFILE", "JOB", "WITH", "SCHEDULE"];
        context.out.table(headers, rows, &format!("Nothing fires in the next {hours} hours."))?;
    }
    context.finish(json!({}))
}

#[derive(Serialize)]
struct Linked {
    id: String,
    link: Link,
    state: String,
}

#[derive(Serialize)]
pub struct FireJson {
    profile: ProfileName,
    id: Option<String>,
    job_id: JobId,
    job_name: Option<String>,
    status: String,
    rebuilt: bool,
    claimed_at: Time,
    finished_at: Option<Time>,
    error: Option<String>,
    session_id: Option<String>,
    session_chain: Vec<String>,
    session_link: Option<SessionLink>,
    output_file: Option<String>,
    delivery: Delivery,
    delivery_evidence: String,
    unreached: Vec<String>,
    obligations: Vec<Linked>,
    verdict: Verdict,
    sentence: String,
    usage: Usage,
}

impl From<Fire> for FireJson {
    fn from(fire: Fire) -> Self {
        let judged = judge(&fire);
        Self {
            profile: fire.job.profile,
            rebuilt: fire.id.is_none(),
            id: fire.id,
            job_id: fire.job.id,
            job_name: fire.job_name,
            status: fire.status.word().into(),
            claimed_at: fire.claimed_at,
            finished_at: fire.finished_at,
            error: fire.error,
            session_id: fire.chain.last().cloned(),
            session_chain: fire.chain,
            session_link: fire.session_link,
            output_file: fire.output.map(|output| output.path),
            delivery: judged.delivery,
            delivery_evidence: judged.evidence,
            unreached: judged.unreached.iter().map(ToString::to_string).collect(),
            obligations: fire
                .obligations
                .iter()
                .map(|(link, it)| Linked { id: it.id.clone(), link: *link, state: it.state.clone() })
                .collect(),
            verdict: judged.verdict,
            sentence: judged.sentence,
            usage: fire.usage,
        }
    }
}

/// A live job, or the id of one that is gone and has left fires or notes.
pub fn job_or_remains(reader: &Reader, typed: &str) -> Result<JobRef> {
    match reader.find_job(typed) {
        Err(error) if error.kind != crate::model::error::Kind::Usage => {
            let remains = |job: &JobRef| {
                !link::fires_of(&reader, job).is_empty()
                    || reader.store(&job.profile).is_some_and(|store| store.note_counts().by_job.contains_key(typed))
            };
            reader.in_scope_stores().map(|store| JobRef::new(&store.dir.name, &typed.into())).find(remains).ok_or(error)
        }
        found => crate::cli::commands::jobs::addressable(found?),
    }
}

pub fn fires(context: &mut Context<'_>, job: Option<&str>, window: Window) -> Result<Exit> {
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let stubs = job
        .map(|job| job_or_remains(reader, job))
        .transpose()?
        .map_or_else(|| link::fire_list(&reader), |job| link::fires_of(&reader, &job));
    let shown = window.limit().min(stubs.len());
    // The next page is read while this one is printed.
    std::thread::scope(|threads| {
        let (send, pages) = std::sync::mpsc::sync_channel(1);
        let (stubs, now) = (&stubs, clock.now);
        threads.spawn(move || {
            stubs[..shown].chunks(PAGE).try_for_each(|page| send.send(link::fires(&reader, page, now))).is_ok()
        });
        let fires = pages.into_iter().flatten();
        if context.out.json {
            return context.out.list("fires", fires.map(FireJson::from));
        }
        let rows = fires.map(|fire| {
            let (verdict, id) = (judge(&fire).verdict.words().into(), fire.id.clone().unwrap_or("(rebuilt)".into()));
            [
                clock.short(fire.claimed_at),
                fire.job.profile.to_string(),
                fire.label().into(),
                verdict,
                or_dash(fire.duration().map(span)),
                id,
                or_dash(fire.chain.last()),
            ]
        });
        context.out.table(["FIRED", "PROFILE", "JOB", "VERDICT", "TOOK", "ID", "SESSION"], rows, "No fires.")
    })?;
    context.finish_window(shown, stubs.len(), json!({}))
}

pub fn sessions(context: &mut Context<'_>, window: Window) -> Result<Exit> {
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let stubs = link::session_list(&reader);
    let shown = window.limit().min(stubs.len());
    let sessions = stubs[..shown]
        .chunks(PAGE)
        .flat_map(|page| link::read_stubs(&reader, page, |sessions, row| sessions.at_row(row)));
    if context.out.json {
        context.out.list("sessions", sessions)?;
    } else {
        let rows = sessions.map(|it| {
            let (started, ended) = (
                or_dash(it.started_at.map(|at| clock.short(at))),
                it.ended_at.map_or("open".into(), |_| or_dash(it.end_reason)),
            );
            [
                started,
                it.profile.to_string(),
                it.id,
                or_dash(it.source),
                ended,
                it.usage.messages.to_string(),
                quantity(it.usage.tokens),
                or_dash(it.title),
            ]
        });
        context.out.table(
            ["STARTED", "PROFILE", "ID", "SOURCE", "ENDED", "MSGS", "TOKENS", "TITLE"],
            rows,
            "No sessions.",
        )?;
    }
    context.finish_window(shown, stubs.len(), json!({}))
}

pub fn bindings(context: &mut Context<'_>, query: Option<&str>, window: Window) -> Result<Exit> {
    const CHATS_LOOKED_UP: usize = 10;
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let list = link::binding_list(&reader);
    let positions =
        query.map_or_else(|| (0..list.len() as u32).collect(), |query| link::filter_bindings(&reader, &list, query));
    let shown = window.limit().min(positions.len());
    let bindings = |count: usize| {
        positions[..count]
            .chunks(PAGE)
            .flat_map(|page| link::bindings_at(&reader, &list, page))
            .map(|(_, binding)| binding)
    };
    let mut chats: Vec<lookup::Chat> = Vec::new();
    for binding in query
        .into_iter()
        .flat_map(|query| bindings(positions.len().min(PAGE)).chain(lookup::chats_without_sessions(reader, query)))
    {
        if chats.len() < CHATS_LOOKED_UP && chats.iter().all(|chat| Some(&chat.surface) != binding.surface().as_ref()) {
            chats.extend(lookup::chat(reader, &binding, clock.now));
        }
    }
    if context.out.json {
        context.out.list("bindings", bindings(shown))?;
    } else {
        let rows = bindings(shown).map(|it| {
            let (state, chat) = (
                if it.current { "current" } else { "ended" },
                it.surface().map(|chat| chat.to_string()).or(it.job_id.map(|id| format!("job {id}"))),
            );
            [
                state.into(),
                it.profile.to_string(),
                it.trigger.word().into(),
                or_dash(chat),
                or_dash(it.name),
                or_dash(it.session_id),
                or_dash(it.handoff),
            ]
        });
        context.out.table(
            ["STATE", "PROFILE", "TRIGGER", "CHAT", "NAME", "SESSION", "HANDOFF"],
            rows,
            "No bindings.",
        )?;
        for chat in &chats {
            context.out.line("")?;
            context
                .out
                .facts(&[vec![("chat".into(), chat.surface.to_string())], facts::of_chat(chat, &clock)].concat())?;
        }
    }
    context.finish_window(shown, positions.len(), query.map_or(json!({}), |_| json!({"chats": chats})))
}

pub fn obligations(context: &mut Context<'_>, window: Window) -> Result<Exit> {
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let list = link::obligation_list(&reader);
    let shown = window.limit().min(list.len());
    let filled = list[..shown].chunks(PAGE / 4).flat_map(|page| {
        page.iter().zip(link::obligation_texts(&reader, page)).zip(link::obligation_sessions(&reader, page))
    });
    let filled = filled.map(|((it, text), session)| (it, reader.redactor().mask(&text).into_owned(), session));
    if context.out.json {
        context.out.list(
            "obligations",
            filled.map(|(it, text, session)| {
                let mut value = json!(it);
                (value["session_id"], value["content"]) = (session.map(|session| session.id).into(), text.into());
                value
            }),
        )?;
    } else {
        let rows = filled.map(|(it, text, _)| {
            [
                clock.short(it.created_at),
                it.profile.to_string(),
                it.state.clone(),
                it.surface.to_string(),
                it.id.clone(),
                one_line(it.last_error.as_ref().unwrap_or(&text)),
            ]
        });
        context.out.table(["CREATED", "PROFILE", "STATE", "CHAT", "ID", "ERROR OR TEXT"], rows, "No obligations.")?;
    }
    context.finish_window(shown, list.len(), json!({}))
}
