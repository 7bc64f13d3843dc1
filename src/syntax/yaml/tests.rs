use super::*;
use serde_json::json;

#[test]
fn bare_words_take_their_yaml_1_1_types() {
    let document =
        parse("[off, 'off', 010, 12:30, 1_000, 0x1f, 1e3, 1.5, 09, ~, !!str no, y]").unwrap();
    assert_eq!(
        document.value,
        json!([
            false, "off", 8, 750, 1000, 31, "1e3", 1.5, "09", null, "no", "y"
        ])
    );
    assert_eq!(document.ambiguous.len(), 5);
}

#[test]
fn merges_yield_to_own_keys_and_the_last_duplicate_wins() {
    let document = parse("a: &a {x: 1, y: 2}\r\nb:\r\n  y: 3\r\n  <<: *a\r\na: 4\r\n").unwrap();
    assert_eq!(document.value, json!({"a": 4, "b": {"x": 1, "y": 3}}));
    assert_eq!(document.duplicates, [(vec!["a".to_owned()], 5)]);
}

#[test]
fn values_that_pyyaml_cannot_build_are_errors() {
    assert!(
        ["a: 2026-02-30", "a: 2026-13-45 10:00:00", "a: !!int abc"]
            .iter()
            .all(|text| parse(text).is_err())
    );
    assert!(
        ["a: 2026-02-28", "a: '2026-02-30'", "a: 2026-02-30-beta"]
            .iter()
            .all(|text| parse(text).is_ok())
    );
}

#[test]
fn an_alias_bomb_is_refused() {
    let levels = (1..12).map(|level| {
        format!(
            "l{level}: &l{level} [{}]\n",
            vec![format!("*l{}", level - 1); 9].join(",")
        )
    });
    let bomb = format!("l0: &l0 x\n{}", levels.collect::<String>());
    assert!(parse(&bomb).unwrap_err().message.contains("limit"));
}
