//! Thousands of seeded keys, with the home changing beneath them, never panic.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::tui::keymap::GROUPS;

const SEEDS: u8 = 6;
const KEYS_EACH: usize = 800;
/// Besides every key of the table: what gets a plan applied, a filter typed, or a long way moved.
const PHRASES: [&str; 12] = [
    "A y enter",
    "esc esc",
    "> > >",
    "G",
    "tab \"x\" ctrl-s",
    "/ \"tele\" enter",
    "/ \"!state:ok\" enter",
    "/ \"profile:shop_e\"",
    "/ \"since:\"",
    ": \"profile_s\" enter",
    ": \"profile_all\" enter",
    "S \"order\" enter",
];

fn one_of<'a, T>(rng: &mut TestRng, choices: &'a [T]) -> &'a T {
    &choices[rng.next_u32() as usize % choices.len()]
}

fn sql(database: &Path, statement: &str) {
    // The database may be one that an earlier step has damaged.
    let _ = rusqlite::Connection::open(database).and_then(|db| db.execute_batch(statement));
}

/// Does to one profile what Hermes, or a fault, may do.
fn disturb(root: &Path, rng: &mut TestRng) {
    let profiles: Vec<_> = std::fs::read_dir(root.join("profiles"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.into()])
        .collect();
    let dir = one_of(rng, &profiles).clone();
    let jobs = dir.join("cron/jobs.json");
    match rng.next_u32() % 12 {
        0..4 => {
            let mut file = crate::syntax::json::value_or_null(
                &std::fs::read_to_string(&jobs).unwrap_or_default(),
            );
            if let Some(list) = file.get_mut("jobs").and_then(|jobs| jobs.as_array_mut()) {
                list.reverse();
                list.pop();
                std::fs::write(&jobs, file.to_string()).unwrap();
            }
        }
        4 | 5 => sql(
            &dir.join("state.db"),
            "DELETE FROM sessions WHERE rowid % 3 = 0; DELETE FROM delivery_obligations WHERE rowid % 2",
        ),
        6 | 7 => sql(
            &dir.join("cron/executions.db"),
            "DELETE FROM executions WHERE rowid % 2",
        ),
        8 => _ = std::fs::remove_dir_all(dir.join("cron/output")),
        9 => {
            _ = std::fs::write(
                dir.join(one_of(
                    rng,
                    &["cron/jobs.json", "state.db", "cron/executions.db"],
                )),
                "damaged",
            )
        }
        10 if dir != root => std::fs::remove_dir_all(dir).unwrap(),
        _ => std::fs::create_dir_all(root.join("profiles/added/cron")).unwrap(),
    }
}

#[test]
fn random_keys_on_a_changing_home_never_panic() {
    let table = GROUPS.iter().flat_map(|(_, bindings)| bindings.iter());
    let keys: Vec<&str> = table
        .filter(|(action, ..)| *action != keymap::KeyAction::Quit)
        .map(|(_, _, keys, _)| keys.split(' ').next().unwrap())
        .collect();
    let mut places_seen = std::collections::HashSet::new();
    for seed in 0..SEEDS {
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let mut operator = Operator::demo(Size::Small);
        let root = operator.engine().home.root.clone();
        for step in 0..KEYS_EACH {
            let is_phrase = rng.next_u32().is_multiple_of(8);
            operator.press(one_of::<&str>(
                &mut rng,
                if is_phrase { &PHRASES } else { &keys },
            ));
            places_seen.insert(std::mem::discriminant(&operator.model.view.place));
            if step % 60 == 30 {
                disturb(&root, &mut rng);
            }
            // Some keys come between a change and the poll that notices it.
            if step % 4 == 0 {
                operator.screens.poll(false);
                operator.screen_at(
                    *one_of(&mut rng, &[40, 80, 160]),
                    *one_of(&mut rng, &[8, 24, 45]),
                );
            }
        }
    }
    assert!(
        places_seen.len() > 15,
        "the keys reached only {} kinds of screen",
        places_seen.len()
    );
}
