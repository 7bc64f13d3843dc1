//! Every kind of write, met by a real Hermes writer after Steward's last look at the home.
//! A purge is the exception, since it writes only the ledger.

use super::rival::{Gate, Move, Remains, Rival, THEIRS};
use crate::reading::kit::Dice;
use crate::support::{CONFIG, Sandbox, eventually, hermes};
use crate::writing::bench::{APPLY, Bench, SETUP, hourly, record, rows, text, with};
use serde_json::{Value, json};
use std::path::Path;
use std::time::Duration;

const SEED: u64 = 11;
const OURS: &str = "Ours.";
const EARLIER: &str = "Earlier.";
const SNAPSHOT: &str = "state-snapshots/20260101-000000/cron/jobs.json";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Edit,
    Pause,
    Resume,
    Trigger,
    Delete,
    Restore,
    /// A restore from one of Hermes's snapshots.
    Revive,
    /// A move out of the rival's profile.
    MoveOut,
    MoveIn,
    Create,
    Setting,
    Note,
    Stop,
    Resend,
}

/// Each kind of write, the order of it that is met, how many applies and rows it gets, and the rival's moves.
#[rustfmt::skip]
const ROUNDS: [(Kind, &str, usize, usize, &[Move]); 16] = {
    use Move::*;
    [
        (Kind::Edit, "update", 1, 40, &[Prompt, Pause, Run, Remove]),
        (Kind::Pause, "update", 1, 24, &[Prompt, Pause, Run, Remove]),
        (Kind::Resume, "update", 1, 24, &[Prompt, Pause, Output, Remove]),
        (Kind::Trigger, "trigger", 1, 24, &[Prompt, Pause, Output, Remove]),
        (Kind::Delete, "delete", 1, 42, &[Prompt, Pause, Run, Output, Note]),
        (Kind::Restore, "output", 1, 12, &[TakeId, Output, Note]),
        (Kind::Restore, "append", 1, 12, &[TakeId, Output, Note]),
        (Kind::Revive, "append", 1, 8, &[TakeId, Output]),
        (Kind::MoveOut, "delete", 1, 20, &[Prompt, Pause, Run, Output, Note]),
        (Kind::MoveIn, "output", 1, 12, &[TakeId, Output, Note]),
        (Kind::MoveIn, "append", 1, 12, &[TakeId, Output, Note]),
        (Kind::Create, "create", 1, 16, &[TakeName, Output]),
        (Kind::Setting, "config", 1, 10, &[Setting, Run]),
        (Kind::Note, "note", 12, 1, &[Note, Run, Remove]),
        (Kind::Stop, "emergency_stop", 4, 1, &[Stop, Run]),
        (Kind::Resend, "resend", 9, 1, &[Enqueue, Run, Remove]),
    ]
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Timing {
    /// The rival has written before the order reaches Hermes.
    First,
    /// It holds the jobs lock as the order arrives, and then writes.
    UnderLock,
    /// It writes this long after the order, so either can be first.
    Racing(Duration),
}

#[derive(Debug)]
struct Trial {
    kind: Kind,
    /// The job's id, and also its name and its key.
    id: String,
    its_move: Move,
    timing: Timing,
    /// Whether the move did anything; `None` until it is made.
    took: Option<bool>,
}

impl Trial {
    /// Trials in a row go through every move with every timing. The dice set the pace of each race.
    fn draw(kind: Kind, number: usize, moves: &[Move], dice: &mut Dice) -> Self {
        // Hermes has no lock for the config or the stop, so a true race there is a known limit.
        let timings = match kind {
            Kind::Setting | Kind::Stop => 1,
            Kind::Resend => 3,
            _ => 4,
        };
        Self {
            kind,
            id: format!("abc{number:09}"),
            its_move: moves[number % moves.len()],
            timing: match number / moves.len() % timings {
                0 => Timing::First,
                1 => Timing::UnderLock,
                _ => Timing::Racing(Duration::from_micros(dice.below(30_000) as u64)),
            },
            took: None,
        }
    }

    /// The rival's move replaces what Steward writes, if it comes second.
    fn is_contested(&self) -> bool {
        matches!(
            (self.kind, self.its_move),
            (_, Move::Remove)
                | (Kind::Edit, Move::Prompt)
                | (Kind::Pause | Kind::Resume | Kind::Trigger, Move::Pause)
                | (Kind::Note, Move::Note)
        )
    }

    /// The move touches nothing that the write rests on, so it is no reason to refuse.
    fn is_harmless(&self) -> bool {
        !matches!(self.kind, Kind::Delete | Kind::MoveOut)
            && matches!(self.its_move, Move::Run | Move::Output | Move::Enqueue)
    }
}

struct Arena {
    bench: Bench,
    /// The profile `other`, to read and seed. The rival writes only the root.
    other: Bench,
    gate: Gate,
    rival: Rival,
    has_notepad: bool,
}

impl Arena {
    fn new(python: &Path) -> Self {
        let sandbox = Sandbox::new();
        let gate = Gate::before(python, sandbox.beside("gate"));
        let mut rival = Rival::start(&sandbox, python);
        let interpreter = gate.interpreter();
        let mut other = Sandbox::empty();
        other.home = sandbox.home.join("profiles/other");
        Self {
            other: Bench::on(other, None),
            bench: Bench {
                sandbox: sandbox.with_flags(&["--hermes", interpreter.to_str().unwrap()]),
                python: Some(python.into()),
            },
            has_notepad: rival.has("cron.notepad"),
            gate,
            rival,
        }
    }

    fn can_write(&mut self, kind: Kind) -> bool {
        match kind {
            Kind::Note => self.has_notepad,
            Kind::Stop => self.rival.has("agent.estop"),
            Kind::Resend => self.rival.has("cron.delivery_queue"),
            _ => true,
        }
    }

    /// Starts afresh, with a job, an output and a note for each id.
    fn reset(&self, kind: Kind, ids: &[&str]) {
        let bench = &self.bench;
        let _ = std::fs::remove_dir_all(bench.state.join("homes"));
        let _ = std::fs::remove_file(bench.home.join("ESTOP"));
        let _ = std::fs::remove_dir_all(bench.home.join("profiles"));
        bench.write("config.yaml", CONFIG);
        bench.put_jobs(&[]);
        if matches!(kind, Kind::MoveOut | Kind::MoveIn) {
            self.other.write("config.yaml", CONFIG);
        }
        let holder = if kind == Kind::MoveIn {
            &self.other
        } else {
            bench
        };
        let more = match kind {
            Kind::Resume => json!({"enabled": false, "state": "paused"}),
            Kind::Resend => json!({"deliver": "telegram:1"}),
            _ => json!({}),
        };
        let jobs: Vec<_> = ids
            .iter()
            .map(|id| with(record(id, id), more.clone()))
            .collect();
        match kind {
            Kind::Create => {}
            Kind::Revive => bench.write(SNAPSHOT, json!({"jobs": jobs}).to_string()),
            _ => holder.put_jobs(&jobs),
        }
        for id in ids {
            holder.write(format!("cron/output/{id}/2026-01-01_00-00-00.md"), EARLIER);
            if self.has_notepad {
                holder.put_note(id, "cursor", EARLIER);
            }
        }
    }

    /// Readies the home, and gives the command that writes once for each id.
    fn prepare<'a>(&self, kind: Kind, ids: &[&'a str]) -> Vec<&'a str> {
        let bench = &self.bench;
        let jobs = |prompt| -> Value { ids.iter().map(|id| (*id, hourly(prompt))).collect() };
        let on_each = |words: &[&'a str]| [words, ids].concat();
        self.reset(kind, ids);
        match kind {
            Kind::Edit => {
                bench.declare(json!({"jobs": jobs("Say hello.")}));
                bench.done(&["adopt", "--all", "--setup", SETUP]);
                bench.declare(json!({"jobs": jobs(OURS)}));
                APPLY.into()
            }
            Kind::Create => {
                bench.declare(json!({"jobs": jobs(OURS)}));
                bench.done(&["provision"]);
                APPLY.into()
            }
            Kind::Setting => {
                let config: Value = ids.iter().map(|id| (format!("trial.{id}"), OURS)).collect();
                bench.declare(json!({"extensions": {"hermes": {"config": config}}}));
                bench.done(&["provision"]);
                APPLY.into()
            }
            Kind::Restore => {
                bench.done(&on_each(&["job", "delete"]));
                vec!["undo"]
            }
            Kind::Resend => {
                let id = ids[0];
                let output = format!("# Cron Job: {id}\n\n## Response\n\n{OURS}\n");
                bench.write(format!("cron/output/{id}/2026-06-15_11-00-20.md"), output);
                bench.add_fire(id, json!({"id": id}));
                let beat = json!({"updated_at": jiff::Timestamp::now().to_string()});
                bench.write("state/gateway.heartbeat", beat.to_string());
                on_each(&["resend"])
            }
            Kind::Revive => on_each(&["restore"]),
            Kind::MoveOut => on_each(&["job", "move", "--to", "other"]),
            Kind::MoveIn => on_each(&["job", "move", "--to", "default"]),
            Kind::Pause => on_each(&["job", "pause", "--reason", OURS]),
            Kind::Resume => on_each(&["job", "resume"]),
            Kind::Trigger => on_each(&["job", "trigger"]),
            Kind::Delete => on_each(&["job", "delete"]),
            Kind::Note => vec!["notepad", ids[0], "set", "cursor", OURS],
            Kind::Stop => on_each(&["emergency-stop", "engage", "--reason"]),
        }
    }

    /// One apply, in which each row's order `op` is met by its trial's move.
    fn play(&mut self, op: &str, trials: &mut [Trial]) -> Value {
        let ids: Vec<_> = trials.iter().map(|trial| trial.id.as_str()).collect();
        let command = self.bench.consenting(&self.prepare(trials[0].kind, &ids));
        let gate = &self.gate;
        let rival = &mut self.rival;
        let ran = gate.run(command, |order| {
            let is_met = serde_json::from_str::<Value>(order).unwrap()["op"] == op;
            let is_due = |trial: &&mut Trial| is_met && order.contains(&trial.id);
            let Some(trial) = trials.iter_mut().find(is_due) else {
                return gate.open();
            };
            match trial.timing {
                Timing::First => {}
                Timing::UnderLock => {
                    rival.locks();
                    gate.open();
                    // A door that compares before it takes the lock has done so by then.
                    eventually("the door to wait for the lock, or to answer", || {
                        (gate.is_answered() || rival.is_lock_wanted()).then_some(())
                    });
                }
                Timing::Racing(delay) => {
                    gate.open();
                    std::thread::sleep(delay);
                }
            }
            trial.took = Some(rival.makes(trial.its_move, &trial.id));
            match trial.timing {
                Timing::First => gate.open(),
                Timing::UnderLock => rival.unlocks(),
                Timing::Racing(_) => {}
            }
            if trial.kind == Kind::Resend {
                eventually("the door's answer", || gate.is_answered().then_some(()));
                rival.drains();
            }
        });
        ran.json()
    }

    fn setting(&self, id: &str) -> Value {
        let config: Value = serde_yaml::from_str(&self.bench.read("config.yaml")).unwrap();
        config["trial"][id].clone()
    }

    /// How many times a text was sent to the job's chat.
    fn times_sent(&self, id: &str, message: &str) -> usize {
        let chat = std::fs::read_to_string(self.bench.beside(&format!("sent-{id}")));
        chat.unwrap_or_default().matches(message).count()
    }

    /// The prompts of the jobs with this name, oldest first.
    fn namesakes(&self, name: &str) -> Vec<Value> {
        let jobs = self.bench.jobs().into_iter();
        let named = jobs.filter(|job| job["name"] == name);
        named.map(|job| job["prompt"].clone()).collect()
    }

    fn shows_theirs(&self, trial: &Trial) -> bool {
        let bench = &self.bench;
        let id = &trial.id;
        match trial.its_move {
            Move::TakeName => self.namesakes(id).contains(&THEIRS.into()),
            Move::Setting => self.setting(id) == THEIRS,
            Move::Stop => bench.read("ESTOP").contains(THEIRS),
            Move::Enqueue => self.times_sent(id, THEIRS) == 1,
            its_move => {
                Remains::in_home(bench, id).show(its_move)
                    || trial.kind == Kind::Delete && Remains::in_trash(bench, id).show(its_move)
            }
        }
    }

    fn shows_ours(&self, trial: &Trial) -> bool {
        let id = &trial.id;
        let Remains { record, notes, .. } = Remains::in_home(&self.bench, id);
        match trial.kind {
            Kind::Edit => record["prompt"] == OURS,
            Kind::Pause => record["enabled"] == false && record["paused_reason"] == OURS,
            Kind::Resume => record["enabled"] == true,
            Kind::Trigger => {
                record["enabled"] == true && !text(&record["next_run_at"]).starts_with("2099")
            }
            Kind::Delete => record.is_null(),
            Kind::Restore | Kind::Revive | Kind::MoveIn => record["prompt"] == "Say hello.",
            Kind::MoveOut => {
                record.is_null() && !Remains::in_home(&self.other, id).record.is_null()
            }
            Kind::Resend => self.times_sent(id, OURS) == 1,
            Kind::Create => self.namesakes(id).contains(&OURS.into()),
            Kind::Setting => self.setting(id) == OURS,
            Kind::Note => notes == [OURS],
            Kind::Stop => self.bench.read("ESTOP").contains(id),
        }
    }

    fn judge(&self, trial: &Trial, report: &Value) {
        let is_its =
            |row: &&Value| rows(report).len() == 1 || text(&row["key"]).contains(&trial.id);
        let row = rows(report).iter().find(is_its).unwrap();
        let case = format!("{trial:?}\n{row:#}");
        let took = trial.took.unwrap_or_else(|| panic!("no order: {case}"));
        assert!(!took || self.shows_theirs(trial), "a lost update: {case}");

        let is_applied = row["outcome"] == "applied";
        let may_be_replaced = trial.is_contested() && matches!(trial.timing, Timing::Racing(_));
        if !may_be_replaced {
            assert_eq!(is_applied, self.shows_ours(trial), "a false word: {case}");
        }
        assert!(is_applied || !trial.is_harmless(), "refused: {case}");
        if is_applied && trial.kind == Kind::Create {
            assert_eq!(self.namesakes(&trial.id)[0], OURS, "a double: {case}");
        }
        if matches!(
            trial.kind,
            Kind::Delete | Kind::Restore | Kind::MoveOut | Kind::MoveIn
        ) {
            let places = [
                Remains::in_home(&self.bench, &trial.id),
                Remains::in_home(&self.other, &trial.id),
                Remains::in_trash(&self.bench, &trial.id),
            ];
            let has_output = |kept: &Remains| kept.outputs.contains(&EARLIER.into());
            assert!(places.iter().any(has_output), "a lost output: {case}");
            let has_record =
                |kept: &Remains| kept.record["created_at"] == record("", "")["created_at"];
            assert!(places.iter().any(has_record), "a lost job: {case}");
        }
    }
}

#[test]
fn no_update_is_lost_and_no_row_is_falsely_applied() {
    for python in hermes::all() {
        let mut arena = Arena::new(&python);
        let mut dice = Dice(SEED);
        let mut count = 0;
        for (kind, op, applies, rows, moves) in ROUNDS {
            if !arena.can_write(kind) {
                continue;
            }
            let mut moves = moves.to_vec();
            moves.retain(|it| *it != Move::Note || arena.has_notepad);
            for _ in 0..applies {
                let draw = |number| Trial::draw(kind, number, &moves, &mut dice);
                let mut trials: Vec<_> = (count..count + rows).map(draw).collect();
                let report = arena.play(op, &mut trials);
                eprintln!(
                    "{}: {kind:?} at {op}: {}",
                    python.display(),
                    outcomes(&report)
                );
                for trial in &trials {
                    arena.judge(trial, &report);
                }
                count += rows;
            }
        }
        assert!(count >= 200, "only {count} interleavings");
    }
}

fn outcomes(report: &Value) -> String {
    let applied = rows(report)
        .iter()
        .filter(|row| row["outcome"] == "applied");
    format!("{} of {} applied", applied.count(), rows(report).len())
}
