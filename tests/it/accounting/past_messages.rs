//! A fire's message is judged by that fire's own records, whatever its job has become.

use crate::reading::kit::{Dice, NOW_EPOCH, items, job, newest_home_with, pick, with};
use crate::support::Sandbox;
use crate::writing::bench::{Bench, expect, expect_warning, rows, text};
use serde_json::{Value, json};

const DELIVER: [&str; 5] = [
    "local",
    "telegram:1",
    "telegram:1,telegram:2",
    "telegram",
    "telegram:3:4",
];

fn output(answer: &str) -> String {
    format!("# Cron Job: a\n\n## Prompt\n\nGo.\n\n## Response\n\n{answer}\n")
}

/// The job `a`, whose last run ended at 11:00:30.
fn home(fields: Value) -> Bench {
    let last_run = json!({"last_run_at": "2026-06-15T11:00:30+00:00", "last_status": "ok"});
    let home = newest_home_with(&[job("a", with(last_run, fields))]);
    home.write(
        ".env",
        "TELEGRAM_BOT_TOKEN=1:CANARY-bot\nTELEGRAM_HOME_CHANNEL=9\n",
    );
    Bench::on(home, None)
}

/// Adds a fire at that hour of the day, with its answer if that is still kept.
fn add_fire(home: &Sandbox, hour: usize, fields: Value, answer: Option<&str>) {
    let at = |second| format!("2026-06-15T{hour:02}:00:{second}+00:00");
    let fire =
        json!({"id": format!("fire-{hour}"), "claimed_at": at("00"), "finished_at": at("30")});
    home.add_fire("a", with(fire, fields));
    if let Some(answer) = answer {
        let name = format!("cron/output/a/2026-06-15_{hour:02}-00-20.md");
        home.write(name, output(answer));
    }
}

fn outcome(word: &str) -> Value {
    json!({"delivery_outcome": word})
}

/// Each line is an hour, a level and what follows the job's id.
fn write_log(home: &Sandbox, lines: &[(usize, &str, &str)]) {
    let mut log = "2026-06-15 00:00:00,000 INFO gateway.run: up\n".to_owned();
    for (hour, level, words) in lines {
        log +=
            &format!("2026-06-15 {hour:02}:00:29,000 {level} cron.scheduler: Job 'a': {words}\n");
    }
    home.write("logs/agent.log", log);
}

fn judged(home: &Sandbox) -> Vec<Value> {
    let fields = "id verdict delivery delivery_evidence unreached sentence";
    let fires = home.listed(&["fires"]);
    fires.iter().map(|fire| pick(fire, fields)).collect()
}

fn verdicts(home: &Sandbox) -> Vec<Value> {
    judged(home).iter().map(|fire| fire[1].clone()).collect()
}

/// What Hermes would have recorded of eleven runs of a job, of which the oldest have lost their outputs.
fn history(dice: &mut Dice, has_outcomes: bool) -> Bench {
    let deliver = DELIVER[dice.below(DELIVER.len())];
    let error = ["no (target telegram:1)", "403"][dice.below(2)];
    let has_failed = deliver != "local" && dice.below(2) == 0;
    let home =
        home(json!({"deliver": deliver, "last_delivery_error": has_failed.then_some(error)}));
    for hour in 1..=11 {
        let (status, word, answer) = match dice.below(5) {
            _ if hour == 11 && has_failed => ("completed", "failed", "Done."),
            0 => ("completed", "suppressed", "[SILENT]"),
            1 if hour < 11 => ("failed", "suppressed", "Oh."),
            _ if deliver == "local" => ("completed", "suppressed", "Done."),
            2 if hour < 11 => ("completed", "failed", "Done."),
            _ => ("completed", "delivered", "Done."),
        };
        let fields = json!({"status": status, "delivery_outcome": has_outcomes.then_some(word)});
        add_fire(&home, hour, fields, (hour > 3).then_some(answer));
    }
    home
}

#[test]
fn no_edit_through_steward_changes_an_earlier_fire() {
    for seed in 0..8 {
        let mut dice = Dice(seed);
        let home = history(&mut dice, seed % 2 == 0);
        if seed % 4 < 2 {
            home.run(&["record", "--once"]).exits(0);
        }
        let before = judged(&home);
        for _ in 0..2 {
            let deliver = DELIVER[dice.below(DELIVER.len())];
            let edit = ["job", "edit", "a", "--deliver", deliver, "--yes"];
            // A write is made by the real clock.
            let mut command = home.program(crate::support::STEWARD);
            command
                .arg("--home")
                .arg(&home.home)
                .arg("--state-dir")
                .arg(&home.state);
            let output = command
                .args(["--door", "files"])
                .args(edit)
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            assert_eq!(judged(&home), before, "seed {seed}, {deliver}");
        }
    }
}

#[test]
fn nor_does_an_edit_that_leaves_no_trace_where_hermes_records_outcomes() {
    for seed in 0..8 {
        let home = history(&mut Dice(seed), true);
        let before = judged(&home);
        for deliver in DELIVER {
            home.tamper("a", json!({"deliver": deliver}));
            assert_eq!(judged(&home), before, "seed {seed}, {deliver}");
        }
    }
}

