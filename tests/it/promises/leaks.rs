//! Wherever one of the home's secrets stands in stored text, no eight bytes of it are printed or drawn.

use super::masking::{expand, leaked};
use crate::reading::kit::{Dice, NOW_EPOCH, home_with, job};
use crate::support::Sandbox;
use crate::terminal::pty::{DELETE, ESC, Terminal};
use crate::terminal::stage::open;
use crate::writing::bench::Bench;
use serde_json::json;

const JOBS: usize = 12;
/// Lengths near which Steward or Hermes cuts a text.
const CUTS: [usize; 10] = [24, 36, 48, 50, 60, 80, 120, 200, 1_024, 2_000];

/// A home in which every stored text holds a secret, at a place that the dice choose.
struct Planted {
    bench: Bench,
    /// None has the shape of a credential, so only knowing it can hide it.
    secrets: [String; 5],
    dice: Dice,
}

fn id(number: usize) -> String {
    format!("abc{number:09}")
}

impl Planted {
    fn new(seed: u64) -> Self {
        let secrets = [
            "{mixed:26}",
            "{mixed:6}$&{mixed:7}\"\\{mixed:5}",
            "{mixed:9} é {mixed:10}",
            "{hex:40}",
            "{mixed:90}",
        ]
        .map(|template| expand(template, seed));
        let home = home_with(&[]);
        let [token, password, phrase, inline, login] = &secrets;
        home.write(
            ".env",
            format!("BOT_TOKEN={token}\nDB_PASSWORD='{password}'\nPASSPHRASE='{phrase}'\n"),
        );
        home.write(
            "config.yaml",
            format!(
                "{}service:\n  api_key: \"{inline}\"\n",
                crate::support::CONFIG
            ),
        );
        let logins = json!({"providers": {"house": {"tokens": {"refresh_token": login}}}});
        home.write("auth.json", logins.to_string());
        let mut planted = Self {
            bench: Bench::on(home, None),
            secrets,
            dice: Dice(seed),
        };
        planted.plant();
        planted
    }

    /// A secret among words, most often across one of the cuts.
    fn text(&mut self) -> String {
        let secret = &self.secrets[self.dice.below(self.secrets.len())];
        let before = CUTS[self.dice.below(CUTS.len())].saturating_sub(self.dice.below(40));
        let words = ["needle ", "needle温室", "needle\n"][self.dice.below(3)];
        let words: String = words.chars().cycle().take(before).collect();
        format!(
            "{words}{secret}{}",
            ["", " needle", "x"][self.dice.below(3)]
        )
    }

    fn plant(&mut self) {
        let jobs: Vec<_> = (0..JOBS).map(|number| self.job(number)).collect();
        self.bench.put_jobs(&jobs);
        for number in 0..JOBS {
            self.run_of(number);
            self.chat(number);
        }
        let [soul, about, state] = std::array::from_fn(|_| self.text());
        self.bench.write("SOUL.md", soul);
        self.bench
            .write("profile.yaml", json!({"description": about}).to_string());
        let platforms = json!({"telegram": {"state": "fatal", "error_message": state}});
        let gateway =
            json!({"gateway_state": "stopped", "exit_reason": state, "platforms": platforms});
        self.bench.write("gateway_state.json", gateway.to_string());
    }

    fn job(&mut self, number: usize) -> serde_json::Value {
        let mut record = job(
            &id(number),
            json!({"last_status": "error", "last_run_at": "2026-06-15T11:00:30+00:00"}),
        );
        for field in ["name", "prompt", "last_error", "last_delivery_error"] {
            record[field] = self.text().into();
        }
        let rare = [
            "paused_reason",
            "script",
            "workdir",
            "model",
            "deliver",
            "schedule",
        ];
        record[rare[number % rare.len()]] = self.text().into();
        record["skills"] = json!([self.text()]);
        record["origin"] =
            json!({"platform": "telegram", "chat_id": "7", "chat_name": self.text()});
        if number == 0 {
            // Whatever the dice say, one name is cut inside a secret.
            record["prompt"] = ("needle ".repeat(4) + &self.secrets[0]).into();
        }
        if number.is_multiple_of(2) {
            record["name"] = json!(null);
        }
        record
    }

