//! `steward job`.

use clap::Subcommand;

use super::*;
use crate::cli::naming::addressable;
use crate::cli::picks::Picks;
use crate::cli::trial::{self, TrialFlags};
use crate::health::board::{JobHealth, board};
use crate::home::Reader;
use crate::home::link;
use crate::lists::Listed;
use crate::model::{Field, JobRef, ProfileName, Time};
use crate::plan::trial::Basis;
use crate::plan::typed;

/// Pause, resume, trigger, stop, add, edit, try, narrow, clone, move or delete jobs
#[derive(Subcommand)]
pub enum Arguments {
    /// Stop jobs from firing
    Pause {
        #[command(flatten)]
        names: JobNames,
        /// Why, for whoever finds it paused
        #[arg(long)]
        reason: Option<String>,
    },
    /// Let jobs fire again
    Resume {
        #[command(flatten)]
        names: JobNames,
        /// Re-arm a one-shot job, even one that has run: "in 2h" or an ISO time
        #[arg(long, value_name = "TIME")]
        at: Option<String>,
    },
    /// Make jobs due at the next tick
    #[command(alias = "run")]
    Trigger(JobNames),
    /// The same as `steward jobs`
    #[command(hide = true, alias = "show")]
    List(jobs::Arguments),
    /// Stop the run that a job is in; Hermes takes up to about a minute to end it
    Stop(JobNames),
    /// Leave jobs only the toolsets that their recent runs have used
    Narrow(JobNames),
    /// Copy jobs to Trash, then delete them
    Delete(JobNames),
    /// Create a job, in the root profile unless -p names another
    Add {
        #[command(flatten)]
        fields: JobFields,
        /// Create it paused
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Change a job's fields; an empty value clears one
    Edit {
        #[command(flatten)]
        names: JobNames,
        #[command(flatten)]
        fields: JobFields,
    },
    /// Run a draft once, now, under a throwaway home; it costs money and its tools act, but nothing is saved or delivered
    Try {
        /// An id or a name, whose fields the flags replace; with none, the flags are a new job
        job: Option<String>,
        /// Instead, the one job that `steward jobs --where` lists with this filter
        #[arg(
            long = "where",
            value_name = "FILTER",
            allow_hyphen_values = true,
            conflicts_with = "job"
        )]
        filter: Option<String>,
        #[command(flatten)]
        fields: JobFields,
        /// Taken so that a `job add` can be tried as it stands; it changes nothing here
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        flags: TrialFlags,
    },
    /// Create a copy of a job, without its notes and outputs; fields that are given replace the original's
    Clone {
        /// An id or a name
        job: String,
        /// The profile for the copy; else the job's own
        #[arg(long, value_name = "PROFILE")]
        to: Option<String>,
        #[command(flatten)]
        fields: JobFields,
        /// Create it paused, even if the original is not
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Move jobs to another profile, with their ids, state, notes and outputs
    Move {
        #[command(flatten)]
        names: JobNames,
        /// The profile to move them to
        #[arg(long, value_name = "PROFILE")]
        to: String,
    },
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let reader = &context.reader;
    let now = Time::now();
    let mut picks = Picks::default();
    let mut each = |names: JobNames, change: &dyn Fn(JobRef) -> Result<Change>| -> Result<_> {
        let mut changes = Vec::new();
        for job in names.find(context, &mut picks)? {
            let change = change(job)?;
            if !changes.contains(&change) {
                changes.push(change);
            }
        }
        Ok((changes, names.consent))
    };
    let (changes, consent) = match arguments {
        Arguments::Pause { names, reason } => each(names, &|job| {
            Ok(Change::Pause {
                job,
                reason: reason.clone(),
            })
        })?,
        Arguments::Resume {
            names,
            at: Some(at),
        } => each(names, &|job| Ok(typed::resume_at(reader, &job, &at, now)?))?,
        Arguments::Resume { names, at: None } => each(names, &|job| Ok(Change::Resume { job }))?,
        Arguments::Trigger(names) => each(names, &|job| Ok(Change::Trigger { job }))?,
        Arguments::List(arguments) => return jobs::run(context, arguments),
        Arguments::Stop(names) => each(names, &|job| {
            let fire = link::open_fire(reader, &job);
            Ok(Change::Stop { job, fire })
        })?,
        Arguments::Narrow(names) => each(names, &|job| Ok(Change::Narrow { job }))?,
        Arguments::Delete(names) => each(names, &|job| Ok(Change::Delete { job }))?,
        Arguments::Add {
            fields,
            paused,
            consent,
        } => {
            let profile = reader.home.scope_or_root();
            let given = fields.given(reader, &profile)?;
            let change = typed::add(reader, &profile, &given, paused, None, now)?;
            (vec![change], consent)
        }
        Arguments::Edit { names, fields } => each(names, &|job| {
            let given = fields.clone().given(reader, &job.profile)?;
            if given.is_empty() {
                return Err(Error::usage("there is nothing to change")
                    .hint("Give at least one field, such as --schedule or --prompt."));
            }
            Ok(typed::edit(reader, &job, None, &given, now)?)
        })?,
        Arguments::Try {
            job,
            filter,
            fields,
            flags,
            paused: _,
        } => {
            let names = JobNames {
                jobs: Vec::from_iter(job),
                filter,
                consent: ConsentFlags::default(),
            };
            let (profile, basis) = match &names.find(context, &mut Picks::default())?[..] {
                [] => (reader.home.scope_or_root(), Basis::New),
                [job] => (job.profile.clone(), Basis::Job(job.id.clone())),
                several => {
                    let count = several.len();
                    return Err(Error::usage(format!(
                        "{count} jobs fit, and one is tried at a time"
                    ))
                    .hint("Name it, or narrow the filter."));
                }
            };
            let draft = typed::draft(
                reader,
                &profile,
                basis,
                &fields.given(reader, &profile)?,
                now,
            )?;
            return trial::run(context, draft, &flags);
        }
        Arguments::Clone {
            job,
            to,
            fields,
            paused,
            consent,
        } => {
            let original = reader.find_job(&job)?;
            let profile = to.as_deref().map_or(original.profile.clone(), Into::into);
            let mut copy = typed::copy_of(reader, original, &profile);
            copy.extend(fields.given(reader, &profile)?);
            let paused = paused || !original.enabled;
            let change = typed::add(reader, &profile, &copy, paused, Some(original), now)?;
            (vec![change], consent)
        }
        Arguments::Move { names, to } => each(names, &|job| {
            Ok(Change::Move {
                job,
                to: to.as_str().into(),
            })
        })?,
    };
    if consent.plan_hash.is_none()
        && !consent.yes
        && let Some(at) = changes.first().and_then(Change::one_shot)
    {
        context.out.say(&format!(
            "A time such as \"in 2h\" moves on, and the hash with it. With --plan-hash, give \
             --schedule {at}"
        ));
    }
    context.picks = picks;
    context.write(&Request::of(changes), &consent)
}

