//! Writes one demo profile's rows and files, as Hermes would.

use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::script::{ChatScript, JobScript};
use crate::home::{CONFIG, DELIVERIES, EXECUTIONS, JOBS, NOTEPAD, STATE};
use crate::model::{Schedule, Status, Time, sha256};

pub type Written<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Scribe {
    pub dir: PathBuf,
    pub zone: TimeZone,
    state: Connection,
    executions: Connection,
}

#[derive(Clone, Default)]
pub struct SessionRow<'a> {
    pub id: String,
    pub source: &'a str,
    pub chat: Option<&'a ChatScript>,
    pub parent: Option<String>,
    pub started: Time,
    pub ended: Option<(Time, &'a str)>,
    pub system_prompt: &'a str,
    pub tokens: i64,
    pub priced: bool,
}

pub struct Turn<'a> {
    pub role: &'a str,
    pub text: &'a str,
    pub command: Option<&'a str>,
    pub active: bool,
}

impl<'a> Turn<'a> {
    pub fn said(role: &'a str, text: &'a str) -> Self {
        Self {
            role,
            text,
            command: None,
            active: true,
        }
    }

    /// A prompt, a tool call, its result and an answer.
    pub fn exchange(job: &'a JobScript) -> [Self; 4] {
        [
            Self::said("user", &job.prompt),
            Self {
                command: Some(&job.command),
                ..Self::said("assistant", "")
            },
            Self::said("tool", &job.result),
            Self::said("assistant", &job.answer),
        ]
    }
}

pub fn hex(seed: impl std::fmt::Debug, digits: usize) -> String {
    sha256(format!("{seed:?}"))[..digits].into()
}

pub fn ending_of(error: Option<&str>) -> Status {
    match error {
        Some(_) => Status::Failed,
        None => Status::Completed,
    }
}

impl ChatScript {
    fn key(&self, profile: Option<&str>) -> String {
        let profile = profile.unwrap_or("main");
        let place = format!("{}:{}:{}", self.platform, self.kind, self.chat);
        format!("agent:{profile}:{place}")
    }

    fn origin(&self) -> Value {
        json!({"platform": self.platform, "chat_id": self.chat, "chat_name": self.name, "chat_type": self.kind, "thread_id": null})
    }
}

impl Scribe {
    pub fn open(dir: &Path, zone: TimeZone) -> Written<Self> {
        let state = Connection::open(dir.join(STATE))?;
        let executions = Connection::open(dir.join(EXECUTIONS))?;
        for db in [&state, &executions].iter() {
            db.execute_batch(
                "PRAGMA synchronous=OFF; PRAGMA foreign_keys=OFF; PRAGMA cache_size=-65536; BEGIN",
            )?;
        }
        Ok(Self {
            dir: dir.into(),
            zone,
            state,
            executions,
        })
    }

    pub fn create(
        root: &Path,
        profile: &str,
        zone: TimeZone,
        config: &str,
        persona: &str,
    ) -> Written<Self> {
        let dir = if profile == "default" {
            root.into()
        } else {
            root.join("profiles").join(profile)
        };
        for folder in ["cron/output", "scripts"].iter() {
            std::fs::create_dir_all(dir.join(folder))?;
        }
        std::fs::write(dir.join(CONFIG), config)?;
        std::fs::write(dir.join("SOUL.md"), persona)?;
        let scribe = Self::open(&dir, zone)?;
        scribe
            .state
            .execute_batch(include_str!("../../assets/demo/state.sql"))?;
        scribe
            .executions
            .execute_batch(include_str!("../../assets/demo/cron.sql"))?;
        Ok(scribe)
    }

    pub fn commit(&self) -> Written {
        self.state.execute_batch("COMMIT")?;
        Ok(self.executions.execute_batch("COMMIT")?)
    }

    /// Completes a new profile. Indexes come last, which is faster.
    pub fn finish(self, jobs: &[(&JobScript, Value)], now: Time, wal: bool) -> Written {
        self.state
            .execute_batch(include_str!("../../assets/demo/state-indexes.sql"))?;
        self.commit()?;
        let notepad = Connection::open(self.dir.join(NOTEPAD))?;
        notepad.execute_batch(&format!(
            "PRAGMA synchronous=OFF; BEGIN; {}",
            crate::door::files::NOTEPAD_TABLE
        ))?;
        for (job, record) in jobs {
            let updated = record["last_run_at"]
                .as_str()
                .map_or(now.iso(&self.zone), Into::into);
            for (key, value) in &job.notes {
                notepad.execute(
                    "INSERT INTO cron_notepad VALUES (?, ?, ?, ?)",
                    params![record["id"].as_str(), key, value, updated],
                )?;
            }
            if let Some(script) = &job.script {
                std::fs::write(
                    self.dir.join("scripts").join(script),
                    format!("echo '{}'\n", job.answer),
                )?;
            }
        }
        notepad.execute_batch("COMMIT")?;
        if wal {
            for db in [&self.state, &self.executions, &notepad] {
                db.execute_batch("PRAGMA journal_mode=WAL")?;
            }
        }
        let records: Vec<_> = jobs.iter().map(|(_, record)| record).collect();
        let file = json!({"jobs": records, "updated_at": now.iso(&self.zone)});
        std::fs::write(self.dir.join(JOBS), format!("{file:#}"))?;
        Ok(heartbeat(&self.dir, now)?)
    }