    fn run_of(&mut self, number: usize) {
        let [error, name, prompt, answer, key, note] = std::array::from_fn(|_| self.text());
        let answer = match number {
            1 => "x".repeat(1_980) + &self.secrets[0],
            _ => answer,
        };
        let home = &self.bench;
        let id = id(number);
        let (title, heading, fire) = match number % 3 {
            0 => ("", "Response", json!({})),
            1 => (" (FAILED)", "Error", json!({"status": "failed"})),
            _ => (
                " (FAILED)",
                "Error",
                json!({"status": "failed", "error": error}),
            ),
        };
        home.add_fire(&id, fire);
        home.write(
            format!("cron/output/{id}/2026-06-15_11-00-29.md"),
            format!(
                "# Cron Job: {name}{title}\n\n## Prompt\n\n{prompt}\n\n## {heading}\n\n{answer}\n"
            ),
        );
        home.put_note(&id, "cursor", &note);
        home.put_note(&id, &key, "kept");
    }

    fn chat(&mut self, number: usize) {
        let [title, name, asked, thought, argument, result, reply, error] =
            std::array::from_fn(|_| self.text());
        let home = &self.bench;
        let session = session(number);
        let key = format!("agent:main:telegram:dm:{number}");
        home.add_session(
            &session,
            json!({"source": "cron", "title": title, "system_prompt": asked}),
        );
        home.add_message(&session, &asked, json!({}));
        let call =
            json!({"name": "terminal", "arguments": json!({"command": argument}).to_string()});
        let calls = json!([{"id": "c", "type": "function", "function": call}]).to_string();
        home.add_message(
            &session,
            &reply,
            json!({"role": "assistant", "reasoning": thought, "tool_calls": calls}),
        );
        home.add_message(
            &session,
            &json!({"output": result}).to_string(),
            json!({"role": "tool", "tool_call_id": "c", "tool_name": "terminal"}),
        );
        let entry = json!({"session_key": key, "session_id": session, "display_name": name, "platform": "telegram"});
        home.add_row(
            "state.db",
            "gateway_routing",
            json!({"session_key": key, "entry_json": entry.to_string(), "updated_at": NOW_EPOCH}),
        );
        home.add_reply(
            &format!("reply-{number}"),
            json!({"session_key": key, "content": reply, "state": "failed", "last_error": error}),
        );
    }

    #[track_caller]
    fn assert_hidden(&self, place: &str, shown: &str) {
        for secret in &self.secrets {
            if let Some(piece) = leaked(secret, shown) {
                let line = shown.lines().find(|line| line.contains(piece));
                panic!("{place} shows {piece:?} of {secret:?}: {line:?}");
            }
        }
    }

    /// Runs a command as text and as JSON.
    fn assert_prints_none(&self, words: &[&str]) {
        for form in [&[][..], &["--json"]] {
            let ran = self.bench.run(&[form, words].concat());
            assert_ne!(ran.code, Some(2), "{words:?}: {}", ran.said());
            self.assert_hidden(&format!("{form:?} {words:?}"), &ran.said());
        }
    }
}

fn session(number: usize) -> String {
    format!("cron_{}_20260615_110001", id(number))
}

fn on_terminal(home: &Sandbox, words: &[&str]) -> String {
    let mut terminal = Terminal::start(&home.command(words));
    terminal.exit_code();
    terminal.bytes()
}

