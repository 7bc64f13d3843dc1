//! Which toolsets Hermes gives a profile's jobs.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::Release;
use super::toolsets::{Catalogue, Listing, NO_MCP, Tools, Toolset};
use crate::syntax::loose;
use crate::text::suggestion;

pub type Names = BTreeSet<String>;

/// All that a profile's settings say about its jobs' tools.
#[derive(Clone, Debug, Default)]
pub struct ToolRules {
    pub catalogue: Catalogue,
    /// The MCP servers that are enabled.
    pub servers: Names,
    /// Those that are configured and switched off.
    idle_servers: Names,
    /// The toolsets of a job that names none.
    default: Names,
    /// No job gets these, whatever it names.
    pub disabled: Names,
    /// Plugins are enabled, and may add toolsets that Steward cannot see.
    pub has_plugins: bool,
    empty_means_none: bool,
}

impl ToolRules {
    /// `is_set` says whether the profile has a variable.
    pub fn of(config: &Value, release: &Release, is_set: &dyn Fn(&str) -> bool) -> Self {
        let catalogue = Catalogue::of(release);
        let switched_off = names_in(loose::at(config, "agent.disabled_toolsets"));
        let mut rules = Self {
            catalogue,
            disabled: switched_off.clone(),
            has_plugins: loose::truthy(loose::at(config, "plugins.enabled")),
            empty_means_none: release.empty_toolsets,
            ..Self::default()
        };
        rules
            .disabled
            .extend(["messaging", "clarify"].map(String::from));
        if !(catalogue.is_later && loose::truthy(loose::at(config, "cron.allow_agent_scheduling")))
        {
            rules.disabled.insert("cronjob".into());
        }
        for (name, server) in loose::members(&config["mcp_servers"]) {
            if server.is_object() && !is_off(&server["enabled"]) {
                rules.servers.insert(name.clone());
            } else {
                rules.idle_servers.insert(name.clone());
            }
        }
        rules.default = &rules.of_profile(config, is_set) - &switched_off;
        if catalogue.is_later {
            let withheld = rules.withheld_by(&switched_off);
            rules.default.retain(|name| {
                let tools = catalogue.tools_of([name.as_str()]);
                tools.is_empty() || !tools.is_subset(&withheld)
            });
        }
        rules
    }

    /// What `platform_toolsets.cron` comes to. Unlike a job's own list, its bundles are taken apart.
    fn of_profile(&self, config: &Value, is_set: &dyn Fn(&str) -> bool) -> Names {
        let catalogue = self.catalogue;
        let saved = loose::at(config, "platform_toolsets.cron");
        let is_saved = saved.is_array() || catalogue.is_later && list_in_text(saved).is_some();
        let mut names = if is_saved {
            names_in(saved)
        } else {
            Names::from(["hermes-cron".into()])
        };
        if catalogue.is_later && names.remove("hermes") {
            names.insert("hermes-cli".into());
        }
        let is_empty = names.is_empty();
        let listing = |name: &str| {
            catalogue
                .get(name)
                .map_or(Listing::Unlisted, |it| it.listing)
        };
        let (mut others, mut enabled): (Names, Names) = names
            .into_iter()
            .partition(|name| listing(name) == Listing::Unlisted);
        let names_any_listed = !enabled.is_empty();
        enabled.retain(|name| listing(name) != Listing::Elsewhere);

        let is_taken_apart = |name: &&str| match *name {
            "all" | "*" => !names_any_listed,
            other => !other.ends_with("_tools"),
        };
        let bundled = catalogue.tools_of(others.iter().map(String::as_str).filter(is_taken_apart));
        let is_on = |it: &Toolset| {
            it.listing == Listing::On || it.name == "homeassistant" && is_set("HASS_TOKEN")
        };
        let parts = catalogue
            .toolsets()
            .filter(|it| is_on(it) && it.is_within(&bundled));
        enabled.extend(parts.map(|it| it.name.into()));

        let engine = loose::text(loose::at(config, "context.engine"));
        let has_engine = engine.is_some_and(|name| !name.eq_ignore_ascii_case("compressor"));
        let asks_for_kanban = !is_saved && names_in(&config["toolsets"]).contains("kanban");
        let unasked = [
            ("x_search", !names_any_listed && is_set("XAI_API_KEY")),
            ("context_engine", has_engine && !is_empty),
            ("kanban", asks_for_kanban || !catalogue.is_later),
        ];
        for (name, comes_along) in unasked {
            if comes_along {
                enabled.insert(name.into());
            }
        }

        if others.contains(NO_MCP) {
            others.retain(|name| !self.servers.contains(name));
        }
        others.retain(|name| !Catalogue::is_platform_bundle(name));
        &enabled | &self.with_servers(others)
    }

    /// Every server comes along, unless the list names one or keeps them out.
    fn with_servers(&self, mut names: Names) -> Names {
        if !names.remove(NO_MCP) && names.is_disjoint(&self.servers) {
            names.extend(self.servers.iter().cloned());
        }
        names
    }

