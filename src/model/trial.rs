//! A trial: one run of a job's draft under a throwaway home, as far as it has got.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::session::Usage;
use crate::syntax::loose;

/// What the process that runs a trial reports.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Happening {
    Prompt {
        prompt: String,
        system: Option<String>,
    },
    Call(Call),
    Result {
        id: String,
        result: String,
        blocked: bool,
    },
    /// The total so far.
    Used {
        usage: Usage,
    },
    Remark {
        text: String,
    },
    End(Ending),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub ok: bool,
    pub answer: String,
    pub error: Option<String>,
    /// The output file that a real run would have saved.
    pub document: String,
    pub cut: Option<Cut>,
    /// The job's whole notepad afterwards, if the run started.
    pub notes: Option<BTreeMap<String, String>>,
}

/// Why a run was ended before it had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    Stopped,
    TimeLimit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    #[serde(skip_serializing)]
    pub id: String,
    pub name: String,
    pub arguments: Value,
    pub by_delegate: bool,
    /// `None` while the tool runs.
    pub result: Option<String>,
    pub blocked: bool,
}

/// A note that the run set or deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NoteWritten {
    pub key: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Its members are the `trial` of `steward job try --json`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Trial {
    pub ok: bool,
    pub answer: Option<String>,
    pub error: Option<String>,
    pub cut_short: Option<Cut>,
    pub tool_calls: Vec<Call>,
    pub usage: Usage,
    /// The chats that would have got the answer, or the notice of a failure.
    pub would_go_to: Vec<String>,
    /// Why a real run would have sent nothing, although it succeeded.
    pub silent_because: Option<&'static str>,
    pub notes: Vec<NoteWritten>,
    pub prompt: Option<String>,
    pub system_prompt: Option<String>,
    /// The newest answer that the job has given for real.
    pub last_answer: Option<String>,
    pub remarks: Vec<String>,
    /// The demo made it up.
    pub pretended: bool,
}

impl Call {
    pub fn label(&self) -> String {
        let caller = if self.by_delegate { "delegate: " } else { "" };
        format!("{caller}{}", self.name)
    }

    /// The arguments for a person. A single one needs no name.
    pub fn asked(&self) -> String {
        let members: Vec<_> = loose::members(&self.arguments).collect();
        match members[..] {
            [] if self.arguments.is_object() => String::new(),
            [] => loose::show(&self.arguments),
            [(_, only)] => loose::show(only),
            _ => {
                let named =
                    |(name, value): &(&String, &Value)| format!("{name}: {}", loose::show(value));
                members.iter().map(named).collect::<Vec<_>>().join(", ")
            }
        }
    }

    /// The result for a person: a command's error or output rather than the JSON around it.
    pub fn answered(&self) -> Option<String> {
        let result = self.result.as_ref()?;
        let mut values = serde_json::Deserializer::from_str(result).into_iter::<Value>();
        let value = values.next().and_then(Result::ok).unwrap_or_default();
        let texts = ["error", "output", "content"].map(|key| value[key].as_str());
        let said = texts
            .into_iter()
            .flatten()
            .find(|text| !text.trim().is_empty());
        Some(match (value["exit_code"].as_i64(), said) {
            (Some(code @ 1..), Some(said)) => format!("exit {code}: {said}"),
            (_, Some(said)) => said.into(),
            (Some(code), None) => format!("exit {code}, with no output"),
            (None, None) => result.clone(),
        })
    }
}

impl Trial {
    /// Adds what has happened. The ending needs the plan to be understood, so it is left to the engine.
    pub fn follow(&mut self, happening: &Happening) {
        match happening {
            Happening::Prompt { prompt, system } => {
                self.prompt = Some(prompt.clone());
                self.system_prompt = system.clone();
            }
            Happening::Call(call) => self.tool_calls.push(call.clone()),
            Happening::Result {
                id,
                result,
                blocked,
            } => {
                if let Some(call) = self.tool_calls.iter_mut().rfind(|call| call.id == *id) {
                    call.result = Some(result.clone());
                    call.blocked = *blocked;
                }
            }
            Happening::Used { usage } => self.usage = *usage,
            Happening::Remark { text } => self.remarks.push(text.clone()),
            Happening::End(_) => {}
        }
    }

    pub fn cost_words(&self) -> String {
        match (self.pretended, self.usage.tokens, self.cut_short) {
            (true, ..) => "nothing; the demo only pretends".into(),
            (_, 0, None) => "no use of a model was recorded".into(),
            (_, 0, Some(_)) => {
                "none was recorded; a request that was under way may be charged".into()
            }
            (_, _, None) => self.usage.words(),
            (_, _, Some(_)) => {
                format!("{}, and any request that was under way", self.usage.words())
            }
        }
    }

    pub fn destination_words(&self) -> String {
        let chats = self.would_go_to.join(", ");
        match self.silent_because {
            _ if self.cut_short.is_some() => "nothing".into(),
            Some(why) => format!("nothing, and a real run would send nothing: {why}"),
            None if chats.is_empty() => "nothing, and a real run would reach no chat".into(),
            None if self.ok => format!("nothing; a real run would send this to {chats}"),
            None => format!("nothing; a real run would report the failure to {chats}"),
        }
    }

    /// What follows the answer, with a label for each line.
    pub fn facts(&self) -> Vec<(String, String)> {
        let mut facts = vec![
            ("sent".into(), self.destination_words()),
            ("cost".into(), self.cost_words()),
        ];
        for NoteWritten { key, after, .. } in &self.notes {
            let what = match after {
                Some(value) => format!("would set {key} to {value}"),
                None => format!("would delete {key}"),
            };
            facts.push(("note".into(), what));
        }
        facts
    }
}
