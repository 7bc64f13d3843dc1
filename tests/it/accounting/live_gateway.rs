//! Hermes's real gateway on the real clock, with a scripted model and chats that keep every post.

use crate::support::{Sandbox, eventually, fixture};
use crate::writing::bench::{Bench, NEWEST_MARK, text};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Child;

const CONFIG: &str =
    "model: {default: house-large, provider: custom, base_url: 'MODEL_URL', api_key: CANARY-model}
timezone: UTC
agent: {api_max_retries: 1}
curator: {enabled: false}
model_catalog: {enabled: false}
security: {tirith_enabled: false, allow_lazy_installs: false}
updates: {check: false}
";
const ROUTES: &str = "gateway:
  multiplex_profiles: true
  profile_routes: [{name: lab, platform: telegram, chat_id: '-900', profile: lab}]
";

pub struct Live {
    pub bench: Bench,
    gateway: Option<Child>,
}

impl Live {
    /// The root has a Telegram bot, whose home channel is 111. The profile `lab` borrows it for the chat -900.
    pub fn new(python: PathBuf) -> Self {
        let bench = Bench::on(Sandbox::empty(), Some(python));
        bench.write("config.yaml", format!("{CONFIG}{ROUTES}{NEWEST_MARK}"));
        bench.write(
            ".env",
            "TELEGRAM_BOT_TOKEN=1:CANARY-bot\nTELEGRAM_HOME_CHANNEL=111\nTELEGRAM_ALLOWED_USERS=777\n",
        );
        bench.write("profiles/lab/config.yaml", format!("{CONFIG}{NEWEST_MARK}"));
        let live = Self {
            bench,
            gateway: None,
        };
        live.put("posts.jsonl", "");
        live
    }

    pub fn start(&mut self) {
        let bench = &self.bench;
        let log = std::fs::File::create(bench.beside("gateway.out")).unwrap();
        let mut command = bench.program(bench.python.as_ref().unwrap());
        command
            .arg(fixture("live_gateway.py"))
            .arg(bench.beside("chats"))
            .args(["hermes", "gateway", "run"])
            .env("HERMES_HOME", &bench.home)
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let gateway = self.gateway.insert(command.spawn().unwrap());
        eventually("the gateway's scheduler", || {
            let said = || std::fs::read_to_string(bench.beside("gateway.out")).unwrap();
            assert!(gateway.try_wait().unwrap().is_none(), "{}", said());
            bench.beside("chats/ready").exists().then_some(())
        });
    }

    /// Writes one of the files that `fixtures/live_gateway.py` lists, all at once.
    pub fn put(&self, file: &str, text: &str) {
        self.bench.write("../draft", text);
        let path = self.bench.beside("chats").join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::rename(self.bench.beside("draft"), path).unwrap();
    }

    pub fn remove(&self, file: &str) {
        std::fs::remove_file(self.bench.beside("chats").join(file)).unwrap();
    }

    /// The chat of each post that holds these words, sorted.
    pub fn chats_with(&self, words: &str) -> Vec<String> {
        let posts = std::fs::read_to_string(self.bench.beside("chats/posts.jsonl")).unwrap();
        let posts = posts
            .lines()
            .filter_map(|it| serde_json::from_str::<Value>(it).ok());
        let fitting = posts.filter(|post| text(&post["text"]).contains(words));
        let mut chats: Vec<String> = fitting.map(|post| text(&post["chat"]).into()).collect();
        chats.sort();
        chats
    }

    /// The tools that the model was last offered with a prompt that has it run this command.
    pub fn last_offered(&self, command: &str) -> Vec<String> {
        let offers = std::fs::read_to_string(self.bench.beside("chats/offers.jsonl")).unwrap();
        let mut offers = offers
            .lines()
            .filter_map(|it| serde_json::from_str::<(String, Vec<String>)>(it).ok());
        offers.rfind(|(own, _)| own == command).unwrap().1
    }

    /// Runs a line of Python beside the gateway, as Hermes's own commands do.
    pub fn python(&self, code: &str) {
        let mut command = self.bench.program(self.bench.python.as_ref().unwrap());
        command
            .env("HERMES_HOME", &self.bench.home)
            .args(["-c", code]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Some(gateway) = &mut self.gateway {
            // It may have ended by itself.
            let _ = gateway.kill();
            gateway.wait().unwrap();
        }
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.bench.home.join("logs/errors.log"));
            eprintln!("logs/errors.log:\n{}", log.unwrap_or_default());
        }
    }
}
