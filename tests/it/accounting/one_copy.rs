//! Sequences beside a real gateway, each of which must end with one copy in the right chat and none elsewhere.
//! They share a gateway, because one is slow to start.

use super::live_gateway::Live;
use crate::reading::kit::{items, pick};
use crate::support::{eventually, hermes, tree};
use crate::writing::bench::{expect, expect_warning, record, rows, text, with};
use serde_json::{Value, json};

const ANSWER: &str = "Before the heading.\n\n## Response\n\nAfter the heading.";
const REFUSING: [&str; 8] = ["111", "201", "212", "251", "261", "777", "-900", "-270:5"];

/// A job that is due, and whose script prints its name.
fn due(live: &Live, profile: &str, name: &str, fields: Value) -> Value {
    let attachment = if ["attached", "both"].contains(&name) {
        "echo MEDIA:/nonexistent/chart.png\n"
    } else {
        ""
    };
    let script = format!("echo 'From {name}.'\n{attachment}");
    live.bench
        .write(format!("{profile}scripts/{name}.sh"), script);
    let own = json!({
        "script": format!("{name}.sh"), "no_agent": true, "next_run_at": jiff::Timestamp::now().to_string(),
    });
    with(with(record(name, name), own), fields)
}

fn furnish(live: &Live) {
    let job = |name, fields| due(live, "", name, fields);
    let to = |deliver: &str| json!({"deliver": deliver});
    let group = json!({"platform": "telegram", "chat_id": "-300"});
    live.bench.put_jobs(&[
        job("mended", to("telegram:201")),
        job("half", to("telegram:211,telegram:212")),
        job("bare", json!({"deliver": "telegram", "origin": group})),
        job("attached", to("telegram:221")),
        job("both", to("telegram:261")),
        job("threaded", to("telegram:-230:7")),
        job("topics", to("telegram:-270:4,telegram:-270:5")),
        job("impatient", to("telegram:241")),
        job(
            "headed",
            json!({"deliver": "telegram:251", "script": null, "no_agent": false}),
        ),
    ]);
    let parked = due(live, "profiles/lab/", "parked", to("telegram:-900"));
    let jobs = json!({"jobs": [parked]}).to_string();
    live.bench.write("profiles/lab/cron/jobs.json", jobs);
    live.put("answer", ANSWER);
    live.put("gone/telegram:-230:7", "");
    live.put("hold/telegram:241", "");
    for chat in REFUSING {
        live.put(&format!("refuse/telegram:{chat}"), "Bad Gateway");
    }
}

impl Live {
    fn fire(&self, job: &str) -> Value {
        self.bench.json(&["fires", job])["fires"][0].clone()
    }

    fn resend(&self, job: &str) -> Value {
        self.bench.done(&["resend", text(&self.fire(job)["id"])])
    }

    fn findings(&self, fits: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut findings = items(&self.bench.json(&["check"])["findings"]).to_vec();
        findings.retain(fits);
        findings
    }

    fn codes_of(&self, job: &str) -> Vec<Value> {
        let own = self.findings(|finding| finding["job_id"] == job);
        own.iter().map(|finding| finding["code"].clone()).collect()
    }
}

#[test]
fn every_sequence_ends_with_one_copy_in_the_right_chat() {
    let Some(python) = hermes::newest() else {
        return;
    };
    let mut live = Live::new(python);
    furnish(&live);
    live.start();
    eventually("every job's fire to end", || {
        let fires = live.bench.listed("fires");
        let ended = fires.iter().filter(|fire| !fire["finished_at"].is_null());
        (ended.count() == 10).then_some(())
    });
    live.remove("hold/telegram:241");
    a_failed_reply_is_left_to_hermes(&live);
    a_mended_deliver_gets_the_message(&live);
    a_bare_platform_is_its_home_channel(&live);
    an_error_does_not_mean_that_the_text_is_missing(&live);
    an_answer_keeps_its_own_heading(&live);

    let is_reply = |it: &Value| it["code"] == "obligation-undelivered" && it["severity"] != "info";
    eventually("Hermes to send the reply again", || {
        live.findings(is_reply).is_empty().then_some(())
    });
    a_parked_profile_is_refused_under_an_emergency_stop(&live);
    a_reply_that_hermes_gave_up_on_is_resent_to_its_thread(&live);
    each_retry_is_foretold_as_hermes_works_it_out(&live);
    a_draining_gateway_is_told(&live);

    for (words, chats) in [
        ("From mended.", &["telegram:202"][..]),
        ("From half.", &["telegram:211", "telegram:213"]),
        ("From bare.", &["telegram:111"]),
        ("From attached.", &["telegram:221"]),
        ("From both.", &["telegram:261"]),
        ("From threaded.", &["telegram:-230"]),
        ("From topics.", &["telegram:-270:4", "telegram:-270:5"]),
        ("From impatient.", &["telegram:241"]),
        ("From parked.", &["telegram:-900"]),
        ("After the heading.", &["telegram:251"]),
        (ANSWER, &["telegram:251"]),
        ("A reply.", &["telegram:777"]),
        ("A late word.", &["telegram:-900:5"]),
    ] {
        assert_eq!(live.chats_with(words), chats, "{words}");
    }
}