#[test]
fn no_list_prints_a_secret() {
    for seed in 1..=3 {
        let planted = Planted::new(seed);
        for command in [
            "jobs",
            "fires",
            "sessions",
            "bindings",
            "obligations",
            "check",
        ] {
            let shown = on_terminal(&planted.bench, &[command]);
            planted.assert_hidden(command, &shown);
            planted.assert_prints_none(&[command]);
        }
        for words in [
            &["jobs", "--reveal"][..],
            &["agenda"],
            &["profiles", "-p", "default", "--files"],
            &["search", "needle", "--all", "--reveal"],
            &["search", &planted.secrets[4][40..44], "--scan"],
            &["watch", "--from-start", "--once", "--reveal"],
            &["init"],
            &["init", "--format", "yaml"],
            &["export", "exported"],
            &["jobs", "needle"],
        ] {
            planted.assert_prints_none(words);
        }
        let metrics = planted.bench.run(&["check", "--format", "prometheus"]);
        planted.assert_hidden("the metrics", &metrics.exits(3).stdout);
        planted.bench.run(&["jobs"]).says("[masked]");
    }
}

#[test]
fn no_detail_plan_or_history_prints_a_secret() {
    let planted = Planted::new(4);
    let ids: Vec<_> = (0..JOBS).map(id).collect();
    for (number, id) in ids.iter().enumerate() {
        planted.assert_prints_none(&["jobs", id, "--reveal"]);
        planted.assert_prints_none(&["transcript", &session(number), "--reveal"]);
        planted.assert_prints_none(&["notepad", id]);
        planted.assert_prints_none(&["notepad", id, "get", "cursor", "--reveal"]);
        planted.assert_prints_none(&["job", "edit", id, "--prompt", "New.", "--name", "new"]);
    }
    let delete: Vec<_> = ["job", "delete"]
        .into_iter()
        .chain(ids.iter().map(String::as_str))
        .collect();
    planted.assert_prints_none(&delete);
    planted.assert_hidden("a delete", &planted.bench.agreed(&delete).exits(0).said());
    for words in [
        &["history"][..],
        &["trash"],
        &["trash", "empty"],
        &["undo"],
        &["fires"],
    ] {
        planted.assert_prints_none(words);
    }
}

#[test]
fn no_screen_draws_a_secret() {
    let mut planted = Planted::new(5);
    let mut terminal = open(&planted.bench);
    let mut masked_screens = 0;
    let edit = format!("e|{ESC}");
    let note = format!("n|j|e|{ESC}");
    let delete = format!("{DELETE}|7|A|R|{ESC}");
    let from_jobs = ["y", "\r|\r", "o", "s|z|R|R", &note, &edit, &delete].map(|keys| ("1", keys));
    let from_lists = ["2", "3", "4", "5", "6"].map(|screen| (screen, "y"));
    let others = [("F", "j"), ("1", "Sneedle\r|j|\r")];
    for (screen, steps) in from_jobs.into_iter().chain(from_lists).chain(others) {
        for _ in 0..3 {
            let start = format!("{screen}g{}", "j".repeat(planted.dice.below(JOBS)));
            for keys in [&*start].into_iter().chain(steps.split('|')) {
                // Each width cuts the text somewhere else.
                let columns = 80 + planted.dice.below(60) as u16 * 2;
                terminal
                    .press(keys)
                    .resize(columns + 1, 50)
                    .resize(columns, 50);
                planted.assert_hidden(&format!("{start:?} {steps:?}"), &terminal.text());
                masked_screens += usize::from(terminal.text().contains("[masked"));
            }
        }
    }
    planted.assert_hidden("a frame", &terminal.bytes());
    assert!(masked_screens > 0 && terminal.bytes().contains("[masked:1]"));
}

#[test]
fn a_name_that_is_cut_from_a_prompt_shows_no_password() {
    let password = expand("{mixed:24}", 6);
    let prompt = format!("Dump the database postgres://app:{password}@db.example/shop");
    let home = home_with(&[job("a", json!({"name": null, "prompt": prompt}))]);
    let listed = home.run(&["jobs"]).says("app:[masked]").stdout;
    assert_eq!(leaked(&password, &listed), None);
}
