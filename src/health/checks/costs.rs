//! Checks of what jobs cost: against their own history, and against the operator's budgets.

use super::examined::{Examined, Observation, seen};
use crate::config::Budgets;
use crate::health::finding::{Code, Finding};
use crate::home::Reader;
use crate::home::link::LinkedFire;
use crate::model::ids::ProfileName;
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

/// The last run cost several times the median of those before it, and well more than any before the rise.
pub fn spike(it: &Examined<'_>) -> Observation {
    if it.job.no_agent {
        return None;
    }
    let fires = fires::latest(it.reader, &it.job.reference()?, MOST_HISTORY + 1);
    let mut used = fires
        .iter()
        .map(LinkedFire::spent)
        .filter(|usage| usage.tokens > 0 || usage.cost_usd.is_some());
    let cost = used.next()?.cost_usd?;
    let mut earlier: Vec<f64> = used.filter_map(|usage| usage.cost_usd).collect();
    if earlier.len() < LEAST_HISTORY {
        return None;
    }
    // A cost that has stayed high since it rose is one spike, so the runs just before the last are passed over.
    let is_near = |other: &&f64| TIMES_DEAREST * **other > cost;
    let has_been_as_dear = earlier
        .iter()
        .skip_while(is_near)
        .any(|other| is_near(&other));
    earlier.sort_by(f64::total_cmp);
    let usual = earlier[earlier.len() / 2];
    if has_been_as_dear || cost < (TIMES_USUAL * usual).max(usual + LEAST_EXCESS_USD) {
        return None;
    }
    seen(
        format!(
            "last cost {}, and usually costs {}",
            dollars(cost),
            dollars(usual)
        ),
        "See in its history whether it was edited, or read its last fire.",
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