fn a_failed_reply_is_left_to_hermes(live: &Live) {
    live.put("answer", "A reply.");
    live.put("inbox/telegram:777", "Hello?");
    let finding = eventually("the reply to fail", || {
        live.findings(|it| it["code"] == "obligation-undelivered")
            .pop()
    });
    let hint = text(&finding["hint"]);
    assert!(hint.contains("do not send it yourself"), "{hint}");
    live.remove("refuse/telegram:777");
}

/// The chat is routed to `lab`, and the bot is the root's.
fn a_reply_that_hermes_gave_up_on_is_resent_to_its_thread(live: &Live) {
    let bench = &live.bench;
    live.put("answer", "A late word.");
    live.put("refuse/telegram:-900:5", "Forbidden: bot was kicked");
    live.put("inbox/telegram:-900:5", "Anyone?");
    let reply = || {
        let mut all = bench.listed("obligations").into_iter();
        all.find(|it| it["content"] == "A late word.")
    };
    let failed = eventually("the reply to fail", || {
        reply().filter(|it| it["state"] == "failed")
    });
    assert_eq!(
        pick(&failed, "profile thread_id will_retry retry_on"),
        json!(["lab", "5", true, "start"])
    );
    let resend = ["resend", &text(&failed["id"])[..8]];
    let key = format!("reply {}", resend[1]);
    expect(&bench.json(&resend), &key, "refused", "arrive twice");

    // As three restarts would leave it.
    let spend = "UPDATE delivery_obligations SET attempts = 3 WHERE thread_id = '5'";
    bench.execute("state.db", spend);
    assert_eq!(reply().unwrap()["will_retry"], false);
    bench.agreed(&resend).says("bot was kicked");
    assert_eq!(reply().unwrap()["owed"], true);

    live.remove("refuse/telegram:-900:5");
    let plan = bench.json(&resend);
    let row = &rows(&plan)[0];
    assert_eq!(row["profile"], "default");
    let heading = items(&row["changes"])
        .iter()
        .find(|it| it["field"] == "heading");
    bench.done(&[&["-p", "lab"], &resend[..]].concat());
    assert_eq!(
        live.chats_with(text(&heading.unwrap()["after"])),
        ["telegram:-900:5"]
    );
    assert_eq!(reply().unwrap()["owed"], false);
    let said = live.findings(|it| it["profile"] == "lab" && it["code"] == "obligation-undelivered");
    assert_eq!(said.len(), 1, "{said:?}");
    assert!(text(&said[0]["message"]).contains("was resent"), "{said:?}");
    expect(
        &bench.done(&resend),
        &key,
        "stamp",
        "has the message already",
    );
}

/// The rows have no owner, so the running gateway leaves them alone.
fn each_retry_is_foretold_as_hermes_works_it_out(live: &Live) {
    const ERRORS: &str = "Bad Gateway|send_path_degraded|flood_control:185|flood_control:soon|flood_control:0|\
        Flood control exceeded. Retry in 40 seconds|Too many requests, retry after 9|Forbidden: bot was blocked|\
        Chat not found|chat not found: thread not found|Forbidden: message is too long|\
        Bad Request: not a member of that entity|user is deactivated|";
    let bench = &live.bench;
    let at = jiff::Timestamp::now().as_second();
    live.python(&format!(
        "import sqlite3; from gateway import delivery_ledger as ledger
db = sqlite3.connect(ledger._db_path(), timeout=30)
for error in '{ERRORS}'.split('|'):
    for attempts in range(3):
        due = ledger.retry_not_before({at}, error, attempts)
        wait = 'start' if due is None else 'reconnect' if ledger.is_reconnect_only(error) else str(int(due - {at}))
        db.execute('''INSERT INTO delivery_obligations (obligation_id, session_key, platform, chat_id, content, state,
            attempts, created_at, updated_at, last_error) VALUES (?, '', 'rules', '1', ?, 'failed', ?, {at}, {at}, ?)''',
            (error + str(attempts), wait, attempts, error))
db.commit()"
    ));
    let mut foretold = bench.listed("obligations");
    foretold.retain(|it| it["platform"] == "rules");
    assert_eq!(foretold.len(), 3 * ERRORS.split('|').count());
    for it in foretold {
        let due = it["retry_at"]
            .as_str()
            .map(|due| due.parse::<jiff::Timestamp>().unwrap());
        let wait = due.map_or(text(&it["retry_on"]).into(), |due| {
            (due.as_second() - at).to_string()
        });
        assert_eq!(wait, it["content"], "{it}");
    }
    bench.execute(
        "state.db",
        "DELETE FROM delivery_obligations WHERE platform = 'rules'",
    );
}

