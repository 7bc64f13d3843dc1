//! Checks of what jobs cost: against their own history, and against the operator's budgets.

use crate::config::Budgets;
use crate::health::finding::{Code, Finding};
use crate::home::link::{self, LinkedFire};
use crate::home::{Reader, Store};
use crate::model::ids::{JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::session::{Usage, dollars};
use crate::model::time::Clock;
use crate::query::costs::{self, Grouping};
use crate::query::fires;
use crate::text::suggestion;

const LEAST_HISTORY: usize = 5;
const MOST_HISTORY: usize = 30;
const TIMES_USUAL: f64 = 2.5;
/// A job that is usually silent costs more whenever it speaks, so its dearest earlier run counts too.
const TIMES_DEAREST: f64 = 1.5;

/// A smaller rise is not worth a warning, however large the ratio.
const LEAST_EXCESS_USD: f64 = 0.02;

pub fn spikes(reader: &Reader, store: &Store) -> Vec<Finding> {
    let with_history = |job: &Job| {
        let own = job.reference()?;
        let mut fires = fires::latest(reader, &own, MOST_HISTORY + 1);
        fires.retain(|fire| {
            fire.session.is_some() || fire.archived.as_ref().is_some_and(|it| it.usage.tokens > 0)
        });
        (fires.len() > LEAST_HISTORY).then_some((own, fires))
    };
    let jobs = store
        .jobs()
        .jobs
        .iter()
        .filter(|job| job.is_active() && !job.no_agent);
    let mut histories: Vec<_> = jobs.filter_map(with_history).collect();
    let cost_of = |fire: &LinkedFire| fire.spent(reader).cost_usd;
    // Sessions are dear to read, and a few old runs are enough to clear most jobs.
    for oldest in [1, 4, MOST_HISTORY] {
        let fires = histories.iter().map(|(_, fires)| fires);
        let needed = fires.flat_map(|fires| fires.iter().rev().take(oldest).chain(&fires[..1]));
        link::read_sessions(reader, needed);
        histories.retain(|(_, fires)| raised_cost(fires, oldest, cost_of).is_some());
    }

    let finding = |(job, fires): &(JobRef, Vec<LinkedFire>)| {
        let (cost, usual) = spike(fires, cost_of)?;
        let message = format!(
            "{} last cost {}, and usually costs {}",
            reader.name_of(job)?,
            dollars(cost),
            dollars(usual)
        );
        let hint = "An edit may be the cause.";
        Some(Finding::new(&job.profile, Code::CostSpike, message, hint).about_job(store, &job.id))
    };
    histories.iter().filter_map(finding).collect()
}

/// The last run's cost, unless one of the `oldest` runs in the older half was near it. A rise that reaches back so
/// far has become the usual. `runs` are newest first.
fn raised_cost<T>(runs: &[T], oldest: usize, cost_of: impl Fn(&T) -> Option<f64>) -> Option<f64> {
    let (last, earlier) = runs.split_first()?;
    let cost = cost_of(last).filter(|cost| *cost >= LEAST_EXCESS_USD)?;
    let older_half = &earlier[earlier.len() / 2..];
    let mut old_costs = older_half.iter().rev().take(oldest).filter_map(cost_of);
    old_costs
        .all(|other| TIMES_DEAREST * other <= cost)
        .then_some(cost)
}

/// The last run's cost and the median of the others', if it is several times that and well above every run before
/// the rise. A cost that has stayed high since it rose is one spike. `runs` are newest first.
fn spike<T>(runs: &[T], cost_of: impl Fn(&T) -> Option<f64>) -> Option<(f64, f64)> {
    let cost = raised_cost(runs, usize::MAX, &cost_of)?;
    let is_near = |other: &f64| TIMES_DEAREST * other > cost;
    let mut costs: Vec<f64> = runs[1..].iter().filter_map(cost_of).collect();
    if costs.len() < LEAST_HISTORY
        || costs
            .iter()
            .copied()
            .skip_while(is_near)
            .any(|other| is_near(&other))
    {
        return None;
    }
    costs.sort_by(f64::total_cmp);
    let usual = costs[costs.len() / 2];
    (cost >= (TIMES_USUAL * usual).max(usual + LEAST_EXCESS_USD)).then_some((cost, usual))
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
    if budgets.jobs.is_empty() && budgets.profiles.is_empty() && faults.is_empty() {
        return Vec::new();
    }
    let jobs = reader.stores.iter().flat_map(|store| &store.jobs().jobs);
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
    for store in reader.in_scope_stores() {
        for job in &store.jobs().jobs {
            if let (Some(own), Some(budget)) = (job.reference(), budgets.of_job(job)) {
                let usage = costs::of_job(reader, &own, clock.month().0, clock.now);
                findings.extend(
                    finding(&job.profile, &job.name, usage, budget)
                        .map(|it| it.about_job(store, &own.id)),
                );
            }
        }
    }
    if !budgets.profiles.is_empty() {
        let by_profile = costs::of_month(reader, clock, Grouping::Profile);
        for cost in &by_profile {
            if let (Some(profile), Some(budget)) = (&cost.profile, budgets.profiles.get(&cost.name))
            {
                findings.extend(finding(profile, "the profile", cost.this_month, budget.0));
            }
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    /// Each letter is a run, newest first: `.` costs a cent, `H` ten, and `?` has no price.
    fn is_spike(runs: &str) -> bool {
        let cost = |run: &u8| {
            [(b'.', 0.01), (b'H', 0.10)]
                .into_iter()
                .find(|(letter, _)| letter == run)
                .map(|(_, cost)| cost)
        };
        super::spike(runs.as_bytes(), cost).is_some()
    }

    #[test]
    fn a_rise_is_a_spike_until_it_is_the_usual_but_not_for_a_job_that_has_been_as_dear() {
        for runs in ["H.....", "HHH........", "H..?...."] {
            assert!(is_spike(runs), "{runs}");
        }
        for runs in [
            "......",
            "H....",
            "H..H........",
            "H..........H",
            "HHHHHHH.....",
            "?.......",
            "H.????...",
        ] {
            assert!(!is_spike(runs), "{runs}");
        }
    }
}
