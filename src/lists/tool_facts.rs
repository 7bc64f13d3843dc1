//! A job's tools as labelled lines.

use std::cmp::Reverse;

use itertools::Itertools;

use super::facts::{Facts, labelled};
use crate::model::Job;
use crate::model::activity::Activity;
use crate::query::tools::JobTools;
use crate::text::plural;

pub fn of_job(job: &Job, tools: &JobTools) -> Facts {
    if job.no_agent {
        return Facts::new();
    }
    let faults = tools
        .unknown
        .iter()
        .filter_map(|name| tools.rules.fault_of(name));
    labelled([
        ("may use", Some(may_use(tools))),
        ("ignored", Some(faults.collect_vec().join("\n"))),
        ("has used", has_used(tools)),
        ("approvals", tools.approvals.clone()),
    ])
}

fn may_use(tools: &JobTools) -> String {
    let Some(may_use) = &tools.may_use else {
        return "unknown".into();
    };
    let spelt = |name: String| {
        if tools.mcp_servers.contains(&name) {
            format!("{name} (MCP)")
        } else {
            name
        }
    };
    let known = tools.rules.in_order(&(may_use - &tools.unknown));
    if known.is_empty() {
        return "no tools".into();
    }
    let list = known.into_iter().map(spelt).join(", ");
    if tools.rules.has_plugins {
        return format!("{list}; its profile's plugins may add more");
    }
    list
}

fn has_used(tools: &JobTools) -> Option<String> {
    if tools.runs == 0 {
        return None;
    }
    let most_first = tools
        .calls
        .iter()
        .sorted_by_key(|(_, count)| Reverse(**count));
    let mut used = most_first
        .map(|(tool, count)| format!("{tool} x{count}"))
        .join(", ");
    if used.is_empty() {
        used = "no tool".into();
    }
    Some(format!("{used}, over {}", plural(tools.runs, "run")))
}

/// Each line starts with its count, so that it can be cut short.
pub fn of_activity(activity: &Activity) -> Facts {
    let counted = |items: &[String], noun| {
        (!items.is_empty()).then(|| format!("{}: {}", plural(items.len(), noun), items.join("; ")))
    };
    let blocked = activity.blocked.iter().map(|call| {
        format!(
            "{} ({})",
            call.subject.as_ref().unwrap_or(&call.tool),
            call.reason
        )
    });
    let delegates = (activity.delegates > 0).then(|| plural(activity.delegates, "delegate"));
    labelled([
        ("ran", counted(&activity.commands, "command")),
        ("wrote", counted(&activity.files_written, "file")),
        ("handed to", delegates),
        ("blocked", counted(&blocked.collect_vec(), "call")),
    ])
}