fn a_mended_deliver_gets_the_message(live: &Live) {
    let past = |job| pick(&live.fire(job), "verdict unreached sentence");
    let before = [past("mended"), past("half")];
    assert_eq!(before[0][1], json!(["telegram:201"]));
    assert_eq!(before[1][1], json!(["telegram:212"]));
    live.bench
        .done(&["job", "edit", "mended", "--deliver", "telegram:202"]);
    // This edit leaves Steward no trace of the old value.
    live.python(
        "from cron import jobs; jobs.update_job('half', {'deliver': 'telegram:211,telegram:213'})",
    );
    assert_eq!([past("mended"), past("half")], before);

    live.resend("mended");
    expect_warning(&live.resend("half"), "half", "telegram:211 has the message");
    live.remove("refuse/telegram:-270:5");
    expect_warning(&live.resend("topics"), "topics", "-270:4 has the message");
    for job in ["mended", "half", "topics"] {
        assert_eq!(live.fire(job)["verdict"], "delivered");
        assert_eq!(live.codes_of(job), [] as [Value; 0]);
        expect(&live.resend(job), job, "stamp", "has the message already");
    }
}

fn a_bare_platform_is_its_home_channel(live: &Live) {
    live.remove("refuse/telegram:111");
    live.resend("bare");
}

fn an_error_does_not_mean_that_the_text_is_missing(live: &Live) {
    for (job, flaw) in [
        ("attached", "attachment"),
        ("threaded", "outside its thread"),
    ] {
        assert_eq!(live.fire(job)["verdict"], "delivered");
        assert_eq!(live.codes_of(job), ["delivery-unverified"]);
        expect_warning(&live.resend(job), job, flaw);
    }

    let fire = live.fire("impatient");
    assert_eq!(fire["verdict"], "not-recorded");
    assert_eq!(live.codes_of("impatient"), ["delivery-unverified"]);
    let plan = live.bench.json(&["resend", text(&fire["id"])]);
    assert!(
        !plan.to_string().contains("have the gateway send"),
        "{plan:#}"
    );

    // The queue calls this resend failed, for the attachment.
    assert_eq!(live.fire("both")["verdict"], "not-delivered");
    live.remove("refuse/telegram:261");
    live.resend("both");
    assert_eq!(live.fire("both")["verdict"], "delivered");
    expect(&live.resend("both"), "both", "stamp", "has the message");
}

/// Hermes 0.21.5 writes the same output, but for the counts.
fn an_answer_keeps_its_own_heading(live: &Live) {
    let folder = live.bench.home.join("cron/output/headed");
    for (name, bytes) in tree(&folder) {
        let output = String::from_utf8(bytes.unwrap()).unwrap();
        let lines = output.split_inclusive('\n');
        let uncounted: String = lines.filter(|it| !it.contains(" Characters:**")).collect();
        assert_ne!(uncounted, output);
        std::fs::write(folder.join(name), uncounted).unwrap();
    }
    live.remove("refuse/telegram:251");
    live.resend("headed");
}

fn a_parked_profile_is_refused_under_an_emergency_stop(live: &Live) {
    let bench = &live.bench;
    let until_served = |is_served: bool| {
        eventually("the gateway to notice", || {
            let state: Value = serde_json::from_str(&bench.read("gateway_state.json")).ok()?;
            (items(&state["served_profiles"]).contains(&json!("lab")) == is_served).then_some(())
        })
    };
    live.remove("refuse/telegram:-900");
    bench.write("profiles/lab/gateway.parked", "");
    bench.write("ESTOP", "");
    until_served(false);
    let plan = bench.agreed(&["resend", text(&live.fire("parked")["id"])]);
    expect(
        &plan.exits(3).json(),
        "parked",
        "refused",
        "no live gateway",
    );

    std::fs::remove_file(bench.home.join("profiles/lab/gateway.parked")).unwrap();
    until_served(true);
    live.resend("parked");
    std::fs::remove_file(bench.home.join("ESTOP")).unwrap();
}

fn a_draining_gateway_is_told(live: &Live) {
    live.python("from gateway import drain_control; drain_control.write_drain_request()");
    let finding = eventually("the drain to begin", || {
        live.findings(|it| it["code"] == "scheduler-paused").pop()
    });
    assert!(text(&finding["message"]).contains("draining"), "{finding}");
    let plan = live.bench.json(&["job", "trigger", "mended"]);
    expect_warning(&plan, "mended", "draining");
}