#[derive(Args)]
pub struct JobNames {
    /// Ids or names
    #[arg(value_name = "JOB", required_unless_present = "filter")]
    jobs: Vec<String>,
    /// Instead, every job that `steward jobs --where` lists with this filter
    #[arg(
        long = "where",
        value_name = "FILTER",
        allow_hyphen_values = true,
        conflicts_with = "jobs"
    )]
    filter: Option<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

impl JobNames {
    fn find(&self, context: &Context<'_>, picks: &mut Picks) -> Result<Vec<JobRef>> {
        let reader = &context.reader;

        let Some(typed) = &self.filter else {
            let find = |name: &String| addressable(reader.find_job(name)?);
            return self.jobs.iter().map(find).collect();
        };
        let scene = Scene::of(reader, context.engine.clock());
        let filter = JobHealth::filter(typed, scene.clock.now)?;
        if filter.is_empty() {
            return Err(Error::usage("the filter is empty")
                .hint("For every job that runs, write --where state:enabled."));
        }
        let all = board(reader, &context.engine.findings(reader), &scene.clock);

        let mut jobs = Vec::new();
        for picked in Choice::of_filter(typed)
            .picker(usize::MAX, &scene)?
            .pick_all(all)?
            .for_write()?
        {
            let job = addressable(picked.job(reader))?;
            picks.add(&job, &picked, &filter, &scene);
            jobs.push(job);
        }
        // The list's order moves with each job's health, and the plan's hash must not.
        jobs.sort();
        if jobs.is_empty() {
            return Err(Error::failed(format!("no job fits \"{typed}\""))
                .hint("Try the filter with `steward jobs --where`."));
        }
        Ok(jobs)
    }
}

