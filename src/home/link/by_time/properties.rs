//! A seeded property test: whatever traces a job's fires leave, each is linked to its own.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// One fire, with its times in seconds.
#[derive(Clone, Debug)]
struct Happened {
    pause_before: f64,
    length: f64,
    has_session: bool,
    was_killed: bool,
}

fn any_fire() -> impl Strategy<Value = Happened> {
    let pause = prop_oneof![2.0..10.0, 10.0..100_000.0];
    let length = prop_oneof![0.1..3.0, 3.0..3_000.0];
    (pause, length, any::<bool>(), prop::bool::weighted(0.2)).prop_map(
        |(pause_before, length, has_session, was_killed)| Happened {
            pause_before,
            length,
            has_session,
            was_killed,
        },
    )
}

/// A fire's place among the runs, its session's id and its output's name.
type Links = (Option<usize>, Option<String>, Option<String>);

#[derive(Default)]
struct Left {
    runs: Vec<Arc<Run>>,
    sessions: Vec<Arc<FirstSession>>,
    session_ends: Vec<Time>,
    outputs: Vec<Written>,
    truth: Vec<Links>,
}

/// What Hermes keeps of these fires in a zone with this offset, once it has dropped the oldest rows.
fn traces(fires: &[Happened], offset: i32, dropped_rows: usize) -> Left {
    let wall = |at: Time| at.plus(offset.into()).floor(1);
    let stamp = |at: Time| wall(at).format(&TimeZone::UTC, "%Y%m%d_%H%M%S");
    let mut traces = Left::default();
    let mut clock = 1_781_524_800.0;
    for (number, fire) in fires.iter().enumerate() {
        clock += fire.pause_before;
        let [claimed, began, wrote, ended] =
            [0.0, 0.01, 0.9, 1.0].map(|part| Time::from_epoch(clock + fire.length * part));
        clock += fire.length;
        let has_row = number >= dropped_rows;
        let session = fire.has_session.then(|| format!("cron_j_{}", stamp(began)));
        let output = (!fire.was_killed).then(|| stamp(wrote));
        if let Some(id) = &session {
            traces.sessions.push(Arc::new(FirstSession {
                id: id.as_str().into(),
                started: began,
                ..FirstSession::default()
            }));
            traces.session_ends.push(wrote);
        }
        if let Some(name) = &output {
            traces.outputs.push(Written {
                name: name.as_str().into(),
                wall: wall(wrote),
            });
        }
        if has_row || session.is_some() || output.is_some() {
            traces
                .truth
                .push((has_row.then_some(traces.runs.len()), session, output));
        }
        if has_row {
            traces.runs.push(Arc::new(Run {
                id: number.to_string().as_str().into(),
                status: if fire.was_killed {
                    Status::Unknown
                } else {
                    Status::Completed
                },
                claimed,
                // A killed fire's row is closed by a later gateway.
                finished: Some(if fire.was_killed {
                    ended.plus(50_000)
                } else {
                    ended
                }),
                claimed_offset: offset,
                finished_offset: offset,
                ..Run::default()
            }));
        } else {
            // Without its row, nothing tells a session's output from one that follows closely.
            clock += OUTPUT_LAG as f64;
        }
    }
    traces
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_fire_gets_its_own_session_and_output(
        fires in prop::collection::vec(any_fire(), 1..12),
        quarter_hours in -48..=56,
        dropped_rows in 0..4_usize,
    ) {
        let traces = traces(&fires, quarter_hours * 900, dropped_rows);
        let last_activity = |session: &FirstSession| {
            let at = traces.sessions.iter().position(|known| known.id == session.id)?;
            Some(traces.session_ends[at])
        };
        let evidence = JobRecords {
            runs: &traces.runs,
            sessions: &traces.sessions,
            outputs: &traces.outputs,
            zone: &TimeZone::UTC,
            zone_is_configured: false,
            last_activity: &last_activity,
        };
        let links = |fire: Linked| {
            let session = fire.session.map(|(session, _)| session.id.to_string());
            (fire.run, session, fire.output.map(|(name, _)| name.to_string()))
        };
        let linked: Vec<Links> = evidence.link().into_iter().map(links).collect();
        prop_assert_eq!(linked, traces.truth);
    }
}
