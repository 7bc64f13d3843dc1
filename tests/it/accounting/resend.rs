//! Sending an answer again, through Hermes's real gateway to a chat platform on loopback.

use crate::reading::kit::{NOW, home_with, job};
use crate::support::{CONFIG, Sandbox, cannot_run, eventually, fixture, hermes};
use crate::writing::bench::{A, Bench, expect, record, row, with};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

const RESEND: &[&str] = &["resend", "fire-1"];

#[derive(Default)]
struct Platform {
    refusing: Vec<&'static str>,
    /// The chat and text of each post that was accepted.
    posts: Vec<Value>,
}

struct Gateway {
    process: Child,
    platform: Arc<Mutex<Platform>>,
}

impl Gateway {
    fn start(bench: &Bench) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port().to_string();
        let platform = Arc::new(Mutex::new(Platform::default()));
        let shared = platform.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let post: Value =
                    serde_json::from_str(&BufReader::new(&stream).lines().next().unwrap().unwrap())
                        .unwrap();
                let mut platform = shared.lock().unwrap();
                let is_refused = platform.refusing.iter().any(|chat| post["chat"] == *chat);
                platform.posts.extend((!is_refused).then_some(post));
                writeln!(stream, "{}", if is_refused { "403: not here" } else { "" }).unwrap();
            }
        });
        let mut command = bench.program(bench.python.as_ref().unwrap());
        command
            .arg(fixture("loopback_gateway.py"))
            .arg(port)
            .env("HERMES_HOME", &bench.home);
        let process = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let gateway = Self { process, platform };
        eventually("the gateway's first tick", || {
            bench
                .home
                .join("cron/ticker_heartbeat")
                .exists()
                .then_some(())
        });
        gateway
    }

    fn chats(&self) -> Vec<String> {
        self.platform
            .lock()
            .unwrap()
            .posts
            .iter()
            .map(|post| post["chat"].as_str().unwrap().into())
            .collect()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn has_queue(python: &PathBuf) -> bool {
    let look = "import importlib.util as u, os, sys; \
        sys.exit('delivery_queue.py' not in os.listdir(os.path.dirname(u.find_spec('cron').origin)))";
    Sandbox::empty()
        .program(python)
        .args(["-c", look])
        .status()
        .unwrap()
        .success()
}

/// A job for three chats, whose last answer reached only the first.
fn undelivered(python: PathBuf) -> Bench {
    let bench = Bench::on(Sandbox::new(), Some(python));
    bench.write(
        "config.yaml",
        format!("{CONFIG}platforms:\n  telegram:\n    enabled: true\n"),
    );
    bench.write(".env", "TELEGRAM_BOT_TOKEN=1:CANARY-not-a-token\n");
    let last_run = json!({
        "deliver": "telegram:1,telegram:2,telegram:3", "last_run_at": "2026-06-15T11:00:30+00:00", "last_status": "ok",
        "last_delivery_error": "403 (target telegram:2); 403 (target telegram:3)",
    });
    bench.put_jobs(&[with(record(A, "a"), last_run)]);
    bench.add_fire(A, json!({"id": "fire-1"}));
    let output = "# Cron Job: a\n\n## Prompt\n\nSay hello.\n\n## Response\n\nHello, all.\n";
    bench.write(format!("cron/output/{A}/2026-06-15_11-00-20.md"), output);
    bench
}

fn with_queue() -> Option<Bench> {
    let python = hermes::all().into_iter().find(has_queue);
    if python.is_none() {
        cannot_run("STEWARD_TEST_HERMES names no Hermes with a delivery queue");
    }
    python.map(undelivered)
}

fn verdict(bench: &Bench) -> Value {
    bench.json(&["fires"])["fires"][0]["verdict"].clone()
}

#[test]
fn only_the_chats_that_lack_the_answer_get_it() {
    let Some(bench) = with_queue() else { return };
    expect(&bench.blocked(RESEND), "a", "refused", "no live gateway");
    let gateway = Gateway::start(&bench);
    bench
        .run(RESEND)
        .exits(3)
        .says("+ to: telegram:2, telegram:3")
        .says("+ text: Hello, all.")
        .says("cannot be undone");

    gateway.platform.lock().unwrap().refusing = vec!["3"];
    let half = bench
        .agreed(RESEND)
        .exits(1)
        .says("telegram:2: delivered; telegram:3: failed")
        .json();
    assert_eq!(
        (&row(&half, "a")["outcome"], verdict(&bench)),
        (&json!("not-applied"), json!("not-delivered"))
    );
    bench
        .run(&["check"])
        .says("not delivered to telegram:3")
        .says("its resend to telegram:3 is failed");

    gateway.platform.lock().unwrap().refusing.clear();
    assert_eq!(row(&bench.done(RESEND), "a")["outcome"], "applied");
    assert_eq!(verdict(&bench), "delivered");
    assert!(!bench.run(&["check"]).stdout.contains("deliver"));
    expect(
        &bench.done(RESEND),
        "a",
        "stamp",
        "no target is known to lack the message",
    );
    bench.done(&["resend", "fire-1", "--to", "telegram:9"]);
    assert_eq!(gateway.chats(), ["2", "3", "9"]);
    let text = gateway.platform.lock().unwrap().posts[0]["text"].to_string();
    assert!(
        text.contains("Hello, all.") && !text.contains("Say hello"),
        "{text}"
    );
}

#[test]
fn a_kill_at_any_step_never_sends_twice() {
    let Some(bench) = with_queue() else { return };
    let gateway = Gateway::start(&bench);
    let steps = [
        "locked",
        "captured",
        "intended",
        "written",
        "read-back",
        "committed",
    ];
    for step in steps {
        let chat = format!("telegram:{step}");
        let resend = ["resend", "fire-1", "--to", &chat, "--yes"];
        assert_eq!(
            bench
                .command(&resend)
                .env("STEWARD_FAILPOINT", step)
                .output()
                .unwrap()
                .status
                .code(),
            None
        );
        // While the queue still holds it, the second try is refused.
        eventually("the resend to settle", || {
            (bench.run(&resend).code == Some(0)).then_some(())
        });
    }
    assert_eq!(gateway.chats(), steps);
}

#[test]
fn a_hermes_with_no_queue_refuses() {
    let Some(python) = hermes::released() else {
        return;
    };
    expect(
        &undelivered(python).blocked(RESEND),
        "a",
        "refused",
        "needs the delivery queue",
    );
}

#[test]
fn it_is_refused_for_a_local_job_and_while_hermes_may_still_deliver() {
    let home = home_with(&[
        job("j", json!({"deliver": "telegram:7"})),
        job("k", json!({})),
    ])
    .with_flags(&["--door", "files"]);
    for id in ["j", "k"] {
        home.add_fire(id, json!({}));
        home.write(
            format!("cron/output/{id}/2026-06-15_11-00-20.md"),
            "# Cron Job: j\n\n## Prompt\n\nGo.\n\n## Response\n\nDone.\n",
        );
    }
    home.run(&["resend", "fire-k"])
        .exits(3)
        .says("keeps its output local");
    home.run(&["resend", "fire-j", "--to", "telegarm:1"])
        .exits(3)
        .says("leads to no chat");
    home.execute(
        "cron/deliveries.db",
        &format!(
            "CREATE TABLE deliveries (execution_id, job_json, content, status, created_at);
         INSERT INTO deliveries VALUES ('fire-j', '{{}}', 'Done.', 'pending', '{NOW}')"
        ),
    );
    home.run(&["resend", "fire-j"])
        .exits(3)
        .says("may still deliver it to telegram:7");
}
