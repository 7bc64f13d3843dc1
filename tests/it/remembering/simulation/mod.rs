//! Months of a home's life, seeded. After each step the recorder makes a pass, and must send just what the oracle says.
//! `SIMULATION_SEEDS=N` plays more of them.

mod oracle;
mod world;

use crate::reading::kit::{Dice, items};
use oracle::{Kind, Oracle, Subject};
use serde_json::Value;
use std::collections::BTreeSet;
use world::World;

const STEPS: usize = 220;

fn subject_of(event: &Value) -> Subject {
    match event["code"].as_str().unwrap() {
        "job-failing" => Subject::Job(event["job_id"].as_str().unwrap().into()),
        "scheduler-stalled" => Subject::Gateway,
        "store-unreadable" => Subject::JobsFile(event["profile"].as_str().unwrap().into()),
        _ => panic!("nothing in the simulation should cause {event}"),
    }
}

fn events_in(message: &Value) -> Vec<(Kind, Subject)> {
    let events = ["opened", "cleared", "reminders"]
        .into_iter()
        .flat_map(|list| items(&message[list]));
    let kind_of = |event: &Value| match event["event"].as_str().unwrap() {
        "opened" => Kind::Opened,
        "flapping" => Kind::Flapping,
        "reminder" => Kind::Reminder,
        _ => Kind::Cleared,
    };
    events
        .map(|event| (kind_of(event), subject_of(event)))
        .collect()
}

/// Returns the kinds of event that were due.
fn play(seed: u64) -> BTreeSet<Kind> {
    let mut dice = Dice(seed);
    let mut world = World::new();
    let mut oracle = Oracle::default();
    let mut unsent = Vec::new();
    let mut kinds = BTreeSet::new();
    let mut story = Vec::new();
    world.pass(true);
    for _ in 0..STEPS {
        story.push(world.step(&mut dice, &mut oracle));
        unsent.extend(oracle.look(&world));
        let can_notify = dice.below(8) > 0;
        let message = world.pass(can_notify);
        if can_notify {
            let mut sent = message.as_ref().map(events_in).unwrap_or_default();
            let mut due = std::mem::take(&mut unsent);
            sent.sort();
            due.sort();
            assert_eq!(
                sent,
                due,
                "seed {seed}, after:\n{}\n{message:?}",
                story.join("\n")
            );
            kinds.extend(due.into_iter().map(|(kind, _)| kind));
        }
    }
    kinds
}

fn play_seeds(parity: u64) {
    let seeds: u64 = std::env::var("SIMULATION_SEEDS").map_or(4, |count| count.parse().unwrap());
    let kinds: BTreeSet<Kind> = (parity..seeds).step_by(2).flat_map(play).collect();
    assert_eq!(kinds.len(), 4, "the seeds cause only {kinds:?}");
}

#[test]
fn the_recorder_agrees_with_the_oracle_on_even_seeds() {
    play_seeds(0);
}

#[test]
fn the_recorder_agrees_with_the_oracle_on_odd_seeds() {
    play_seeds(1);
}
