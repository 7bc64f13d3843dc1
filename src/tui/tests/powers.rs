//! Stopping a run, narrowing a job, and the form's checklist.

use std::cell::RefCell;

use serde_json::json;

use crate::demo::Size;
use crate::model::Field;
use crate::tui::job_form::FORM;
use crate::tui::model::{Mode, Stage};
use crate::tui::tests::Operator;
use crate::tui::update;
use crate::tui::worker::PageSource;

const JOB: &str = "1 / \"queue-watch\" enter";

#[track_caller]
fn sees(operator: &mut Operator, words: &str) {
    let screen = operator.screen_at(80, 24);
    assert!(screen.contains(words), "no {words:?} in:\n{screen}");
}

#[test]
fn other_work_goes_on_while_a_stopped_run_ends() {
    let mut operator = Operator::demo(Size::Small);
    let cron = operator.engine().home.root.join("cron");
    let mut file: serde_json::Value =
        serde_json::from_slice(&std::fs::read(cron.join("jobs.json")).unwrap()).unwrap();
    let mut jobs = file["jobs"].as_array_mut().unwrap().iter_mut();
    let job = jobs.find(|job| job["name"] == "queue-watch").unwrap();
    job["fire_claim"] = json!({"by": "test"});
    let db = rusqlite::Connection::open(cron.join("executions.db")).unwrap();
    let sql = "INSERT INTO executions (id, job_id, source, process_id, pid, status, claimed_at) \
               VALUES ('hung', ?, 'builtin', 'p', ?, 'running', '2026-06-15T07:09:00+00:00')";
    db.execute(sql, (job["id"].as_str(), std::process::id()))
        .unwrap();
    std::fs::write(cron.join("jobs.json"), file.to_string()).unwrap();
    operator.screens.poll(false);

    sees(operator.press("2"), "the longest is queue-watch, for 3m");
    sees(operator.press(JOB), "x stop");
    sees(operator.press("x A y"), "Type \"stop 1\"");
    sees(operator.press("backspace \"stop_1\" enter"), "1 pending");
    let Mode::Review(review) = &operator.model.mode else {
        panic!("the review has closed");
    };
    let Stage::Done(Ok(report)) = &review.stage else {
        panic!("the apply has not ended");
    };
    let plan = review.plan.clone();
    let report = report.clone();
    sees(operator.press("enter p A y"), "1 applied");
    operator.press("enter");

    let sql = "UPDATE executions SET status = 'failed', error = 'Fire claim ownership lost' WHERE id = 'hung'";
    db.execute(sql, []).unwrap();
    let inbox = RefCell::new(Vec::new());
    operator
        .tasks
        .await_stops(&plan, report, &|message| inbox.borrow_mut().push(message));
    for message in inbox.take() {
        update::update(&mut operator.model, message);
    }
    operator.screens.poll(false);
    sees(&mut operator, "The run of queue-watch has stopped.");
    sees(operator.press("enter"), "STOPPED: It was stopped by");
}

#[test]
fn a_job_without_its_terminal_is_said_to_have_no_way_to_its_notes() {
    let mut operator = Operator::demo(Size::Small);
    sees(
        operator.press(JOB).press("- A"),
        "narrow it to what it has used over",
    );
    operator.press("y enter e");
    for _ in FORM
        .iter()
        .take_while(|(field, ..)| *field != Field::EnabledToolsets)
    {
        operator.press("tab");
    }
    sees(&mut operator, ">[x] terminal");
    sees(operator.press("space right right space"), ">[x] file");
    sees(operator.press("\",_wbe\""), "did you mean \"web\"?");
    sees(operator.press("ctrl-s y enter n"), "has no terminal");
}
