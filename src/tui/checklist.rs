//! The form's toolsets as a checklist. The field's text stays what is saved, so a plugin's name can still be typed.

use itertools::Itertools;
use serde_json::Value;

use super::doc::Doc;
use crate::model::fields::NO_TOOLSETS;
use crate::model::tool_rules::{Names, ToolRules};
use crate::syntax::loose;
use crate::text::pad;
use crate::text::tone::Tone;

const CELL: usize = 20;

#[derive(Clone, Debug)]
pub struct Checklist {
    rules: ToolRules,
    names: Vec<String>,
    cursor: usize,
}

/// The field's text as `enabled_toolsets`.
fn stored(typed: &str) -> Value {
    let names = typed.split(',').map(str::trim);
    match typed.trim() {
        "" => Value::Null,
        NO_TOOLSETS | "[]" => Value::Array(Vec::new()),
        _ => names.filter(|name| !name.is_empty()).collect(),
    }
}

impl Checklist {
    pub fn new(rules: ToolRules) -> Self {
        Self {
            names: rules.on_offer(),
            rules,
            cursor: 0,
        }
    }

    pub fn step(&mut self, by: isize) {
        let count = self.names.len().max(1);
        self.cursor = (self.cursor + count).saturating_add_signed(by) % count;
    }

    /// What the text gives the job, with each bundle taken apart.
    fn ticked(&self, typed: &str) -> Names {
        let own = stored(typed);
        // An older Hermes reads that as its default set, which the plan then explains.
        if own == Value::Array(Vec::new()) {
            return Names::new();
        }
        let mut names = self.rules.may_use(&own);
        let catalogue = self.rules.catalogue;
        let is_bundle = |name: &String| {
            catalogue.get(name).is_none() && !catalogue.tools_of([name.as_str()]).is_empty()
        };
        let bundles: Names = names.extract_if(.., is_bundle).collect();
        let tools = self.rules.tools_of(&bundles);
        let is_bundled =
            |name: &&String| catalogue.get(name).is_some_and(|it| it.is_within(&tools));
        names.extend(self.names.iter().filter(is_bundled).cloned());
        names
    }

    /// The text with the toolset under the cursor ticked, or no longer ticked.
    pub fn toggled(&self, typed: &str) -> String {
        let mut ticked = self.ticked(typed);
        if let Some(name) = self.names.get(self.cursor)
            && !ticked.remove(name)
        {
            ticked.insert(name.clone());
        }
        if ticked.is_empty() {
            return NO_TOOLSETS.into();
        }
        self.rules.list_for(&ticked).join(", ")
    }

    pub fn draw(&self, typed: &str, doc: &mut Doc<'_>) {
        doc.rule("Toolsets; left and right move, space ticks");
        let ticked = self.ticked(typed);
        let cells = self.names.iter().enumerate().map(|(at, name)| {
            let (tone, mark) = if ticked.contains(name) {
                (Tone::Plain, "[x]")
            } else {
                (Tone::Dim, "[ ]")
            };
            let (tone, cursor) = if at == self.cursor {
                (Tone::Accent, '>')
            } else {
                (tone, ' ')
            };
            (tone, pad(&format!("{cursor}{mark} {name}"), CELL - 1) + " ")
        });
        for row in cells.collect_vec().chunks((doc.width / CELL).max(1)) {
            let row = row.iter().map(|(tone, text)| (*tone, text.as_str()));
            doc.hanging(&[], &row.collect_vec());
        }
        for name in loose::texts(&stored(typed)) {
            if let Some(fault) = self.rules.fault_of(&name) {
                doc.marked((Tone::Warn, "! "), (Tone::Plain, &fault));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::release::NEWEST_FIRST;
    use serde_json::json;

    #[test]
    fn a_tick_changes_one_toolset_and_lets_no_server_slip_in() {
        let config = json!({"mcp_servers": {"docs": {}}, "platform_toolsets": {"cron": ["web", "terminal"]}});
        let mut list = Checklist::new(ToolRules::of(&config, &NEWEST_FIRST[0], &|_| false));
        assert_eq!(list.toggled(""), "web, docs");
        assert_eq!(list.toggled("none"), "terminal, no_mcp");
        assert_eq!(list.toggled("terminal, no_mcp"), "none");
        assert_eq!(
            list.toggled("debugging, own, no_mcp"),
            "file, web, own, no_mcp"
        );
        list.step(-1);
        assert_eq!(list.toggled(""), "terminal, web, no_mcp");
        assert_eq!(list.toggled("web, no_mcp"), "web, docs");
    }
}