    pub fn job(&self, id: &str, job: &JobScript, schedule: &Schedule, created: Time) -> Value {
        let stored = schedule.to_stored();
        json!({
            "id": id, "name": job.name, "prompt": job.prompt, "skills": [], "skill": null, "model": null, "provider": null,
            "provider_snapshot": null, "model_snapshot": null, "base_url": null, "script": job.script, "no_agent": job.script.is_some(),
            "context_from": null, "schedule_display": stored["display"], "schedule": stored, "repeat": {"times": null, "completed": 0},
            "enabled": !job.paused, "state": if job.paused { "paused" } else { "scheduled" }, "paused_at": null, "paused_reason": null,
            "created_at": created.iso(&self.zone), "next_run_at": null, "last_run_at": null, "last_status": null, "last_error": null,
            "last_delivery_error": null, "deliver": job.deliver, "origin": null, "enabled_toolsets": null, "workdir": null,
        })
    }

    pub fn cron_session_id(&self, job: &str, at: Time) -> String {
        format!("cron_{job}_{}", at.format(&self.zone, "%Y%m%d_%H%M%S"))
    }

    /// Writes or rewrites a session's row.
    pub fn session(&self, row: &SessionRow<'_>, messages: usize) -> Written {
        let sql = "INSERT OR REPLACE INTO sessions (id, source, session_key, chat_id, chat_type, \
                   display_name, origin_json, profile_name, model, model_config, system_prompt, \
                   parent_session_id, started_at, ended_at, end_reason, message_count, \
                   input_tokens, output_tokens, estimated_cost_usd, cost_status) VALUES (?, ?, ?, \
                   ?, ?, ?, ?, ?, 'house-large', '{}', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let profile = row.chat.and_then(|chat| chat.profile.as_deref());
        let chat = row.chat;
        let (cost, status) = if row.priced {
            (row.tokens as f64 * 3e-6, "estimated")
        } else {
            (0.0, "unknown")
        };
        self.state.prepare_cached(sql)?.execute(params![
            row.id,
            row.source,
            chat.map(|chat| chat.key(profile)),
            chat.map(|chat| &chat.chat),
            chat.map(|chat| &chat.kind),
            chat.map(|chat| &chat.name),
            chat.map(|chat| chat.origin().to_string()),
            profile,
            row.system_prompt,
            row.parent,
            row.started.epoch(),
            row.ended.map(|(at, _)| at.epoch()),
            row.ended.map(|(_, why)| why),
            messages as i64,
            row.tokens,
            row.tokens / 20,
            cost,
            status,
        ])?;
        Ok(())
    }

