//! The job form's trial, its `profile` and `paused`, and the ways to it.

use super::Operator;
use crate::demo::Size;
use crate::plan::Change;

impl Operator {
    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        let screen = self.screen_at(80, 24);
        let flowing = screen.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(flowing.contains(words), "no {words:?} in:\n{screen}");
        self
    }

    fn staged_changes(&self) -> Vec<Change> {
        self.engine().ledger.state().unwrap().staged
    }
}

const DIGEST: &str = "/ \"morning-digest\" enter";

#[test]
fn consent_to_a_trial_holds_while_the_form_is_open_and_the_tools_are_the_same() {
    let mut operator = Operator::demo(Size::Small);
    operator
        .press("a tab tab \"One\" ctrl-t")
        .shows("costs money")
        .shows("Try it?");
    operator.press("n ctrl-t").shows("Try it?");
    operator
        .press("y")
        .shows("> terminal")
        .shows("answer this here: One");
    operator
        .press("e \"_two\" ctrl-t")
        .shows("answer this here: One two");
    operator.press("p").shows("as Hermes assembled it");
    operator
        .press("t")
        .shows("Try it?")
        .press("w")
        .shows("without tools")
        .shows("answer this here");
    assert!(!operator.screen_at(80, 24).contains("> terminal"));
    operator
        .press("e ctrl-t")
        .shows("without tools")
        .shows("answer this here");
    // A script is more than was agreed to.
    operator
        .press("e tab tab tab tab tab \"x.py\" ctrl-t")
        .shows("x.py runs for real");
    operator
        .press("esc esc esc a tab tab \"One\" ctrl-t")
        .shows("Try it?");
    assert_eq!(operator.staged_changes(), []);
}

#[test]
fn a_trial_of_a_job_is_compared_with_its_last_answer_and_then_staged() {
    let mut operator = Operator::demo(Size::Small);
    operator
        .press(DIGEST)
        .press("e tab tab \"_Briefly.\" ctrl-t y d")
        .shows("against the job's last real answer");
    operator
        .shows("+ The demo only pretends")
        .press("ctrl-s")
        .shows("change prompt");
    // What is staged is part of the next draft.
    operator.press("esc e ctrl-t").shows("Briefly.");
}

#[test]
fn the_form_opens_from_a_fire_and_from_an_output() {
    for way in ["f", "o", "enter"] {
        let mut operator = Operator::demo(Size::Small);
        operator
            .press(DIGEST)
            .press(way)
            .press("e")
            .shows("> name morning-digest");
    }
}

#[test]
fn the_form_sets_a_profile_and_pauses() {
    let mut operator = Operator::demo(Size::Small);
    operator.press("a \"new\" tab \"every_1h\" tab \"Hi\" up up up ctrl-u \"maybe\" ctrl-s");
    operator.shows("paused is yes or no, not \"maybe\"");
    operator
        .press("ctrl-u \"yes\" up ctrl-u \"supportt\" ctrl-s")
        .shows("no profile \"supportt\"");
    operator
        .press("backspace")
        .shows("Add a job to support")
        .press("ctrl-s");
    operator
        .shows("support/new: create it paused")
        .press("y enter");

    operator
        .press(DIGEST)
        .press("e \"2\" up ctrl-n ctrl-s")
        .shows("change name, and pause it");
    operator.press("y enter e up").shows("> paused yes");
    operator
        .press("ctrl-n up ctrl-u \"support\" ctrl-s")
        .shows("a move is planned on its own");
    operator.press("down ctrl-n ctrl-s");
    assert!(
        matches!(&operator.staged_changes()[..], [Change::Move { to, .. }] if &**to == "support")
    );
}
