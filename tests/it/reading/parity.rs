//! Schedules, YAML and `.env` files against the Python libraries that Hermes reads them with.

use super::kit::*;
use crate::support::{Ran, Sandbox, hermes};
use serde_json::{Value, json};

/// Maps each input through the Python function `answer`.
fn ask_python(sandbox: &Sandbox, answer: &str, inputs: Value) -> Option<Vec<Value>> {
    sandbox.write("../inputs.json", inputs.to_string());
    let script = format!(
        "import json\n{answer}\nprint(json.dumps([answer(it) for it in \
         json.load(open('inputs.json'))]))"
    );
    let ran = Ran::from(
        sandbox
            .program(hermes::released()?)
            .args(["-c", &script])
            .output()
            .unwrap(),
    );
    Some(items(&ran.exits(0).json()).to_vec())
}

fn cron_field(dice: &mut Dice, low: usize, high: usize) -> String {
    let part = |dice: &mut Dice| {
        let [a, b, step] = [
            low + dice.below(high - low + 1),
            low + dice.below(high - low + 1),
            1 + dice.below(high / 2),
        ];
        match dice.below(6) {
            0 => format!("*/{step}"),
            1 => format!("{a}-{b}"),
            2 => format!("{a}-{b}/{step}"),
            3 => format!("{a}/{step}"),
            _ => a.to_string(),
        }
    };
    match dice.below(5) {
        0 | 1 => "*".into(),
        2 => format!("{},{}", part(dice), part(dice)),
        _ => part(dice),
    }
}

