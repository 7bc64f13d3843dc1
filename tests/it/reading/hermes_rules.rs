//! Generated jobs and configs, given to Steward and to Hermes's own functions for targets and preflight.

use super::kit::*;
use crate::support::{CONFIG, Ran, Sandbox, hermes, read_json, tree};
use serde_json::{Value, json};
use std::path::Path;

const JOBS_A_PROFILE: usize = 40;

#[rustfmt::skip]
const DELIVER: [&str; 58] = [
    "local", "origin", "origin", "origin", "all", "ALL", "home", "Origin", "telegram", "telegram", "Telegram", "slack",
    "slack", "discord", "matrix", "email", "signal", "ntfy", "qqbot", "whatsapp", "whatsapp_cloud", "webhook", "telegarm",
    "pager", "pager:1", "telegarm:1", "api_server:1", "telegram:5", "TELEGRAM:5", "telegram: 5", "telegram:-100:7",
    "telegram:@newsroom", "telegram:Family", "telegram:fam", "telegram:Family (group)", "telegram:nobody:7",
    "telegram:Us", "discord:12:34", "discord:#lobby", "discord:Guild/lobby", "discord:#lo", "slack:C0HOMEROOM",
    "slack:C0SIDEROOM", "slack:C0SIDEROOM:1.5", "slack:C0:1.5", "slack:#side", "slack:U0SOMEBODY", "slack:@somebody",
    "matrix:!a:b.org", "matrix:!a:b.org:$e", "signal:group:abc", "signal:+15550100123", "email:a@b.example",
    "feishu:oc_a1:t2", "mattermost:room:7", "bot-chat", "bot-chat:default", "bot-chat:nobody",
];

#[rustfmt::skip]
const ENV: [&str; 26] = [
    "TELEGRAM_BOT_TOKEN=1:CANARY-a", "SLACK_BOT_TOKEN=CANARY-b", "DISCORD_BOT_TOKEN=CANARY-c",
    "MATRIX_ACCESS_TOKEN=CANARY-d", "MATTERMOST_TOKEN=CANARY-e", "SIGNAL_HTTP_URL=http://127.0.0.1:9",
    "SIGNAL_ACCOUNT=+15550100999", "EMAIL_ADDRESS=bot@b.example",
    "EMAIL_PASSWORD=CANARY-h\nEMAIL_IMAP_HOST=127.0.0.1\nEMAIL_SMTP_HOST=127.0.0.1",
    "FEISHU_APP_ID=cli_a\nFEISHU_APP_SECRET=CANARY-f",
    "WHATSAPP_ENABLED=false", "WEBHOOK_ENABLED=true", "TELEGRAM_HOME_CHANNEL=111", "TELEGRAM_HOME_CHANNEL_THREAD_ID=3",
    "TELEGRAM_CRON_THREAD_ID=4", "SLACK_HOME_CHANNEL=C0HOMEROOM", "SLACK_HOME_CHANNEL_THREAD_ID=9.9",
    "DISCORD_HOME_CHANNEL=222", "MATRIX_HOME_ROOM=!h:b.org", "MATRIX_HOME_CHANNEL=!wrong:b.org",
    "EMAIL_HOME_ADDRESS=me@b.example", "NTFY_HOME_CHANNEL=alerts", "QQ_HOME_CHANNEL=333",
    "WHATSAPP_CLOUD_HOME_CHANNEL=444", "PAGER_HOME_CHANNEL=555", "WEATHER_KEY=CANARY-g",
];

#[rustfmt::skip]
const SKILLS: [(&str, &str); 10] = [
    ("plain", ""),
    ("keyed", "required_environment_variables: [WEATHER_KEY]"),
    ("recorded", "required_environment_variables:\n  - name: WEATHER_KEY\n    prompt: Key"),
    ("optional", "required_environment_variables: [{name: TIDE_KEY, optional: true}]"),
    ("older", "prerequisites: {env_vars: TIDE_KEY, commands: [nonesuch]}"),
    ("collected", "setup: {collect_secrets: [{env_var: WEATHER_KEY}]}"),
    ("filed", "required_credential_files: [{path: calendar_login.json}]"),
    ("commanded", "prerequisites: {commands: [nonesuch]}"),
    ("foreign", "platforms: [windows]\nrequired_environment_variables: [TIDE_KEY]"),
    ("native", "platforms: [macos, linux]"),
];

fn one_of<T: Clone>(dice: &mut Dice, all: &[T]) -> T {
    all[dice.below(all.len())].clone()
}

fn a_job(dice: &mut Dice, id: &str) -> Value {
    let origins = [
        Value::Null,
        json!({"platform": "telegram", "chat_id": "-300", "thread_id": "8"}),
        json!({"platform": "telegram", "chat_id": 111}),
        json!({"platform": "slack", "chat_id": "C0HOMEROOM", "thread_id": "1.1"}),
        json!({"platform": "slack", "chat_id": "C0SIDEROOM", "thread_id": "2.2"}),
        json!({"platform": "api_server", "chat_id": "request"}),
    ];
    let count = one_of(dice, &[1, 1, 1, 2, 3]);
    let parts: Vec<&str> = (0..count).map(|_| one_of(dice, &DELIVER)).collect();
    let mut fields =
        json!({"deliver": parts.join(", "), "origin": one_of(dice, &origins), "skills": []});
    match dice.below(8) {
        0 => fields["deliver"] = json!(parts),
        1 => fields["failure_deliver"] = json!(one_of(dice, &DELIVER)),
        2..=4 => {
            fields["skills"] = json!([one_of(dice, &SKILLS).0]);
            fields["deliver"] = json!("origin");
        }
        _ => {}
    }
    job(id, fields)
}

