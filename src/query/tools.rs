//! What a job may do, what its recent fires did, and the least that it could do with.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::fires;
use crate::home::{Reader, Store, link};
use crate::model::activity::CallResult;
use crate::model::release::Release;
use crate::model::tool_rules::{Names, ToolRules};
use crate::model::{Fire, Flavor, Job, Status, StoreKind, Time};
use crate::syntax::loose;

/// As many as a job's track record shows.
const RECENT: usize = 20;

#[derive(Serialize)]
pub struct JobTools {
    /// `None` while the profile's config cannot be read.
    pub may_use: Option<Names>,
    /// Those of them that are MCP servers, and those that Hermes does not know.
    pub mcp_servers: Names,
    pub unknown: Names,
    pub has_used: Names,
    pub calls: BTreeMap<String, usize>,
    /// The fires in which that was seen, and how many of them finished.
    pub runs: usize,
    pub finished_runs: usize,
    pub approvals: Option<String>,
    #[serde(skip)]
    pub rules: ToolRules,
}

/// `None` while the config cannot be read, and for an orchestrator's folder, whose workers are not Hermes.
pub fn rules(store: &Store) -> Option<ToolRules> {
    rules_under(store, store.release())
}

pub fn rules_under(store: &Store, release: &Release) -> Option<ToolRules> {
    let settings = store.settings();
    if store.dir.flavor != Flavor::Hermes || settings.config.problem().is_some() {
        return None;
    }
    let is_set = |name: &str| {
        settings
            .env
            .get(name)
            .is_some_and(|it| !it.trim().is_empty())
    };
    Some(ToolRules::of(settings.root(), release, &is_set))
}

fn may_use(rules: &ToolRules, job: &Job) -> Names {
    if job.no_agent {
        return Names::new();
    }
    rules.may_use(&job.record()["enabled_toolsets"])
}

/// Whether the job's agent is known to have no terminal, which is its only way to write a note.
pub fn lacks_terminal(store: &Store, job: &Job) -> bool {
    !job.no_agent && rules(store).is_some_and(|rules| !rules.has_terminal(&may_use(&rules, job)))
}

/// What happens to a job's dangerous command, with nobody there to approve it.
fn approvals(store: &Store) -> String {
    let settings = store.settings();
    let word = |path| loose::text(settings.get(path)).map(|word| word.to_lowercase());
    let is_off = word("approvals.mode").as_deref() == Some("off")
        || *settings.get("approvals.mode") == false;
    let yolo = settings.env.get("HERMES_YOLO_MODE").map(Into::into);
    let cron_mode = word("approvals.cron_mode").unwrap_or_default();
    let lifted_by = if is_off {
        "approvals.mode is off"
    } else if yolo.is_some_and(|value| loose::switch(&value) == Some(true)) {
        "HERMES_YOLO_MODE is set"
    } else if ["approve", "off", "allow", "yes"].contains(&cron_mode.as_str()) {
        "approvals.cron_mode is approve"
    } else {
        return "dangerous commands are blocked (approvals.cron_mode is deny)".into();
    };
    let but = if loose::truthy(settings.get("approvals.deny")) {
        ", but for those in approvals.deny"
    } else {
        ""
    };
    format!("dangerous commands RUN unasked ({lifted_by}){but}")
}

pub fn of_job(reader: &Reader, store: &Store, job: &Job, now: Time) -> JobTools {
    let linked = job
        .reference()
        .map(|own| fires::latest(reader, &own, RECENT));
    let recent = fires::filled(reader, &linked.unwrap_or_default(), now);
    over(reader, store, job, &recent)
}

/// The same, for a caller that has the job's recent fires already.
pub fn over(reader: &Reader, store: &Store, job: &Job, recent: &[Fire]) -> JobTools {
    let known = rules(store);
    let may_use = known.as_ref().map(|rules| may_use(rules, job));
    let approvals = known.is_some().then(|| approvals(store));
    let rules = known.unwrap_or_default();
    let names = || may_use.iter().flatten().cloned();
    let mut tools = JobTools {
        mcp_servers: names().filter(|it| rules.servers.contains(it)).collect(),
        unknown: names().filter(|it| !rules.is_known(it)).collect(),
        may_use,
        has_used: Names::new(),
        calls: BTreeMap::new(),
        runs: 0,
        finished_runs: 0,
        approvals,
        rules,
    };
    for fire in recent.iter().take(RECENT) {
        let Some(calls) = link::calls_of(reader, fire) else {
            continue;
        };
        tools.runs += 1;
        tools.finished_runs += usize::from(fire.status == Status::Completed);
        for call in calls {
            if call.result != CallResult::NoSuchTool && !call.is_lookup() {
                *tools.calls.entry(call.tool).or_default() += 1;
            }
        }
    }
    tools.has_used = tools.calls.keys().cloned().collect();
    tools
}

pub struct Narrowed {
    pub toolsets: Names,
    /// The terminal is there only so that the job can write its notes.
    pub keeps_terminal_for_notes: bool,
}

impl JobTools {
    /// The toolsets that the job has now and has used, or why that cannot be told.
    pub fn narrowed(&self, store: &Store, job: &Job) -> Result<Narrowed, String> {
        let Some(may_use) = &self.may_use else {
            return Err(
                "its toolsets are unknown without a config.yaml of Hermes's that can be read"
                    .into(),
            );
        };
        if job.no_agent {
            return Err("it runs only a script, and so has no tools".into());
        }
        if let Some(problem) = store.problem_with(StoreKind::State) {
            return Err(format!("cannot tell which tools it has used: {problem}"));
        }
        if self.finished_runs == 0 {
            return Err("no finished run shows which tools it needs; let it run first".into());
        }
        let offered = self.rules.tools_of(may_use);
        let mut toolsets = Names::new();
        let mut strangers = Vec::new();
        for tool in &self.has_used {
            let mut holders = self
                .rules
                .catalogue
                .toolsets()
                .filter(|it| it.offers(tool))
                .peekable();
            if let Some(server) = self.rules.server_of(tool) {
                let names = [server.clone(), format!("mcp-{server}")];
                if names.iter().any(|name| may_use.contains(name)) {
                    toolsets.insert(server.clone());
                }
            } else if holders.peek().is_some() {
                // A tool that it has lost since is not given back.
                toolsets.extend(
                    holders
                        .find(|it| it.is_within(&offered))
                        .map(|it| it.name.into()),
                );
            } else {
                strangers.push(tool);
            }
        }
        if !strangers.is_empty() {
            return Err(format!(
                "it has used {}, and Steward does not know of which toolset that is; name its toolsets in an edit",
                strangers.iter().join(", ")
            ));
        }
        let has_notes = job
            .id
            .as_ref()
            .is_some_and(|id| store.note_counts().by_job.contains_key(id));
        let prompt = loose::text(&job.record()["prompt"]).unwrap_or_default();
        let writes_notes = has_notes
            || store.has_problem(StoreKind::Notepad)
            || prompt.to_lowercase().contains("notepad");
        let keeps_terminal_for_notes =
            writes_notes && self.rules.has_terminal(may_use) && toolsets.insert("terminal".into());
        Ok(Narrowed {
            toolsets,
            keeps_terminal_for_notes,
        })
    }
}
