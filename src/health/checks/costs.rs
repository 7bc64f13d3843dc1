//! Checks of what jobs cost: against their own history, and against the operator's budgets.

use crate::config::Budgets;
use crate::health::checks::examined::{Examined, Seen, seen};
use crate::health::costs::{self, Grouping};
use crate::health::finding::{Code, Finding};
use crate::home::Reader;
use crate::home::link::usage::LatestRuns;
use crate::model::ids::ProfileName;
use crate::model::session::{Usage, dollars};
use crate::model::time::Clock;
use crate::text::suggestion;

const LEAST_HISTORY: usize = 5;
const MOST_HISTORY: usize = 30;
const TIMES_USUAL: f64 = 2.5;
/// A smaller rise is not worth a warning, however large the ratio.
const LEAST_EXCESS_USD: f64 = 0.02;

/// The last run cost several times the median of those before it.
pub fn spike(it: &Examined<'_>) -> Seen {
    let id = it.job.id.as_ref().filter(|_| !it.job.no_agent)?;
    let runs = LatestRuns::of(it.reader, it.store, id, MOST_HISTORY + 1);
    if runs.count() <= LEAST_HISTORY {
        return None;
    }
    let cost = |back: usize| {
        Some(runs.usage(back))
            .filter(|usage| usage.unpriced == 0)
            .and_then(|usage| usage.cost_usd)
    };
    let last = cost(0).filter(|last| *last >= LEAST_EXCESS_USD)?;
    let is_far_above = |usual: f64| last >= TIMES_USUAL * usual && last - usual >= LEAST_EXCESS_USD;
    // Most jobs are cleared by two of their runs, which spares reading the others.
    if [runs.count() / 2, runs.count() - 1]
        .iter()
        .all(|back| cost(*back).is_some_and(|earlier| !is_far_above(earlier)))
    {
        return None;
    }
    let mut earlier: Vec<f64> = (1..runs.count()).filter_map(cost).collect();
    earlier.sort_by(f64::total_cmp);
    let usual = *earlier
        .get(earlier.len() / 2)
        .filter(|usual| earlier.len() >= LEAST_HISTORY && is_far_above(**usual))?;
    seen(
        format!(
            "last cost {}, and usually costs {}",
            dollars(last),
            dollars(usual)
        ),
        "See in its history whether it was edited, and in its last fire what the agent did.",
    )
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
                let (usage, _) = costs::of_job(reader, &own, clock.month().0);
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