#[derive(Clone, Debug, Args)]
pub struct JobFields {
    /// What to call it
    #[arg(long)]
    name: Option<String>,
    /// "every 30m", "0 9 * * 1", "every monday 9am", "in 2h" or an ISO time
    #[arg(long)]
    schedule: Option<String>,
    /// What the agent is asked
    #[arg(long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// local, origin, all, PLATFORM or PLATFORM:CHAT[:THREAD], separated by commas
    #[arg(long)]
    deliver: Option<String>,
    /// Skills to load, separated by commas
    #[arg(long, alias = "skill")]
    skills: Option<String>,
    /// Toolsets to enable, separated by commas; "none" for no tools
    #[arg(long)]
    toolsets: Option<String>,
    /// Pin this model
    #[arg(long)]
    model: Option<String>,
    /// Pin this provider
    #[arg(long)]
    provider: Option<String>,
    /// A file in the profile's scripts/
    #[arg(long)]
    script: Option<String>,
    /// Run only the script (--no-agent=false turns that off)
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    no_agent: Option<String>,
    /// An absolute folder to run in
    #[arg(long)]
    workdir: Option<String>,
    /// How many runs in all
    #[arg(long)]
    repeat: Option<String>,
    /// Jobs whose last output it reads, separated by commas
    #[arg(long, value_name = "JOBS")]
    context_from: Option<String>,
    /// Pin the profile's present model and provider
    #[arg(long)]
    pin: bool,
    /// Where the notice of a failed run goes, if not where it delivers
    #[arg(long, value_name = "DELIVER")]
    failure_deliver: Option<String>,
    /// none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    reasoning_effort: Option<String>,
    /// The Python that runs its script
    #[arg(long, value_name = "PATH")]
    interpreter: Option<String>,
    /// Wake the agent only when this script's output changes
    #[arg(long, value_name = "SCRIPT")]
    monitor_script: Option<String>,
    /// Wake the agent only when this page changes
    #[arg(long, value_name = "URL")]
    monitor_url: Option<String>,
    /// Let the chat carry on from the job's answer (--attach-to-session=false turns that off)
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    attach_to_session: Option<String>,
}

impl JobFields {
    fn given(self, reader: &Reader, profile: &ProfileName) -> Result<typed::Typed> {
        let all = [
            (Field::Name, self.name),
            (Field::Schedule, self.schedule),
            (Field::Prompt, self.prompt),
            (Field::Deliver, self.deliver),
            (Field::Skills, self.skills),
            (Field::EnabledToolsets, self.toolsets),
            (Field::Model, self.model),
            (Field::Provider, self.provider),
            (Field::Script, self.script),
            (Field::NoAgent, self.no_agent),
            (Field::Workdir, self.workdir),
            (Field::Repeat, self.repeat),
            (Field::ContextFrom, self.context_from),
            (Field::FailureDeliver, self.failure_deliver),
            (Field::ReasoningEffort, self.reasoning_effort),
            (Field::Interpreter, self.interpreter),
            (Field::MonitorScript, self.monitor_script),
            (Field::MonitorUrl, self.monitor_url),
            (Field::AttachToSession, self.attach_to_session),
        ];
        let mut given = all
            .into_iter()
            .filter_map(|(field, text)| Some((field, text?)))
            .collect();
        if self.pin {
            typed::pin_current_model(reader, profile, &mut given)?;
        }
        Ok(given)
    }
}