#[test]
fn a_local_jobs_runs_stay_local_once_it_delivers() {
    let home = home(json!({"deliver": "telegram:1"}));
    add_fire(&home, 9, outcome("suppressed"), None);
    add_fire(&home, 10, outcome("suppressed"), Some("Done."));
    add_fire(&home, 11, outcome("suppressed"), Some("[SILENT]"));
    assert_eq!(verdicts(&home), ["silent", "local", "local"]);
}

#[test]
fn a_past_fires_chats_come_from_the_log_and_never_from_todays_job() {
    let home = home(json!({"deliver": "telegram:3"}));
    add_fire(&home, 9, outcome("failed"), Some("Done."));
    add_fire(&home, 10, outcome("failed"), Some("Done."));
    add_fire(&home, 11, outcome("delivered"), Some("Done."));
    assert!(!json!(judged(&home)).to_string().contains("telegram"));
    write_log(
        &home,
        &[
            (
                9,
                "WARNING",
                "configured thread_id 7 for telegram:1:7 is gone; delivered without thread_id",
            ),
            (10, "INFO", "delivered to telegram:1"),
            (10, "ERROR", "delivery error: no (target telegram:2)"),
            (
                11,
                "INFO",
                "delivered to telegram:1 via live adapter thread=5",
            ),
        ],
    );
    let fires = judged(&home);
    assert_eq!(verdicts(&home), ["delivered", "not-delivered", "delivered"]);
    assert!(text(&fires[0][3]).starts_with("telegram:1:5;"), "{fires:?}");
    assert_eq!(fires[1][4], json!(["telegram:2"]));
}

#[test]
fn the_archive_remembers_that_an_error_was_no_failure() {
    let error = "1 media attachment(s) dropped";
    let home = home(json!({"deliver": "telegram:1", "last_delivery_error": error}));
    add_fire(&home, 11, outcome("failed"), Some("Done."));
    home.run(&["record", "--once"]).exits(0);
    home.tamper("a", json!({"last_delivery_error": null}));
    assert_eq!(verdicts(&home), ["delivered"]);
}

/// The files door cannot send, so a row that would is refused for that, with its warnings kept.
fn would_send(plan: &Value) -> bool {
    text(&rows(plan)[0]["detail"]).contains("needs the delivery queue")
}

#[test]
fn a_chat_that_has_the_text_or_may_have_it_gets_it_again_only_by_name() {
    for (error, verdict) in [
        ("1 media attachment(s) dropped", "delivered"),
        (
            "media send failed: too large (target telegram:1)",
            "delivered",
        ),
        (
            "telegram:1:7 is gone; delivered without thread_id",
            "delivered",
        ),
        (
            "live adapter send to telegram:1 delivered 1 of 2 chunks, then failed: no",
            "not-recorded",
        ),
        ("gave up; outcome is unknown", "not-recorded"),
    ] {
        let home = home(json!({"deliver": "telegram:1", "last_delivery_error": error}));
        add_fire(&home, 11, outcome("failed"), Some("Done."));
        assert_eq!(verdicts(&home), [verdict], "{error}");
        assert_eq!(
            home.finding_codes(),
            ["default delivery-unverified"],
            "{error}"
        );
        assert!(!would_send(&home.json(&["resend", "fire-11"])), "{error}");
        let named = home.json(&["resend", "fire-11", "--to", "telegram:1"]);
        assert!(would_send(&named), "{named:#}");
    }
}

#[test]
fn a_new_chat_lacks_the_message_of_a_fire_that_failed_elsewhere() {
    let home =
        home(json!({"deliver": "telegram:2", "last_delivery_error": "no (target telegram:1)"}));
    add_fire(&home, 11, outcome("failed"), Some("Done."));
    let plan = home.json(&["resend", "fire-11"]);
    assert!(would_send(&plan), "{plan:#}");
    expect_warning(&plan, "a", "nothing records whether telegram:2 has it");

    write_log(
        &home,
        &[
            (11, "ERROR", "delivery error: no (target telegram:1)"),
            (11, "INFO", "delivered to telegram:2"),
        ],
    );
    expect(
        &home.json(&["resend", "fire-11"]),
        "a",
        "stamp",
        "has the message",
    );
}

#[test]
fn an_answer_that_cannot_be_told_from_its_prompt_is_not_resent() {
    let home = home(json!({"deliver": "telegram:1", "last_delivery_error": "403"}));
    let answer = "One.\n\n## Response\n\nTwo.";
    add_fire(&home, 11, outcome("failed"), Some(answer));
    let plan = || home.json(&["resend", "fire-11"]);
    expect(&plan(), "a", "refused", "where the answer starts");

    let session = "cron_a_20260615_110001";
    home.add_session(session, json!({"source": "cron"}));
    home.add_message(session, answer, json!({"role": "assistant"}));
    assert!(would_send(&plan()), "{:#}", plan());
}

#[test]
fn a_reply_is_to_be_sent_by_hand_only_once_hermes_has_given_up() {
    let a_day_ago = NOW_EPOCH - 86_401;
    for (fields, words) in [
        (json!({"attempts": 2}), "do not send it yourself"),
        (json!({"attempts": 3}), "send it by hand"),
        (json!({"created_at": a_day_ago}), "send it by hand"),
        (json!({"state": "abandoned"}), "send it by hand"),
    ] {
        let home = home(json!({}));
        home.add_reply("reply", with(json!({"state": "failed"}), fields));
        let check = home.json(&["check"]);
        let hint = text(&items(&check["findings"])[0]["hint"]);
        assert!(hint.contains(words), "{hint}");
    }
}
