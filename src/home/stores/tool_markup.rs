//! Tells a tool call that a model wrote as text from an answer that only speaks of one.

use crate::syntax::json::value_or_null;

/// What the tags of the model families' call formats are named.
const TAG_NAMES: [&str; 8] = [
    "tool_call",
    "tool▁call",
    "toolcall",
    "tool_use",
    "function_call",
    "function",
    "invoke",
    "|call|",
];
/// These formats have no closing tag.
const OPENERS: [&str; 5] = [
    "<tool_call>",
    "<function=",
    "<invoke ",
    "[TOOL_CALLS]",
    "<|python_tag|>",
];

/// A model stops where it expects a tool's result, so only the end of the answer counts.
pub fn ends_in_a_tool_call(answer: &str) -> bool {
    let last_paragraph = answer.rsplit("\n\n").next().unwrap_or_default();
    let has_open_call = answer.ends_with(['}', ']', ')', '>'])
        && last_paragraph.lines().any(|line| {
            OPENERS
                .iter()
                .any(|opener| line.trim_start().starts_with(opener))
        });
    ends_in_a_closing_tag(answer) || has_open_call || is_a_bare_call(answer)
}

fn ends_in_a_closing_tag(answer: &str) -> bool {
    let Some((_, tag)) = answer
        .strip_suffix('>')
        .and_then(|rest| rest.rsplit_once('<'))
    else {
        return false;
    };
    let closes = tag.starts_with(['/', '|', '｜']) || tag.ends_with('/');
    let name = tag
        .split(' ')
        .next()
        .unwrap_or_default()
        .trim_end_matches(['s', '/'])
        .to_lowercase();
    let is_special_token = name.ends_with(['|', '｜']);
    closes
        && TAG_NAMES
            .iter()
            .any(|known| name.ends_with(known) || is_special_token && name.contains(known))
}

fn is_a_bare_call(answer: &str) -> bool {
    if !answer.starts_with('{') {
        return false;
    }
    let call = value_or_null(answer);
    let has_two_members = call.as_object().is_some_and(|members| members.len() == 2);
    has_two_members
        && call["name"].is_string()
        && (call["arguments"].is_object() || call["parameters"].is_object())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_any_familys_format_is_found() {
        for answer in [
            "Starting.\n<invoke name=\"memory_stats\"/>",
            "One moment. <tool_call>{\"name\": \"terminal\"}</tool_call>",
            "<tool_call>\n{\"name\": \"terminal\", \"arguments\": {}}",
            "<function=web_search>\n<parameter=q>tides</parameter>\n</function>",
            "<function_calls>\n<invoke name=\"a\">\n</invoke>\n</function_calls>",
            "<minimax:tool_call>\n</minimax:tool_call>",
            "<｜tool▁calls▁begin｜>terminal<｜tool▁calls▁end｜>",
            "<|tool_calls_section_begin|>terminal<|tool_calls_section_end|>",
            "[TOOL_CALLS][{\"name\": \"terminal\"}]",
            "{\"name\": \"terminal\", \"arguments\": {\"command\": \"ls\"}}",
        ] {
            assert!(ends_in_a_tool_call(answer), "{answer}");
        }
    }

    #[test]
    fn an_answer_about_calls_or_with_other_markup_is_none() {
        for answer in [
            "The parser now accepts <tool_call> tags.",
            "The fault is in the tag <tool_call>",
            "It wrote:\n```\n<tool_call>{}</tool_call>\n```",
            "<invoke name=\"a\"/>\n\nThat was the old format (see above)",
            "<p>All is well.</p>",
            "{\"name\": \"Tides\", \"height\": 3}",
        ] {
            assert!(!ends_in_a_tool_call(answer), "{answer}");
        }
    }
}