    /// The toolsets of a job whose `enabled_toolsets` is this.
    pub fn may_use(&self, own: &Value) -> Names {
        let enabled = match own {
            Value::Null => self.default.clone(),
            _ if loose::truthy(own) => self.with_servers(loose::texts(own).into_iter().collect()),
            _ if self.empty_means_none => Names::new(),
            _ => self.default.clone(),
        };
        &enabled - &self.disabled
    }

    /// The list that gives a job just these toolsets.
    pub fn list_for(&self, wanted: &Names) -> Vec<String> {
        let mut list = self.in_order(wanted);
        if !list.is_empty() && !self.servers.is_empty() && wanted.is_disjoint(&self.servers) {
            list.push(NO_MCP.into());
        }
        list
    }

    /// Those that can do most come first.
    pub fn in_order(&self, names: &Names) -> Vec<String> {
        let rank = |name: &&String| {
            let position = self.catalogue.toolsets().position(|it| it.name == **name);
            position.unwrap_or(usize::MAX)
        };
        names.iter().sorted_by_key(rank).cloned().collect()
    }

    fn withheld_by(&self, names: &Names) -> Tools {
        let each = names.iter().map(|name| self.catalogue.withheld_by(name));
        each.flatten().collect()
    }

    /// Hermes's own tools that a job with these toolsets is offered.
    pub fn tools_of(&self, toolsets: &Names) -> Tools {
        let named = self.catalogue.tools_of(toolsets.iter().map(String::as_str));
        &named - &self.withheld_by(&self.disabled)
    }

    pub fn has_terminal(&self, toolsets: &Names) -> bool {
        self.tools_of(toolsets).contains("terminal")
    }

    /// The toolsets and servers that are worth offering to a job.
    pub fn on_offer(&self) -> Vec<String> {
        let is_offered = |it: &&Toolset| {
            matches!(it.listing, Listing::On | Listing::Off)
                && it.is_within(&self.tools_of(&Names::from([it.name.into()])))
        };
        let own = self.catalogue.toolsets().filter(is_offered);
        let servers = self.servers.difference(&self.disabled).cloned();
        own.map(|it| it.name.into())
            .chain(servers)
            .unique()
            .collect()
    }

    pub fn is_known(&self, name: &str) -> bool {
        let server = name.strip_prefix("mcp-").unwrap_or(name);
        name == NO_MCP || Catalogue::knows(name) || self.servers.contains(server)
    }

    /// Why naming this toolset gives a job nothing, if it does not.
    pub fn fault_of(&self, name: &str) -> Option<String> {
        if self.disabled.contains(name) {
            return Some(format!(
                "the toolset \"{name}\" is switched off for this profile's jobs"
            ));
        }
        if self.is_known(name) {
            return None;
        }
        if self.idle_servers.contains(name) {
            return Some(format!("the MCP server \"{name}\" is switched off"));
        }
        let offered = self.on_offer();
        let perhaps = match self.catalogue.toolsets().find(|it| it.offers(name)) {
            Some(holder) => format!("; that is a tool of \"{}\"", holder.name),
            None => suggestion(name, offered.iter().map(String::as_str)),
        };
        let unless = if self.has_plugins {
            " unless a plugin adds it"
        } else {
            ""
        };
        Some(format!(
            "Hermes knows no toolset \"{name}\", and ignores it{unless}{perhaps}"
        ))
    }

    /// The server whose tool this is. Hermes names one `mcp__SERVER__TOOL`, and earlier `mcp_SERVER_TOOL`.
    pub fn server_of(&self, tool: &str) -> Option<&String> {
        let rest = tool.strip_prefix("mcp_")?.trim_start_matches('_');
        let is_its = |server: &&String| {
            let spelt = server.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            rest.starts_with(&format!("{spelt}_"))
        };
        self.servers.iter().filter(is_its).max_by_key(|it| it.len())
    }
}

fn is_off(flag: &Value) -> bool {
    match flag {
        Value::String(word) => ["false", "0", "no", "off"].contains(&&*word.trim().to_lowercase()),
        Value::Bool(_) | Value::Number(_) => !loose::truthy(flag),
        _ => false,
    }
}

/// `hermes config set` stores a list as the text `['a', 'b']`.
fn list_in_text(value: &Value) -> Option<Names> {
    let inside = value
        .as_str()?
        .trim()
        .strip_prefix('[')?
        .strip_suffix(']')?;
    let items = inside
        .split(',')
        .map(|item| item.trim().trim_matches(['\'', '"']));
    Some(
        items
            .filter(|item| !item.is_empty())
            .map(String::from)
            .collect(),
    )
}

fn names_in(value: &Value) -> Names {
    list_in_text(value).unwrap_or_else(|| loose::texts(value).into_iter().collect())
}
