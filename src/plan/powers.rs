//! What a trial may do for real, which is what the operator consents to.
//!
//! The trial's process takes away any toolset that Hermes would add to these, so the review never names too little.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::tool_rules::ToolRules;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Field, Fields};

/// The toolsets of an install of Hermes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toolbox {
    pub toolsets: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Powers {
    pub calls_model: bool,
    pub toolsets: BTreeSet<String>,
    pub tools: BTreeSet<String>,
    /// The toolsets whose tools only a run would find: MCP servers, those of plugins, and misspelt names.
    pub unlisted: BTreeSet<String>,
    pub scripts: Vec<String>,
    pub monitor_url: Option<String>,
}

impl Powers {
    pub fn of(fields: &Fields, rules: &ToolRules, toolbox: &Toolbox) -> Self {
        let scripts = [Field::MonitorScript, Field::Script].map(|field| fields.text(field));
        let mut powers = Self {
            calls_model: !fields.has(Field::NoAgent),
            scripts: scripts.into_iter().flatten().map(Into::into).collect(),
            monitor_url: fields.text(Field::MonitorUrl).map(Into::into),
            ..Self::default()
        };
        if !powers.calls_model {
            return powers;
        }
        let tools_of = |name: &String| toolbox.toolsets.get(name).into_iter().flatten();
        let withheld: BTreeSet<_> = rules.disabled.iter().flat_map(tools_of).collect();
        powers.toolsets = rules.may_use(fields.get(Field::EnabledToolsets));
        let tools = powers.toolsets.iter().flat_map(tools_of);
        powers.tools = tools
            .filter(|tool| !withheld.contains(tool))
            .cloned()
            .collect();
        powers.unlisted = powers.toolsets.clone();
        powers
            .unlisted
            .retain(|name| !toolbox.toolsets.contains_key(name));
        powers
    }

    pub fn without_tools(self) -> Self {
        Self {
            calls_model: self.calls_model,
            scripts: self.scripts,
            monitor_url: self.monitor_url,
            ..Self::default()
        }
    }

    pub fn has_tools(&self) -> bool {
        !self.tools.is_empty() || !self.unlisted.is_empty()
    }

    pub fn tool_names(&self) -> String {
        // The tools that can do most come first, where a short screen shows them.
        const GRAVEST: [&str; 5] = [
            "terminal",
            "execute_code",
            "write_file",
            "patch",
            "delegate_task",
        ];
        let rank = |tool: &&String| {
            GRAVEST
                .iter()
                .position(|it| it == tool)
                .unwrap_or(GRAVEST.len())
        };
        let unlisted = self
            .unlisted
            .iter()
            .map(|name| format!("any that {name} offers"));
        self.tools
            .iter()
            .sorted_by_key(rank)
            .cloned()
            .chain(unlisted)
            .join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::release::NEWEST_FIRST;
    use serde_json::{Value, json};

    fn names(fields: Value, config: Value) -> String {
        let toolbox = json!({"toolsets":
            {"web": ["fetch"], "terminal": ["terminal"], "cronjob": ["schedule"], "all": ["fetch", "schedule"]}});
        let fields = serde_json::from_value(fields).unwrap();
        let rules = ToolRules::of(&config, &NEWEST_FIRST[0], &|_| false);
        Powers::of(&fields, &rules, &serde_json::from_value(toolbox).unwrap()).tool_names()
    }

    #[test]
    fn a_trial_has_the_installs_tools_of_the_toolsets_that_the_job_may_use() {
        let of_profile = json!({"platform_toolsets": {"cron": ["web", "terminal"]}});
        assert_eq!(names(json!({}), of_profile.clone()), "terminal, fetch");
        assert_eq!(
            names(json!({"enabled_toolsets": ["all"]}), of_profile),
            "fetch"
        );
        assert_eq!(names(json!({"no_agent": true}), json!({})), "");
    }

    #[test]
    fn a_trial_has_every_mcp_server_unless_the_job_names_one_or_none() {
        let config = json!({"mcp_servers": {"a": {}, "b": {}, "off": {"enabled": false}}});
        let with = |toolsets: Value| names(json!({"enabled_toolsets": toolsets}), config.clone());
        assert_eq!(
            with(json!(["web"])),
            "fetch, any that a offers, any that b offers"
        );
        assert_eq!(with(json!(["b"])), "any that b offers");
        assert_eq!(with(json!(["web", "no_mcp"])), "fetch");
        assert_eq!(with(json!([])), "");
    }
}
