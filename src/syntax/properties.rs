//! Seeded property tests of the parsers that we wrote. `PROPTEST_CASES` makes a longer run.

use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::{dotenv, json, yaml, yaml_write};
use crate::model::{Schedule, SessionKey, Stamp, Time};

fn any_value() -> impl Strategy<Value = Value> {
    let text = prop_oneof![
        any::<String>(),
        "(?s).{0,6}",
        "(off|No|null|~|010|1:30|1e3|0x1f|- a|a: b|#|<<)"
    ]
    .boxed();
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        proptest::num::f64::NORMAL.prop_map(Value::from),
        text.clone().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((text.clone(), inner), 0..5)
                .prop_map(|members| members.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn json_reads_back_what_serde_wrote(value in any_value()) {
        prop_assert_eq!(json::parse_with_lines(&format!("{value:#}")).unwrap().value, value);
    }

    #[test]
    fn json_agrees_with_serde_on_whatever_serde_accepts(text in r#"([\[\]{}:,"\\ \n]|u|d83c|[0-9eE.-]|null|é){0,14}"#) {
        let ours = json::parse(&text);
        match serde_json::from_str::<Value>(&text) {
            Ok(value) => prop_assert_eq!(ours.unwrap().value, value),
            Err(_) => prop_assert!(ours.map_or(true, |document| document.lossy || document.raw_control_line.is_some())),
        }
    }

    #[test]
    fn yaml_reads_back_what_we_wrote(value in any_value()) {
        prop_assert_eq!(yaml::parse(&yaml_write::document(&value)).unwrap().value, value);
    }

    #[test]
    fn a_dotenv_value_survives_beside_a_broken_line(value in r"[^$\x00]{1,20}", junk in "[^'\"\r\n]{0,20}") {
        prop_assume!(!value.ends_with('\\'));
        let env = dotenv::Env::parse(format!("{junk}\n{}", dotenv::line("THE_NAME", &value)).as_bytes());
        prop_assert_eq!(env.get("THE_NAME"), Some(value.as_str()));
    }

    #[test]
    fn a_session_key_gives_its_first_four_parts_whatever_follows(profile in "[a-z]{5,8}", rest in "(?s).{0,20}") {
        let text = format!("agent:{profile}:matrix:group:{rest}");
        let key = SessionKey::parse(&text).unwrap();
        prop_assert_eq!((key.profile, key.platform, key.chat_type), (Some(profile.as_str()), "matrix", Some("group")));
    }

    #[test]
    fn a_time_reads_back_in_any_zone(seconds in 1e8..4e9f64, zone in "(UTC|Asia/Kathmandu|America/St_Johns|Europe/Berlin)") {
        let at = Time::from_epoch(seconds);
        prop_assert_eq!(Stamp::parse(&at.iso(&TimeZone::get(&zone).unwrap())).unwrap().at(&TimeZone::UTC), at);
    }

    #[test]
    fn a_typed_schedule_is_stable_and_runs_forward(
        typed in r"(every |in )?[0-9]{1,8} ?[mhd]|((\*|[0-9]{1,2})(-[0-9])?(/[0-9])? ){5,7}|every (mon|day) [0-9:]{1,4}(am)?"
    ) {
        let now = Time::from_epoch(1.8e9);
        if let Ok(schedule) = Schedule::from_typed(&typed, now, &TimeZone::UTC) {
            prop_assert_eq!(&Schedule::from_canonical(&schedule.canonical(&TimeZone::UTC)).unwrap(), &schedule);
            prop_assert_eq!(&Schedule::from_stored(&schedule.to_stored()), &schedule);
            prop_assert!(!schedule.in_words().is_empty());
            let runs: Vec<_> = [now].into_iter().chain(schedule.runs_after(now, &TimeZone::UTC).take(3)).collect();
            prop_assert!(runs.is_sorted_by(|a, b| a < b));
        }
    }
}
