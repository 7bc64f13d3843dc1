//! Intervals and cron expressions in plain words.

use itertools::{Itertools, iproduct};

use crate::syntax::cron::{Cron, WEEKDAYS};

pub(super) fn every(count: u64, unit: &str) -> String {
    if count == 1 {
        format!("every {unit}")
    } else {
        format!("every {count} {unit}s")
    }
}

/// The step of values that run from zero to the end of a cycle.
fn even_step(values: &[i16], cycle: i16) -> Option<u64> {
    let step = *values.get(1)?;
    (cycle % step == 0 && values.iter().copied().eq((0..cycle).step_by(step as usize)))
        .then_some(step as u64)
}

fn listed(values: &[i16], name: impl Fn(i16) -> String) -> String {
    let mut runs = values
        .chunk_by(|a, b| a + 1 == *b)
        .flat_map(|run| match run {
            [first, _, .., last] => vec![format!("{}-{}", name(*first), name(*last))],
            short => short.iter().map(|value| name(*value)).collect(),
        });
    runs.join(", ")
}

pub(super) fn cron_words(cron: &Cron) -> String {
    let number = |value: i16| value.to_string();
    let at_minutes = format!("at minute {}", listed(&cron.minutes, number));
    let clock_times = cron.hours.len() * cron.minutes.len() <= 4;
    let mut words = match (even_step(&cron.minutes, 60), even_step(&cron.hours, 24)) {
        _ if clock_times => {
            let mut times = iproduct!(&cron.hours, &cron.minutes)
                .map(|(hour, minute)| format!("{hour:02}:{minute:02}"));
            format!("at {}", times.join(", "))
        }
        (Some(step), Some(1)) => every(step, "minute"),
        (Some(step), _) => format!(
            "{} in hours {}",
            every(step, "minute"),
            listed(&cron.hours, number)
        ),
        (None, Some(step)) => format!("{} {at_minutes}", every(step, "hour")),
        (None, None) => format!("{at_minutes} of hours {}", listed(&cron.hours, number)),
    };
    let mut days = Vec::new();
    if !cron.days.is_empty() {
        days.push(format!(
            "on day {} of the month",
            listed(&cron.days, number)
        ));
    }
    if !cron.weekdays.is_empty() {
        let weekday = |day| WEEKDAYS[day as usize % 7].into();
        days.push(format!("on {}", listed(&cron.weekdays, weekday)));
    }
    if !days.is_empty() {
        words += &format!(" {}", days.join(" and "));
    } else if clock_times {
        words += " every day";
    }
    let month = |month: i16| {
        jiff::civil::date(2000, month as i8, 1)
            .strftime("%b")
            .to_string()
    };
    if cron.months.len() < 12 {
        words += &format!(" in {}", listed(&cron.months, month));
    }
    if cron.seconds != [0] {
        words += &format!(", at second {}", listed(&cron.seconds, number));
    }
    if (1..130).contains(&cron.years.len()) {
        words += &format!(", in {}", listed(&cron.years, number));
    }
    words
}
