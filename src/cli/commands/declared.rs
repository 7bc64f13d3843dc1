//! `plan`, `apply`, `provision`, `adopt`, `resolve` and `init`.

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::args::ConsentFlags;
use crate::cli::args::OptionalSetup;
use crate::cli::args::SetupFormat;
use crate::cli::output::inert_json;
use crate::engine::Request;
use crate::home::Store;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::ids::ProfileName;
use crate::plan::change::Change;
use crate::plan::row::Action;
use crate::plan::row::Step;
use crate::setup::describe;

fn request(context: &Context<'_>, setup: &OptionalSetup, declare: bool) -> Result<Request> {
    let loaded = setup.setup.as_ref().map(|file| context.engine.load_setup(file, &setup.param)).transpose()?;
    Ok(Request { setup: loaded, declare, ..Request::default() })
}

pub fn plan(context: &mut Context<'_>, setup: &OptionalSetup, exit_code: bool) -> Result<Exit> {
    let plan = context.engine.plan(&context.reader, &request(context, setup, true)?)?;
    if !context.out.json {
        context.show_plan(&plan)?;
    }
    context.plan_document(&plan, None, None)?;
    let stands_out = |row: &crate::plan::row::Row| match row.action {
        Action::Conflict | Action::Refused => true,
        Action::Stamp => false,
        _ => exit_code,
    };
    Ok(if plan.rows.iter().any(stands_out) { Exit::NeedsOperator } else { Exit::Done })
}

pub fn apply(context: &mut Context<'_>, setup: &OptionalSetup, consent: &ConsentFlags) -> Result<Exit> {
    context.write(&request(context, setup, true)?, consent)
}

pub fn provision(context: &mut Context<'_>, setup: &OptionalSetup, consent: &ConsentFlags) -> Result<Exit> {
    let mut request = request(context, setup, false)?;
    let profiles = context.reader.in_scope_stores().map(|store| store.dir.name.clone());
    let declared =
        profiles.filter(|profile| request.setup.as_ref().is_none_or(|setup| setup.profiles.contains_key(profile)));
    request.changes = declared.map(|profile| Change::Provision { profile }).collect();
    context.write(&request, consent)
}

/// The profile that a key means: the one in `profile/key`, in scope, or that alone `fits` it.
fn locate<'a>(
    context: &Context<'_>,
    typed: &'a str,
    fits: impl Fn(&Store, &str) -> bool,
) -> Result<(ProfileName, &'a str)> {
    let qualified =
        typed.split_once('/').and_then(|(profile, key)| Some((context.reader.store(profile)?.dir.name.clone(), key)));
    if let Some(found) = qualified.or(context.reader.home.scope.clone().map(|scope| (scope, typed))) {
        return Ok(found);
    }
    let profiles: Vec<_> =
        context.reader.stores.iter().filter(|store| fits(store, typed)).map(|store| &*store.dir.name).collect();
    match profiles[..] {
        [] => Ok((ProfileName::root(), typed)),
        [profile] => Ok((profile.into(), typed)),
        _ => Err(Error::usage(format!("\"{typed}\" fits in several profiles: {}", profiles.join(", ")))
            .hint("Name one with -p PROFILE.")),
    }
}

fn declares(request: &Request, store: &Store, key: &str) -> Option<bool> {
    let package = request.setup.as_ref()?.profiles.get(&store.dir.name);
    Some(package.is_some_and(|package| package.jobs.contains_key(key) || package.units.contains_key(key)))
}

pub fn adopt(
    context: &mut Context<'_>,
    keys: &[String],
    all: bool,
    setup: &OptionalSetup,
    consent: &ConsentFlags,
) -> Result<Exit> {
    let mut request = request(context, setup, false)?;
    if all && request.setup.is_none() {
        return Err(Error::usage("--all needs the setup whose keys are to own the jobs").hint("Add --setup FILE."));
    }
    if all {
        let declared = context.engine.plan(&context.reader, &Request { declare: true, ..request.clone() })?;
        let unowned =
            declared.rows.into_iter().filter(|row| row.action == Action::Unowned && row.step == Step::Blocked);
        request.changes = unowned.map(|row| Change::Adopt { profile: row.profile, key: row.key, id: None }).collect();
    }
    for typed in keys {
        let (key, id) = typed.split_once('=').map_or((&**typed, None), |(key, id)| (key, Some(id)));
        let has_job = |store: &Store, key: &str| match id {
            Some(id) => store.jobs().get(id).is_some() && declares(&request, store, key) != Some(false),
            None => {
                declares(&request, store, key).unwrap_or_else(|| store.jobs().jobs.iter().any(|job| job.name == key))
            }
        };
        let (profile, key) = locate(context, key, has_job)?;
        if !crate::setup::is_key(key) {
            return Err(Error::usage(format!("\"{key}\" cannot be a key: use A-Z, a-z, 0-9, '.', '_', '-' and space"))
                .hint("Adopt it as KEY=ID, and put its name in the job's \"name\"."));
        }
        request.changes.push(Change::Adopt { profile, key: key.into(), id: id.map(Into::into) });
    }
    context.write(&request, consent)
}

pub fn resolve(
    context: &mut Context<'_>,
    keys: &[String],
    setup: &OptionalSetup,
    consent: &ConsentFlags,
) -> Result<Exit> {
    let (mut request, base) = (request(context, setup, false)?, context.engine.ledger.state()?.base);
    for typed in keys {
        let owns = |store: &Store, key: &str| {
            base.job(&store.dir.name, key).is_some()
                || base.unit(&store.dir.name, key).is_some()
                || declares(&request, store, key) == Some(true)
        };
        let (profile, key) = locate(context, typed, owns)?;
        request.changes.push(Change::Resolve { profile, key: key.into() });
    }
    context.write(&request, consent)
}

pub fn init(context: &mut Context<'_>, format: SetupFormat) -> Result<Exit> {
    let (mut setup, left_out) = describe::home(&context.reader);
    if let Some(problem) = context
        .reader
        .problems()
        .iter()
        .find(|problem| problem.path.ends_with(crate::home::JOBS) || problem.path.ends_with(crate::home::CONFIG))
    {
        return Err(Error::needs_operator(format!("the setup would be incomplete: {problem}"))
            .hint("Mend that file, or pick another profile with -p."));
    }
    context.out.redactor.mask_json(&mut setup);
    let text = match format {
        SetupFormat::Yaml if !context.out.json => crate::syntax::yaml_write::document(&setup),
        _ => inert_json(format!("{setup:#}\n")),
    };
    context.out.raw(&text)?;
    left_out.iter().for_each(|sentence| context.out.say(&format!("steward: {sentence}")));
    Ok(Exit::Done)
}