fn platforms(dice: &mut Dice) -> Value {
    let mut blocks = json!({});
    for (name, chat) in [
        ("telegram", "666"),
        ("slack", "C0SIDEROOM"),
        ("discord", "777"),
    ] {
        let home = json!({"platform": name, "chat_id": chat, "thread_id": one_of(dice, &[None, Some("6")])});
        let choices = [
            json!({}),
            json!({"enabled": true}),
            json!({"enabled": false}),
            json!({"enabled": true, "token": "CANARY-inline"}),
            json!({"home_channel": home}),
            json!({"home_channel": home}),
        ];
        blocks[name] = one_of(dice, &choices);
    }
    blocks
}

fn furnish(home: &Sandbox, dice: &mut Dice, prefix: &str, config: &str) {
    let write = |file: &str, text: String| home.write(format!("{prefix}{file}"), text);
    let preflight = dice.below(8) > 0;
    let platforms = platforms(dice);
    write(
        "config.yaml",
        format!("{CONFIG}{config}platforms: {platforms}\ncron: {{preflight: {preflight}}}\n"),
    );
    let variables = ENV.iter().filter(|_| dice.below(2) == 0);
    write(".env", variables.map(|line| format!("{line}\n")).collect());
    let directory = json!({"platforms": {
        "telegram": [{"id": "-55:2", "name": "Family", "type": "group"}, {"id": "56", "name": "Neighbours"}],
        "discord": [{"id": "77", "name": "lobby", "guild": "Guild"}, {"id": "78", "name": "logs", "guild": "Guild"}],
        "slack": [{"id": "C0SIDEROOM", "name": "side"}],
    }});
    write("channel_directory.json", directory.to_string());
    write(
        "channel_aliases.json",
        json!({"telegram": {"56": "Us"}}).to_string(),
    );
    for (name, needs) in SKILLS {
        let skill = format!("---\nname: {name}\ndescription: A skill.\n{needs}\n---\n\nDo it.\n");
        write(&format!("skills/{name}/SKILL.md"), skill);
    }
    if dice.below(2) == 0 {
        write("calendar_login.json", "{}".into());
    }
    let id = |number| format!("j{}-{number}", prefix.len());
    let jobs: Vec<Value> = (0..JOBS_A_PROFILE).map(|it| a_job(dice, &id(it))).collect();
    write("cron/jobs.json", json!({"jobs": jobs}).to_string());
}

/// From 0.21.5, whose gateway serves every profile, every other home has a second profile.
fn a_home(seed: u64, config_version: u64) -> Sandbox {
    let mut dice = Dice(seed);
    let home = home_with(&[]);
    let version = format!("_config_version: {config_version}\n");
    let routes = "profile_routes: [{platform: slack, chat_id: C0SIDEROOM, profile: lab}]\n";
    furnish(&home, &mut dice, "", &format!("{version}{routes}"));
    if config_version >= 42 && seed.is_multiple_of(2) {
        furnish(&home, &mut dice, "profiles/lab/", &version);
    }
    home
}

fn run(python: &Path, desk: &Sandbox, code: &str) -> Ran {
    let mut command = desk.program(python);
    command.env("HERMES_HOME", &desk.home).args(["-c", code]);
    Ran::from(command.output().unwrap()).exits(0)
}

/// Each answer as its targets, whether it is blocked, and whether it runs without a skill.
fn differences(home: &Sandbox, theirs: &Value) -> Vec<String> {
    let differing = |job: &Value| {
        let answer = &theirs[job["id"].as_str().unwrap()];
        let has = |code: &str| items(&job["findings"]).contains(&json!(code));
        let ours = json!([job["targets"], has("job-blocked"), has("skill-missing")]);
        let expected = json!([
            answer["targets"],
            !answer["blocked"].is_null(),
            answer["skips_a_skill"]
        ]);
        let asked = pick(&job["record"], "id deliver failure_deliver origin skills");
        (ours != expected).then(|| format!("{asked}\n  Steward: {ours}\n  Hermes: {answer}"))
    };
    home.listed(&["jobs"])
        .iter()
        .filter_map(differing)
        .collect()
}

#[test]
fn targets_and_preflight_are_what_hermes_works_out() {
    let seeds: u64 = std::env::var("RULES_SEEDS").map_or(12, |count| count.parse().unwrap());
    for python in hermes::all() {
        let desk = Sandbox::new();
        let ask =
            "from hermes_cli.config import DEFAULT_CONFIG as it; print(it['_config_version'])";
        let version = run(&python, &desk, ask).json().as_u64().unwrap();
        let homes: Vec<Sandbox> = (0..seeds).map(|seed| a_home(seed, version)).collect();
        for (seed, home) in homes.iter().enumerate() {
            for (path, bytes) in tree(&home.home) {
                let copy = Path::new("../homes").join(seed.to_string()).join(path);
                if let Some(bytes) = bytes {
                    desk.write(copy, bytes);
                }
            }
        }
        run(&python, &desk, include_str!("hermes_rules.py"));
        let mut found = Vec::new();
        for (seed, home) in homes.iter().enumerate() {
            let theirs = read_json(desk.beside(&format!("{seed}.json")));
            let own = differences(home, &theirs).into_iter();
            found.extend(own.map(|it| format!("seed {seed}: {it}")));
        }
        assert!(found.is_empty(), "{python:?}\n{}", found.join("\n"));
    }
}
