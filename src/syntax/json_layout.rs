//! Lays JSON out anew without touching its tokens, so that numbers, escapes and the order of keys stay as written.

/// The pieces of a JSON object or list, without the space between them.
fn tokens(text: &str) -> Option<Vec<&str>> {
    let mut rest = text.trim();
    if !rest.starts_with(['{', '[']) || serde_json::from_str::<serde::de::IgnoredAny>(rest).is_err()
    {
        return None;
    }
    let mut tokens = Vec::new();
    while !rest.is_empty() {
        let length = if rest.starts_with(['{', '}', '[', ']', ',', ':']) {
            1
        } else {
            let mut values =
                serde_json::Deserializer::from_str(rest).into_iter::<serde::de::IgnoredAny>();
            values.next()?.ok()?;
            values.byte_offset()
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Some(tokens)
}

fn is_one_line(text: &str) -> bool {
    !text.trim().contains('\n')
}

/// JSON that stands on one line, with a line for each member. Any other text is returned as it is.
pub fn indented(text: &str) -> String {
    if !is_one_line(text) {
        return text.into();
    }
    let Some(tokens) = tokens(text) else {
        return text.into();
    };
    let mut laid_out = String::new();
    let mut depth: usize = 0;
    let mut previous = "";
    for token in tokens {
        let follows_opening = matches!(previous, "{" | "[");
        let is_closing = matches!(token, "}" | "]");
        depth -= usize::from(is_closing);
        // An empty object or list stays on its line.
        if previous == "," || follows_opening != is_closing {
            laid_out.push('\n');
            laid_out += &"  ".repeat(depth.min(super::MAX_DEPTH));
        } else if previous == ":" {
            laid_out.push(' ');
        }
        laid_out += token;
        depth += usize::from(matches!(token, "{" | "["));
        previous = token;
    }
    laid_out
}

/// Undoes [`indented`] after an edit: the text goes back on one line, spaced as the original was.
pub fn in_form_of(original: &str, edited: &str) -> String {
    let (Some(before), Some(after)) = (tokens(original), tokens(edited)) else {
        return edited.into();
    };
    if !is_one_line(original) {
        return edited.into();
    }
    if before == after {
        return original.into();
    }
    let is_spaced = before.concat() != original.trim();
    let spaced = |token| match token {
        "," if is_spaced => ", ",
        ":" if is_spaced => ": ",
        other => other,
    };
    after.into_iter().map(spaced).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_of_the_indented_text_changes_nothing_else() {
        for original in [
            r#"{"b":1.50,"a":["\u00e9, \"x\": [",{}],"c":[],"n":7}"#,
            r#"{"b": 1.50, "a": ["é", {}], "n": 7}"#,
            "{\n    \"n\": 7\n}\n",
            "7 is not JSON",
        ] {
            let shown = indented(original);
            assert_eq!(in_form_of(original, &shown), original);
            assert_eq!(
                in_form_of(original, &shown.replace('7', "8")),
                original.replace('7', "8")
            );
        }
        assert_eq!(
            indented(r#"{"a":[1,{}]}"#),
            "{\n  \"a\": [\n    1,\n    {}\n  ]\n}"
        );
    }

    #[test]
    fn an_edit_that_is_no_longer_json_is_kept_as_typed() {
        assert_eq!(in_form_of("[1]", "[\n  1,\n"), "[\n  1,\n");
    }
}