#[test]
fn the_agenda_expands_generated_expressions_as_croniter_does() {
    let mut dice = Dice(7);
    let bounds = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 7), (0, 59)];
    let expression = |number: usize| {
        let fields = bounds
            .iter()
            .take(if number.is_multiple_of(8) { 6 } else { 5 });
        fields
            .map(|(low, high)| cron_field(&mut dice, *low, *high))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let expressions: Vec<_> = (0..1_500).map(expression).collect();
    let record = |(number, expr): (usize, &String)| {
        job(
            &number.to_string(),
            json!({"schedule": {"kind": "cron", "expr": expr}, "next_run_at": null, "repeat": {"times": 8}}),
        )
    };
    let sandbox = home_with(
        &expressions
            .iter()
            .enumerate()
            .map(record)
            .collect::<Vec<_>>(),
    );
    sandbox.write("config.yaml", "timezone: Asia/Kathmandu\n");
    let answer = format!(
        "import croniter, datetime, zoneinfo
def answer(expr):
    now, runs = datetime.datetime.fromtimestamp({NOW_EPOCH}, zoneinfo.ZoneInfo('Asia/Kathmandu')), \
         []
    try:
        cron = croniter.croniter(expr, now)
        while len(runs) < 8:
            runs.append(cron.get_next(datetime.datetime))
    except croniter.CroniterError:
        pass
    return [run.isoformat() for run in runs if run - now <= datetime.timedelta(days=366)]"
    );
    let Some(expected) = ask_python(&sandbox, &answer, json!(expressions)) else {
        return;
    };
    let mut ours = vec![Vec::new(); expressions.len()];
    for slot in sandbox.listed(&["agenda", "--hours", "8784"]) {
        ours[slot["job_id"].as_str().unwrap().parse::<usize>().unwrap()]
            .push(slot["profile_time"].clone());
    }
    let differing: Vec<_> = (0..ours.len())
        .filter(|at| json!(ours[*at]) != expected[*at])
        .map(|at| {
            format!(
                "{}: {} for {}",
                expressions[at],
                json!(ours[at]),
                expected[at]
            )
        })
        .collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

/// An export writes out what was read, so PyYAML must find the same value in both files.
#[test]
fn yaml_is_accepted_refused_and_understood_as_pyyaml_does() {
    let scalars = "off Off oFF no y n yes ~ null NULL 22:30 1:2:3.5 08:30 0o17 017 019 0x1F 0b11 \
                   1_000 +1 -0 1e3 1.e3 1.5e+3 .5 -.5 1. '1' \"\\x41\\u00e9\" a#b 2026-06-15x \
                   -1001234567890 ${A} a:b @a `a %a *absent [a,b] {a:1} [a, 'it''s'";
    let blocks = [
        "",
        "!!str 1",
        "!!int '1'",
        "!custom x",
        "a: b",
        "a # b",
        "|\n  a\n   b\n",
        ">-\n  a\n  b\n\n  c",
        "|+\n  a\n\n",
        "a\n  b",
        "\n- a\n- b: 1\n  c: 2",
        "\n\ta: 1",
        "1\nprobe: 2",
        "1\r\nother: 2\r",
        "1\n---\nprobe: 2",
        "1\n...",
        "\"a\n  b\"",
        "\"a\nb\"",
        "[1,\n2]",
        "{a: 1,\nb: 2\n}",
        "\n  a: &x {k: 1, j: 1}\n  b: {j: 2, <<: *x}",
        "\n  a: &x {k: 1}\n  b: &y {k: 2, j: 2}\n  c: {<<: [*x, *y]}",
        "\n  a: 1\n b: 2",
        "{a, b: }",
        "a\u{1b}b",
        "a\tb",
        "\t1",
        "1\t",
        "[&x 1, &x 2, *x]",
        "{<<: 1}",
        "=",
        "\"\\q\"",
        "{[a]: 1}",
        "\n  a: [\n  'x', # it's ]\n  y\n  ]\n  b: |\n    [ \"\n    c\n  d: it's [\n  e: &e \
         'f''\ng'",
        "\n- \"a\\\"\nb\"\n- [c,\nd]",
        "[1,\nother: 2",
    ];
    let files: Vec<_> = scalars
        .split(' ')
        .chain(blocks)
        .map(|value| format!("probe: {value}\n"))
        .collect();
    let sandbox = home_with(&[]);
    let answer = "import yaml
def answer(text):
    try:
        return repr(json.dumps(yaml.load(text, yaml.CSafeLoader)['probe'], sort_keys=True))
    except yaml.YAMLError:
        return None";
    let Some(expected) = ask_python(&sandbox, answer, json!(files)) else {
        return;
    };
    let rewritten = files.iter().enumerate().map(|(number, text)| {
        sandbox.write("config.yaml", text);
        sandbox.run(&["export", &format!("out{number}"), "--yes"]);
        std::fs::read_to_string(sandbox.beside(&format!("out{number}/config.yaml")))
            .unwrap_or("[refused".into())
    });
    let ours = ask_python(&sandbox, answer, rewritten.collect()).unwrap();
    let differing: Vec<_> = (0..files.len())
        .filter(|at| ours[*at] != expected[*at])
        .map(|at| format!("{:?}: {} for {}", files[at], ours[at], expected[at]))
        .collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

#[test]
fn generated_env_files_read_as_python_dotenv_reads_them() {
    let pieces = [
        "V=",
        "\nV=",
        "\nV = ",
        "\nexport V=",
        "\nW=",
        "\nV",
        "a",
        "é",
        " ",
        "\t",
        "#",
        " #",
        "\"",
        "'",
        "\\",
        "\\n",
        "\n",
        "\r\n",
        "=",
        "${W}",
        "${X:-d}",
        "$W",
    ];
    let mut dice = Dice(3);
    let file = |_| {
        (0..2 + dice.below(8)).fold("W=w\nV=".to_owned(), |text, _| {
            text + pieces[dice.below(pieces.len())]
        })
    };
    let files: Vec<_> = (0..600).map(file).collect();
    let sandbox = home_with(&[]);
    let folders: Vec<_> = (0..files.len())
        .map(|number| format!("profiles/p{number:03}"))
        .collect();
    for (folder, text) in folders.iter().zip(&files) {
        sandbox.write(format!("{folder}/.env"), text);
        sandbox.write(format!("{folder}/config.yaml"), "model: '<${V}>'\n");
    }
    let answer = "import dotenv
def answer(folder):
    return '<%s>' % (dotenv.dotenv_values(f'home/{folder}/.env').get('V') or '${V}')";
    let Some(expected) = ask_python(&sandbox, answer, json!(folders)) else {
        return;
    };
    let ours = column(&sandbox.listed(&["profiles"])[1..], "model");
    let differing: Vec<_> = (0..files.len())
        .filter(|at| ours[*at] != expected[*at])
        .map(|at| format!("{:?}: {} for {}", files[at], ours[at], expected[at]))
        .collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}
