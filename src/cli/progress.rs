//! A line on a terminal's stderr that says what is taking long, and is gone when anything else is printed.

use crate::text::Shown;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Work that is over sooner than this shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(200);
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Default)]
struct State {
    /// What is under way, and since when nothing has been printed.
    doing: Option<(Shown, Instant)>,
    is_drawn: bool,
    has_thread: bool,
}

/// Where stderr is not a terminal, it holds nothing and does nothing.
#[derive(Clone)]
pub struct Progress(Option<Arc<Mutex<State>>>);

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Progress {
    pub fn new() -> Self {
        let can_draw = std::io::stderr().is_terminal() && !crate::tui::is_dumb_terminal();
        Self(can_draw.then(Arc::default))
    }

    pub fn show(&self, doing: Shown) {
        let Some(shared) = &self.0 else { return };
        let mut state = lock(shared);
        let since = state
            .doing
            .as_ref()
            .map_or_else(Instant::now, |(_, since)| *since);
        state.doing = Some((doing.inert().truncated(50), since));
        if !std::mem::replace(&mut state.has_thread, true) {
            let shared = shared.clone();
            std::thread::spawn(move || draw_for_ever(&shared));
        }
    }

    pub fn clear(&self) {
        let Some(shared) = &self.0 else { return };
        let mut state = lock(shared);
        state.doing = None;
        if std::mem::take(&mut state.is_drawn) {
            let _ = write!(std::io::stderr(), "{ERASE_LINE}");
        }
    }
}

/// On a thread of its own, so that the line also moves while we wait for Hermes or for a lock.
fn draw_for_ever(shared: &Mutex<State>) {
    loop {
        std::thread::sleep(REDRAW);
        let mut state = lock(shared);
        if let Some((doing, since)) = &state.doing
            && since.elapsed() >= PATIENCE
        {
            let _ = write!(
                std::io::stderr(),
                "{ERASE_LINE}{doing}, {} s (ctrl-c cancels)",
                since.elapsed().as_secs()
            );
            state.is_drawn = true;
        }
    }
}
