//! A screen and its command give the same rows, under a seeded sample of filters and in the order of each column.

use crate::tui::tests::Place;
use clap::Parser;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

use super::{Cli, Out, dispatch};
use crate::demo::Size;
use crate::model::error::{Kind, Result};
use crate::model::time::Time;
use crate::tui::tests::{Operator, Sort, Table};

const FILTER_WORDS: &str = "telegram rest cal e dg shop audit failed 100 profile:shop !profile:shop !profile:absent \
    state:failing state:ended !state:ok state:failed verdict:delivered since:2d model:e deliver:slack job:o name:a by:agent";

/// A list's screen, its command, and the columns that tell its rows apart, each with its field in JSON.
type Pair = (Place, &'static str, &'static [(&'static str, &'static str)]);

fn pairs(operator: &Operator) -> Vec<Pair> {
    let reader = operator.engine().reader();
    let job = reader
        .find_job("ticket-sweep")
        .unwrap()
        .reference()
        .unwrap();
    vec![
        (
            Place::Jobs,
            "jobs",
            &[("JOB", "name"), ("PROFILE", "profile")],
        ),
        (
            Place::Fires(None),
            "fires --all",
            &[("FIRED", "claimed_at"), ("PROFILE", "profile")],
        ),
        (
            Place::Fires(Some(job.clone())),
            "fires ticket-sweep --all",
            &[("FIRED", "claimed_at")],
        ),
        (
            Place::Bindings,
            "bindings --chats --all",
            &[("SESSION", "session_id")],
        ),
        (
            Place::Obligations,
            "obligations --all",
            &[("CREATED", "created_at"), ("PROFILE", "profile")],
        ),
        (Place::Sessions, "sessions --all", &[("ID", "id")]),
        (Place::Profiles, "profiles", &[("PROFILE", "name")]),
        (
            Place::Findings,
            "check",
            &[("CODE", "code"), ("PROFILE", "profile")],
        ),
        (
            Place::Costs(Default::default()),
            "costs",
            &[("NAME", "name"), ("RUNS", "runs")],
        ),
        (
            Place::Costs(crate::query::costs::Grouping::Chat),
            "costs --by chat",
            &[("NAME", "name")],
        ),
        (
            Place::ChatSessions(
                crate::model::ProfileName::root(),
                "agent:main:telegram:group:-100555".into(),
            ),
            "bindings --all agent:main:telegram:group:-100555",
            &[("SESSION", "session_id")],
        ),
        (Place::Agenda, "agenda", &[("JOB", "name")]),
        (Place::Trash, "trash", &[("ID", "id")]),
        (
            Place::Notepad(job.clone()),
            "notepad ticket-sweep",
            &[("KEY", "key")],
        ),
        (
            Place::History(Some(job)),
            "changes ticket-sweep --all",
            &[("WHEN", "at"), ("BY", "by")],
        ),
    ]
}

/// The items that a command lists with `--json`.
fn listed(operator: &Operator, command: &str, more: &[&str]) -> Result<Vec<Value>> {
    let engine = operator.engine();
    let now = engine.clock().now.timestamp().to_string();
    let [home, state] = [&engine.home.root, &engine.state_dir].map(|path| path.to_str().unwrap());
    let global = [
        "steward",
        "--json",
        "--home",
        home,
        "--state-dir",
        state,
        "--now",
        &now,
    ];
    let cli = Cli::parse_from(
        global
            .into_iter()
            .chain(command.split(' '))
            .chain(more.iter().copied()),
    );
    let printed = operator.scratch.path().join("printed.json");
    let mut out = Out::new(true, std::fs::File::create(&printed).unwrap());
    dispatch(cli, &mut out)?;
    out.flush()?;
    let document: Value = serde_json::from_slice(&std::fs::read(printed).unwrap()).unwrap();
    Ok(document
        .as_object()
        .unwrap()
        .values()
        .nth(1)
        .unwrap()
        .as_array()
        .unwrap()
        .clone())
}

fn column_texts(table: &Table, title: &str) -> Vec<String> {
    let column = table
        .columns
        .iter()
        .position(|heading| heading.extent.title == title)
        .unwrap();
    table
        .rows
        .iter()
        .map(|row| row.cells[column].iter().map(|(_, text)| &**text).collect())
        .collect()
}

/// Returns how many rows the two agree on.
fn compare(
    operator: &mut Operator,
    (place, command, identity): &Pair,
    filter: &str,
    sort: Option<Sort>,
) -> usize {
    let mut table = operator.table(place.clone(), filter, sort);
    let direction = if table.is_descending { "-" } else { "" };
    let order = sort.map(|sort| format!("--sort={direction}{}", table.columns[sort.column].name()));
    let arguments: Vec<&str> = ["--where", filter]
        .into_iter()
        .chain(order.as_deref())
        .collect();
    let items = match listed(operator, command, &arguments) {
        Ok(items) => items,
        Err(error) => {
            assert_eq!(
                (error.kind, table.total, table.empty.1),
                (Kind::Usage, 0, error.sentence()),
                "{command} {arguments:?}"
            );
            return 0;
        }
    };

    let clock = operator.engine().clock();
    if *place == Place::Agenda {
        // The screen also has the first run of each job that has none within a day.
        let today = listed(operator, command, &[]).unwrap();
        let mut names = column_texts(&table, "JOB").into_iter();
        table.rows.retain(|_| {
            names
                .next()
                .is_some_and(|name| today.iter().any(|run| run["name"] == name))
        });
    }
    for (title, field) in *identity {
        let as_cell = |item: &Value| match serde_json::from_value::<Time>(item[field].clone()) {
            Ok(at) => clock.short(at),
            Err(_) => crate::syntax::loose::show(&item[field]),
        };
        assert_eq!(
            column_texts(&table, title),
            Vec::from_iter(items.iter().map(as_cell)),
            "{command} {arguments:?}"
        );
    }
    items.len()
}

#[test]
fn every_list_gives_the_same_rows_on_its_screen_and_from_its_command() {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[20; 32]);
    let words: Vec<&str> = FILTER_WORDS.split(' ').collect();
    let mut word = || words[rng.next_u32() as usize % words.len()];
    let mut operator = Operator::demo(Size::Small);
    for pair in pairs(&operator) {
        assert!(
            compare(&mut operator, &pair, "", None) > 0,
            "{} lists nothing",
            pair.1
        );
        let columns = operator.table(pair.0.clone(), "", None).columns;
        for (column, _) in columns
            .iter()
            .enumerate()
            .filter(|(_, heading)| !heading.name().is_empty())
        {
            compare(
                &mut operator,
                &pair,
                "",
                Some(Sort {
                    column,
                    is_reversed: false,
                }),
            );
            compare(
                &mut operator,
                &pair,
                word(),
                Some(Sort {
                    column,
                    is_reversed: true,
                }),
            );
            compare(
                &mut operator,
                &pair,
                &format!("{} {}", word(), word()),
                None,
            );
        }
        for field in operator.table(pair.0.clone(), "", None).fields {
            let refusal = listed(&operator, pair.1, &["--where", &format!("{field}:1d")]).err();
            assert!(
                refusal.is_none_or(|error| !error.message.contains("no field")),
                "{} refuses {field}",
                pair.1
            );
        }
    }
}