    /// Writes a delegate that does as much as its caller, on another model and mostly from the cache.
    pub fn delegate(&self, caller: &SessionRow<'_>, id: &str) -> Written {
        let sql = "INSERT OR REPLACE INTO sessions (id, source, model, parent_session_id, started_at, ended_at, \
                   end_reason, input_tokens, output_tokens, cache_read_tokens, estimated_cost_usd, cost_status) \
                   VALUES (?1, 'subagent', 'house-small', ?2, ?3 + 1, ?3 + 3, 'agent_close', ?4, ?4 / 20, \
                   ?4 * 3, ?4 * 3e-6, 'estimated')";
        let values = params![id, caller.id, caller.started.epoch(), caller.tokens];
        self.state.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    pub fn message(&self, session: &str, at: Time, turn: &Turn<'_>) -> Written {
        let call = |command| {
            json!([{"id": "call_1", "type": "function", "function": {"name": "terminal", "arguments": json!({"command": command}).to_string()}}]).to_string()
        };
        let tool = turn.role == "tool";
        let sql = "INSERT INTO messages (session_id, role, content, tool_calls, tool_call_id, \
                   tool_name, timestamp, active) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            session,
            turn.role,
            turn.text,
            turn.command.map(call),
            tool.then_some("call_1"),
            tool.then_some("terminal"),
            at.epoch(),
            turn.active
        ];
        Ok(self.state.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    pub fn conversation(&self, row: &SessionRow<'_>, turns: &[Turn<'_>]) -> Written {
        self.session(row, turns.len())?;
        for (turn, second) in turns.iter().zip(1..) {
            self.message(&row.id, row.started.plus(second), turn)?;
        }
        Ok(())
    }

    /// Makes the session the chat's current one.
    pub fn bind(&self, chat: &ChatScript, session: &str, at: Time) -> Written {
        let key = chat.key(chat.profile.as_deref());
        let when = at.format(crate::model::time::host_zone(), "%Y-%m-%dT%H:%M:%S");
        let entry = json!({"session_key": key, "session_id": session, "created_at": when, "updated_at": when, "display_name": chat.name, "origin": chat.origin()});
        let scope = self.dir.join("sessions");
        let values = params![scope.to_string_lossy(), key, entry.to_string(), at.epoch()];
        Ok(self
            .state
            .prepare_cached("INSERT OR REPLACE INTO gateway_routing VALUES (?, ?, ?, ?)")?
            .execute(values)
            .map(drop)?)
    }

    pub fn reply(&self, chat: &ChatScript, at: Time) -> Written {
        let error = matches!(&*chat.state, "failed" | "abandoned")
            .then_some("403: the bot may not post here");
        let sql = "INSERT OR REPLACE INTO delivery_obligations (obligation_id, session_key, \
                   platform, chat_id, content, state, created_at, updated_at, last_error) VALUES \
                   (?, ?, ?, ?, ?, ?, ?7, ?7, ?)";
        let values = params![
            hex((&chat.chat, at), 24),
            chat.key(None),
            chat.platform,
            chat.chat,
            chat.answer,
            chat.state,
            at.epoch(),
            error
        ];
        Ok(self.state.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    /// Writes or rewrites a fire's row, and returns its id.
    pub fn fire(
        &self,
        job: &str,
        claimed: Time,
        status: &Status,
        finished: Option<Time>,
        error: Option<&str>,
    ) -> Written<String> {
        let id = hex((job, claimed), 32);
        let sql = "INSERT OR REPLACE INTO executions VALUES (?, ?, 'builtin', 'demo', ?, NULL, ?, \
                   ?5, ?5, ?, ?, NULL)";
        let values = params![
            id,
            job,
            std::process::id(),
            status.word(),
            claimed.iso(&self.zone),
            finished.map(|at| at.iso(&self.zone)),
            error
        ];
        self.executions.prepare_cached(sql)?.execute(values)?;
        Ok(id)
    }

    /// The record that later releases keep of a fire's own delivery.
    pub fn receipt(&self, fire: &str, job: &JobScript, at: Time) -> Written {
        let db = Connection::open(self.dir.join(DELIVERIES))?;
        db.execute_batch(&format!(
            "PRAGMA synchronous=OFF; {}",
            crate::door::files::DEMO_QUEUE_TABLE
        ))?;
        let sql = "INSERT INTO deliveries VALUES (?, ?, '', 'delivered', ?3, ?3, NULL)";
        let queued = json!({"deliver": job.deliver}).to_string();
        db.execute(sql, [fire, &queued, &at.iso(&self.zone)])?;
        let sql = "UPDATE executions SET delivery_outcome = 'delivered' WHERE id = ?";
        Ok(self.executions.execute(sql, [fire]).map(drop)?)
    }

    pub fn output(&self, id: &str, job: &JobScript, at: Time, error: Option<&str>) -> Written {
        let header = format!(
            "**Job ID:** {id}\n**Run Time:** {}",
            at.format(&self.zone, "%Y-%m-%d %H:%M:%S")
        );
        let name = &job.name;
        let prompt = &job.prompt;
        let answer = &job.answer;
        let text = match (&job.script, error) {
            (Some(_), None) => {
                format!(
                    "# Cron Job: {name}\n\n{header}\n**Mode:** no_agent \
                     (script)\n\n---\n\n{answer}\n"
                )
            }
            (Some(_), Some(error)) => format!(
                "# Cron Job: {name}\n\n{header}\n**Mode:** no_agent (script)\n**Status:** script \
                 failed\n\n{error}\n"
            ),
            (None, None) => {
                format!(
                    "# Cron Job: {name}\n\n{header}\n\n## Prompt\n\n{prompt}\n\n## \
                     Response\n\n{answer}\n"
                )
            }
            (None, Some(error)) => {
                format!(
                    "# Cron Job: {name} (FAILED)\n\n{header}\n\n## Prompt\n\n{prompt}\n\n## \
                     Error\n\n{error}\n"
                )
            }
        };
        let folder = self.dir.join("cron/output").join(id);
        std::fs::create_dir_all(&folder)?;
        Ok(std::fs::write(
            folder.join(at.format(&self.zone, "%Y-%m-%d_%H-%M-%S.md")),
            text,
        )?)
    }

    /// Updates a job's record after a run.
    pub fn mark(
        &self,
        record: &mut Value,
        at: Time,
        error: Option<&str>,
        delivery_error: Option<&str>,
    ) {
        record["last_run_at"] = at.iso(&self.zone).into();
        record["last_status"] = if error.is_some() { "error" } else { "ok" }.into();
        record["last_error"] = error.into();
        record["last_delivery_error"] = delivery_error.into();
        record["repeat"] = json!({"times": record["repeat"]["times"], "completed": record["repeat"]["completed"].as_u64().unwrap_or(0) + 1});
    }
}

pub fn heartbeat(dir: &Path, now: Time) -> std::io::Result<()> {
    for name in ["ticker_heartbeat", "ticker_last_success"] {
        crate::durable::replace(
            &dir.join("cron").join(name),
            now.epoch().to_string().as_bytes(),
            0o644,
        )?;
    }
    Ok(())
}
