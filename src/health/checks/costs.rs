//! Checks of what jobs cost: against their own history, and against the operator's budgets.

use crate::config::Budgets;
use crate::health::costs::{self, Grouping};
use crate::health::finding::{Code, Finding};
use crate::home::link::CostSpike;
use crate::home::stores::sessions::Sessions;
use crate::home::{Reader, Store};
use crate::model::ids::{JobId, ProfileName};
use crate::model::session::{Usage, dollars};
use crate::model::time::Clock;
use crate::text::suggestion;

const LEAST_HISTORY: usize = 5;
const MOST_HISTORY: usize = 30;
const TIMES_USUAL: f64 = 2.5;
/// A job is cleared once this many more of its sampled runs are near its last than are far below it.
const CLEARING_LEAD: i32 = 2;
/// A smaller rise is not worth a warning, however large the ratio.
const LEAST_EXCESS_USD: f64 = 0.02;

/// The jobs whose last run cost several times the median of those before it.
pub fn spikes(reader: &Reader, store: &Store) -> Vec<Finding> {
    let mut findings = Vec::new();
    for CostSpike { job, cost, usual } in spikes_in(reader, store) {
        let name = store.jobs().get(job).map_or("", |job| &job.name);
        let message = format!(
            "{name} last cost {}, and usually costs {}",
            dollars(*cost),
            dollars(*usual)
        );
        let hint = "See in its history whether it was edited, or read its last fire.";
        findings.push(
            Finding::new(&store.dir.name, Code::CostSpike, message, hint).about_job(store, job),
        );
    }
    findings
}

fn spikes_in<'a>(reader: &Reader, store: &'a Store) -> &'a [CostSpike] {
    store.cost_spikes(|| {
        let jobs = store
            .jobs()
            .jobs
            .iter()
            .filter(|job| job.is_active() && !job.no_agent);
        let (mut left, mut spikes): (Vec<&JobId>, _) =
            (jobs.filter_map(|job| job.id.as_ref()).collect(), Vec::new());
        // Up to 0.20 the root's database can hold another profile's sessions.
        for holder in [store, reader.root()] {
            if left.is_empty() {
                break;
            }
            let judged = holder.sessions(|sessions| {
                left.iter()
                    .map(|id| judge_last_run(sessions, id))
                    .collect::<rusqlite::Result<Vec<_>>>()
            });
            for (id, last_run) in std::mem::take(&mut left)
                .into_iter()
                .zip(judged.unwrap_or_default())
            {
                match last_run {
                    LastRun::NotHere if !reader.root().knows_job(id) => left.push(id),
                    LastRun::NotHere | LastRun::Ordinary => {}
                    LastRun::Spike { cost, usual } => spikes.push(CostSpike {
                        job: id.clone(),
                        cost,
                        usual,
                    }),
                }
            }
        }
        spikes
    })
}

enum LastRun {
    /// The database has no session of the job's.
    NotHere,
    Ordinary,
    Spike {
        cost: f64,
        usual: f64,
    },
}

fn judge_last_run(sessions: &Sessions<'_>, job: &str) -> rusqlite::Result<LastRun> {
    let rows = sessions.latest_opened(job, MOST_HISTORY + 1)?;
    let Some((last, earlier)) = rows.split_first() else {
        return Ok(LastRun::NotHere);
    };
    let Some(cost) = sessions
        .cost_of_chain(*last, |_| false)?
        .filter(|cost| *cost >= LEAST_EXCESS_USD && earlier.len() >= LEAST_HISTORY)
    else {
        return Ok(LastRun::Ordinary);
    };
    let is_far_above = |usual: f64| cost >= TIMES_USUAL * usual && cost - usual >= LEAST_EXCESS_USD;
    // Earlier runs are read in an order that spreads them over time, until the job is plainly cleared.
    let mut samples: Vec<_> = earlier.iter().rev().enumerate().collect();
    samples.sort_by_key(|(at, _)| at.reverse_bits());
    let mut costs = Vec::new();
    let mut lead = 0;
    for (_, row) in samples {
        // A run whose first session is near the last run already can only come nearer.
        let Some(sample) = sessions.cost_of_chain(*row, |own| !is_far_above(own))? else {
            continue;
        };
        lead += if is_far_above(sample) { -1 } else { 1 };
        if lead == CLEARING_LEAD {
            return Ok(LastRun::Ordinary);
        }
        costs.push(sample);
    }
    costs.sort_by(f64::total_cmp);
    let usual = costs
        .get(costs.len() / 2)
        .filter(|usual| costs.len() >= LEAST_HISTORY && is_far_above(**usual));
    Ok(usual.map_or(LastRun::Ordinary, |usual| LastRun::Spike {
        cost,
        usual: *usual,
    }))
}

/// A budget that is not checked must not pass for one that is kept.
fn unusable_budgets(reader: &Reader, budgets: &Budgets) -> Vec<Finding> {
    let mut faults: Vec<_> = budgets
        .fault
        .iter()
        .map(|fault| {
            (
                String::new(),
                format!("no budget is checked, because of {fault}"),
            )
        })
        .collect();
    let jobs = reader
        .stores
        .iter()
        .take_while(|_| !budgets.jobs.is_empty())
        .flat_map(|store| &store.jobs().jobs);
    let profiles = reader.stores.iter().map(|store| store.dir.name.to_string());
    let kinds: [(_, _, Vec<String>); 2] = [
        (
            "job",
            &budgets.jobs,
            jobs.flat_map(Budgets::names_of).collect(),
        ),
        ("profile", &budgets.profiles, profiles.collect()),
    ];
    for (kind, named, known) in &kinds {
        for name in named.keys().filter(|name| !known.contains(name)) {
            faults.push((
                name.clone(),
                format!(
                    "the budget for \"{name}\" fits no {kind}{}",
                    suggestion(name, known.iter().map(String::as_str))
                ),
            ));
        }
    }
    let profile = reader.home.scope.clone().unwrap_or_else(ProfileName::root);
    faults
        .into_iter()
        .map(|(name, message)| {
            Finding::new(
                &profile,
                Code::BudgetUnchecked,
                message,
                "Mend Steward's config file.",
            )
            .about(name)
        })
        .collect()
}

pub fn over_budget(reader: &Reader, clock: &Clock, budgets: &Budgets) -> Vec<Finding> {
    let finding = |profile, name: &str, usage: Usage, budget: f64| {
        let message = format!(
            "{name} has cost {} this month, over its budget of {}",
            usage.cost_words(),
            dollars(budget)
        );
        let hint = "Run it less often or on a cheaper model, or raise the budget in Steward's config file.";
        (usage.cost_usd? > budget).then(|| Finding::new(profile, Code::OverBudget, message, hint))
    };
    let mut findings = unusable_budgets(reader, budgets);
    for store in reader
        .in_scope_stores()
        .filter(|_| !budgets.jobs.is_empty())
    {
        for job in &store.jobs().jobs {
            if let (Some(own), Some(budget)) = (job.reference(), budgets.of_job(job)) {
                let usage = costs::of_job(reader, &own, clock.month().0);
                findings.extend(
                    finding(&job.profile, &job.name, usage, budget)
                        .map(|it| it.about_job(store, &own.id)),
                );
            }
        }
    }
    if !budgets.profiles.is_empty() {
        let by_profile = costs::costs(reader, clock, 31, Grouping::Profile, &mut |_| true).rows;
        for cost in &by_profile {
            if let (Some(profile), Some(budget)) = (&cost.profile, budgets.profiles.get(&cost.name))
            {
                findings.extend(finding(profile, "the profile", cost.this_month, budget.0));
            }
        }
    }
    findings
}
