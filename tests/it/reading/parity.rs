//! Schedules, JSON, YAML and `.env` files against the Python libraries that Hermes reads them with.

use super::kit::*;
use crate::support::{Ran, Sandbox, hermes};
use serde_json::{Value, json};
use std::path::Path;

/// Maps each input through the Python function `answer`.
fn ask_python(sandbox: &Sandbox, answer: &str, inputs: Value) -> Option<Vec<Value>> {
    Some(ask(&hermes::released()?, sandbox, answer, inputs))
}

fn ask(python: &Path, sandbox: &Sandbox, answer: &str, inputs: Value) -> Vec<Value> {
    sandbox.write("../inputs.json", inputs.to_string());
    let script = format!(
        "import json\n{answer}\nprint(json.dumps([answer(it) for it in \
         json.load(open('inputs.json'))]))"
    );
    let ran = Ran::from(
        sandbox
            .program(python)
            .args(["-c", &script])
            .output()
            .unwrap(),
    );
    items(&ran.exits(0).json()).to_vec()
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

/// Configs whose one key is `probe`.
fn yaml_files() -> Vec<String> {
    let scalars = "off Off oFF no y n yes ~ null NULL 22:30 1:2:3.5 08:30 0o17 017 019 0x1F 0b11 \
                   1_000 +1 -0 1e3 1.e3 1.5e+3 .5 -.5 1. '1' \"\\x41\\u00e9\" a#b 2026-06-15x \
                   -1001234567890 ${A} a:b @a `a %a *absent [a,b] {a:1} [a, 'it''s' \
                   Y N 1E3 1e-3 -1e+3 1.5e3 .5e3 .5e+3 1_0e1 1e e3 0e0 +.5 0x_1 0_8 1:60 0:30 1__0 _1 \
                   [{url:http://h}] [a:b]";
    let blocks = [
        "",
        "!!str 1",
        "!!int '1'",
        "!!int '0o755'",
        "!!int '-0o7'",
        "!!int '1.5'",
        "!!float '1'",
        "!!float 1e3",
        "!!float 1:30",
        "!!float x",
        "!!bool 'oN'",
        "!!bool y",
        "!!bool 1",
        "!!null x",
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
        "{a: 1, a: 2}",
        "\n  a: {b: 1}\n  'a': {c: 1}",
        "[{url: http://h}]",
        "\n  a: &x {k: 1}\n  b: {<<: *x, k: 2}",
        "\n  a: &x {k: 1}\n  b: &y {j: 1}\n  c: {<<: *x, <<: *y}",
        "\n  a: &x {k: 1}\n  b: {<<: *x, j: 2, j: 3}",
    ];
    let values = scalars.split(' ').chain(blocks);
    values.map(|value| format!("probe: {value}\n")).collect()
}

#[test]
fn yaml_is_accepted_refused_and_understood_as_pyyaml_does() {
    if let Some(python) = hermes::released() {
        let load = "import yaml\nload = lambda text: yaml.load(text, yaml.CSafeLoader)";
        assert_yaml_parity(&python, &home_with(&[]), load);
    }
}

#[test]
fn yaml_is_accepted_refused_and_understood_as_hermes_0_22_does() {
    if let Some(python) = hermes::newest() {
        let load = "from hermes_yaml import safe_load as load";
        assert_yaml_parity(&python, &newest_home_with(&[]), load);
    }
}

/// An export writes out what was read, so Python's `load` must find the same value in both files.
fn assert_yaml_parity(python: &Path, sandbox: &Sandbox, load: &str) {
    let answer = format!(
        "{load}
def answer(text):
    try:
        return repr(json.dumps(load(text)['probe'], sort_keys=True))
    except Exception:
        return None"
    );
    let files = yaml_files();
    let expected = ask(python, sandbox, &answer, json!(files));
    let rewritten = files.iter().enumerate().map(|(number, text)| {
        sandbox.write("config.yaml", text);
        sandbox.run(&["export", &format!("out{number}"), "--yes"]);
        std::fs::read_to_string(sandbox.beside(&format!("out{number}/config.yaml")))
            .unwrap_or("[refused".into())
    });
    let ours = ask(python, sandbox, &answer, rewritten.collect());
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

/// A JSON value, sound or slightly damaged.
fn json_text(dice: &mut Dice, depth: usize) -> String {
    const WORDS: &str = "null true false NaN Infinity -Infinity 0 -0 7 -12 1.5 1e3 1E-2 0.1e+1 1e999 -1e999 \
                         1e-999 123456789012345678901234567890 01 1. .5 +1 - 1e 0x1 nan True 'a' 1_0";
    const IN_STRINGS: [&str; 20] = [
        "a",
        "é",
        "温",
        " ",
        "\\n",
        "\\\"",
        "\\\\",
        "\\/",
        "\\b",
        "\\u00e9",
        "\\ud83d\\ude00",
        "\\ud83d",
        "\\ude00",
        "\\u0000",
        "\n",
        "\t",
        "\r\n",
        "\r",
        "\\x",
        "\\u12",
    ];
    const GAPS: [&str; 8] = [",", ",", ",", ", ", "\r\n,\t", ",\u{a0}", ",,", " "];
    let words: Vec<_> = WORDS.split(' ').collect();
    let count = dice.below(4);
    let gap = GAPS[dice.below(GAPS.len())];
    let mut several =
        |one: &dyn Fn(&mut Dice) -> String| (0..count).map(|_| one(dice)).collect::<Vec<_>>();
    match depth {
        0 if count.is_multiple_of(2) => words[dice.below(words.len())].into(),
        0 => format!(
            "\"{}\"",
            several(&|dice| IN_STRINGS[dice.below(IN_STRINGS.len())].into()).concat()
        ),
        1 => format!("[{}]", several(&|dice| json_text(dice, 0)).join(gap)),
        _ => {
            let member = |dice: &mut Dice| {
                let key = dice.below(3);
                let depth = dice.below(depth);
                format!("\"k{key}\": {}", json_text(dice, depth))
            };
            format!("{{{}}}", several(&member).join(gap))
        }
    }
}

/// What JSON cannot hold is shown as null or U+FFFD, and a huge integer as the nearest float.
#[test]
fn generated_json_is_accepted_refused_and_understood_as_python_does() {
    let mut dice = Dice(11);
    let texts: Vec<_> = (0..800)
        .map(|number| json_text(&mut dice, number % 4))
        .collect();
    let sandbox = home_with(&[]);
    for (number, text) in texts.iter().enumerate() {
        let file = format!(r#"{{"jobs": [{{"id": "{number}", "probe": [{text}]}}]}}"#);
        sandbox.write(format!("profiles/p{number}/cron/jobs.json"), file);
    }
    let jobs = sandbox.json(&["jobs"]);
    let mut ours: Vec<_> = (0..texts.len())
        .map(|number| json!([number, null]))
        .collect();
    for job in items(&jobs["jobs"]) {
        ours[job["id"].as_str().unwrap().parse::<usize>().unwrap()][1] =
            job["record"]["probe"].clone();
    }
    let accepted = items(&jobs["jobs"]).len();
    assert!((200..700).contains(&accepted), "{accepted}");
    let answer = r"import math, re
def shown(value):
    if isinstance(value, dict):
        return {key: shown(child) for key, child in value.items()}
    if isinstance(value, list):
        return [shown(child) for child in value]
    if isinstance(value, str):
        return re.sub('[\ud800-\udfff]', '\ufffd', value)
    if type(value) in (int, float):
        return ('number', float(value)) if math.isfinite(value) else None
    return value
def answer(case):
    number, ours = case
    try:
        theirs = json.loads(open(f'home/profiles/p{number}/cron/jobs.json').read(), strict=False)['jobs'][0]['probe']
    except ValueError:
        theirs = None
    return None if shown(theirs) == shown(ours) else f'{ours!a} for {theirs!a}'";
    let Some(differences) = ask_python(&sandbox, answer, json!(ours)) else {
        return;
    };
    let differing: Vec<_> = (0..texts.len())
        .filter(|at| !differences[*at].is_null())
        .map(|at| format!("{:?}: {}", texts[at], differences[at]))
        .collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}
