//! The tool calls of a fire, and what they come to.

use serde::Serialize;
use serde_json::Value;

use super::{FireId, JobRef, SessionId, Time};

/// The sessions that a chain handed work to, at any depth.
#[derive(Clone, Debug, Default)]
pub struct Delegates {
    pub sessions: Vec<SessionId>,
    /// A delegate that was compressed has several sessions, and counts once.
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallResult {
    /// It has none yet, or its run ended first.
    Awaited,
    Done,
    Failed,
    /// Hermes would not carry it out, for this reason.
    Blocked(String),
    /// The model named a tool that it was not offered.
    NoSuchTool,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub result: CallResult,
}

impl Call {
    /// The argument that says most about it.
    pub fn subject(&self) -> Option<&str> {
        let keys = ["command", "path", "code", "goal", "query", "url"];
        keys.iter().find_map(|key| self.arguments[*key].as_str())
    }

    /// These only lead the model to other tools.
    pub fn is_lookup(&self) -> bool {
        ["tool_search", "tool_describe", "tool_call"].contains(&self.tool.as_str())
    }

    fn files(&self) -> Vec<String> {
        const HEADS: [&str; 3] = ["*** Add File:", "*** Update File:", "*** Delete File:"];
        let patch = self.arguments["patch"].as_str().unwrap_or_default();
        let patched = patch
            .lines()
            .filter_map(|line| HEADS.iter().find_map(|head| line.strip_prefix(head)));
        let paths = self.arguments["path"].as_str().into_iter().chain(patched);
        paths.map(|path| path.trim().into()).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct BlockedCall {
    pub tool: String,
    pub subject: Option<String>,
    pub reason: String,
}

/// What a fire and its delegates did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Activity {
    pub commands: Vec<String>,
    /// By the file tools. What a command wrote is not recorded.
    pub files_written: Vec<String>,
    pub delegates: usize,
    pub blocked: Vec<BlockedCall>,
}

impl Activity {
    pub fn of(calls: &[Call], delegates: &Delegates) -> Self {
        let mut activity = Self {
            delegates: delegates.count,
            ..Self::default()
        };
        for call in calls {
            let subject = call.subject().map(String::from);
            match (&call.result, call.tool.as_str()) {
                (CallResult::NoSuchTool, _) => {}
                (CallResult::Blocked(reason), _) => activity.blocked.push(BlockedCall {
                    tool: call.tool.clone(),
                    subject,
                    reason: reason.clone(),
                }),
                (_, "terminal") => activity.commands.extend(subject),
                (CallResult::Done, "write_file" | "patch") => {
                    for file in call.files() {
                        if !activity.files_written.contains(&file) {
                            activity.files_written.push(file);
                        }
                    }
                }
                _ => {}
            }
        }
        activity
    }
}

/// How far a running fire has got.
#[derive(Clone, Debug)]
pub struct UnderWay {
    pub seconds: i64,
    /// The tool that has yet to answer.
    pub tool: Option<String>,
    /// What that was asked, masked and cut short.
    pub subject: Option<String>,
}

impl UnderWay {
    /// To the minute, since that is how often a quiet screen is drawn again.
    pub fn elapsed(&self) -> String {
        if self.seconds < super::MINUTE {
            return "<1m".into();
        }
        super::time::span(self.seconds)
    }

    pub fn words(&self) -> String {
        let tool = self.tool.iter().map(|tool| format!(", in {tool}"));
        let subject = self.subject.iter().map(|subject| format!(": {subject}"));
        format!("for {}", self.elapsed()) + &tool.chain(subject).collect::<String>()
    }
}

/// A fire whose claim Steward withdrew.
#[derive(Clone, Debug)]
pub struct Stopped {
    pub job: JobRef,
    pub fire: FireId,
    pub by: String,
    pub at: Time,
}

/// Whether a fire's error says that Hermes ended it because its claim was gone.
pub fn is_lost_claim(error: Option<&str>) -> bool {
    error.is_some_and(|error| error.starts_with("Fire claim ownership lost"))
}
