//! A trial in the demo, which has no Hermes and no model.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::model::Field;
use crate::model::release::NEWEST_FIRST;
use crate::model::toolsets::Catalogue;
use crate::model::trial::{Call, Cut, Ending, Happening};
use crate::plan::powers::Toolbox;
use crate::plan::trial::TrialRun;

const PACE: Duration = Duration::from_millis(300);

pub fn toolbox() -> Toolbox {
    let catalogue = Catalogue::of(&NEWEST_FIRST[0]);
    let tools_of = |name: &str| {
        catalogue
            .tools_of([name])
            .iter()
            .map(ToString::to_string)
            .collect()
    };
    let toolsets = catalogue
        .toolsets()
        .map(|it| (it.name.into(), tools_of(it.name)));
    Toolbox {
        toolsets: toolsets.collect(),
    }
}

pub fn run(run: &TrialRun, tell: &mut dyn FnMut(Happening), stop: &AtomicBool) -> Ending {
    let prompt = run.fields.text(Field::Prompt).unwrap_or_default();
    let mut steps = vec![Happening::Prompt {
        prompt: prompt.into(),
        system: None,
    }];
    if run.powers.tools.contains("terminal") {
        steps.push(Happening::Call(Call {
            name: "terminal".into(),
            arguments: json!({"command": "ls reports/"}),
            ..Call::default()
        }));
        steps.push(Happening::Result {
            id: String::new(),
            result: "monday.md tuesday.md (made up)".into(),
            blocked: false,
        });
    }
    for step in steps {
        tell(step);
        std::thread::sleep(PACE);
        if stop.load(Ordering::Relaxed) {
            return Ending {
                cut: Some(Cut::Stopped),
                ..Ending::default()
            };
        }
    }
    Ending {
        ok: true,
        answer: format!("The demo only pretends. A real home would answer this here:\n{prompt}"),
        ..Ending::default()
    }
}
