//! The loop: take every waiting message, carry out the effects, draw once. Nothing runs while nothing happens.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossterm::event::Event;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGWINCH};

use super::clipboard::Clipboard;
use super::tasks::{self, Tasks};
use super::worker::{self, PageSource};
use super::{Ask, Effect, Model, Msg, Task, terminal, update, view};
use crate::model::{Error, Result};
use crate::remote::fleet::Fleet;
use crate::text::tone::Tone;

/// How long a key waits for its data, so that it costs one frame rather than two.
const FRAME_PATIENCE: Duration = Duration::from_millis(12);

/// While another program has the terminal, its keys are not ours.
#[derive(Default)]
struct Keyboard {
    lent: AtomicBool,
    reading: Mutex<()>,
}

struct Runtime {
    /// Never dropped: its destructor prints, which fails on a terminal that has hung up.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<terminal::Frames>>>,
    mouse: bool,
    inbox: Sender<Msg>,
    asks: Sender<Ask>,
    tasks: Option<(Arc<Tasks>, Sender<Task>)>,
    fleet: Option<Fleet>,
    keyboard: Arc<Keyboard>,
    search_cancelled: Arc<AtomicBool>,
    clipboard: Clipboard,
}

pub fn run(
    mut model: Model,
    source: impl PageSource,
    tasks: Option<Tasks>,
    fleet: Option<Fleet>,
) -> Result<()> {
    let unusable =
        |error: std::io::Error| Error::failed(format!("cannot use the terminal: {error}"));
    let (inbox, messages) = mpsc::channel();
    let (asks, asked) = mpsc::channel();
    let out = inbox.clone();
    std::thread::spawn(move || worker::serve(source, &asked, &out));
    let keyboard = Arc::new(Keyboard::default());
    watch_signals(inbox.clone(), keyboard.clone()).map_err(unusable)?;
    let terminal =
        Terminal::new(CrosstermBackend::new(terminal::Frames::default())).map_err(unusable)?;
    model.size = crossterm::terminal::size().map_err(unusable)?;
    terminal::restore_on_panic();
    terminal::enter(model.config.mouse)
        .inspect_err(|_| terminal::leave())
        .map_err(unusable)?;
    watch_keyboard(inbox.clone(), keyboard.clone());
    let (tasks, task_thread) = tasks.map(|tasks| start_tasks(tasks, inbox.clone())).unzip();
    let terminal = ManuallyDrop::new(terminal);
    let mouse = model.config.mouse;
    let mut runtime = Runtime {
        terminal,
        mouse,
        inbox,
        asks,
        tasks,
        fleet,
        keyboard,
        search_cancelled: Arc::default(),
        clipboard: Clipboard::default(),
    };
    for effect in update::start(&mut model) {
        runtime.carry_out(effect);
    }
    let mut draw_by = Some(Instant::now() + FRAME_PATIENCE);
    while !model.is_finished() {
        let message = match draw_by {
            None => messages.recv().ok(),
            Some(_) if model.is_current() => messages.try_recv().ok(),
            Some(deadline) => messages
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                .ok(),
        };
        let overdue = draw_by.is_some_and(|deadline| Instant::now() > deadline + FRAME_PATIENCE);
        let idle = message.is_none();
        for effect in message
            .into_iter()
            .flat_map(|message| update::update(&mut model, message))
        {
            runtime.carry_out(effect);
        }
        draw_by.get_or_insert_with(|| Instant::now() + FRAME_PATIENCE);
        if idle || overdue {
            draw_by = None;
            let drawn = runtime.terminal.draw(|frame| view::view(&model, frame));
            if drawn.is_err() && !model.stopping {
                let _ = runtime.inbox.send(Msg::Stop);
            }
        }
    }
    terminal::leave();
    // A row that was staged just before quitting must reach the ledger.
    runtime.tasks.take();
    let deadline = Instant::now() + Duration::from_secs(1);
    while task_thread
        .as_ref()
        .is_some_and(|thread| !thread.is_finished())
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn start_tasks(
    tasks: Tasks,
    out: Sender<Msg>,
) -> ((Arc<Tasks>, Sender<Task>), std::thread::JoinHandle<()>) {
    let tasks = Arc::new(tasks);
    let (queue, queued) = mpsc::channel();
    let own = tasks.clone();
    (
        (tasks, queue),
        std::thread::spawn(move || {
            for task in queued {
                own.run(task, &|message| _ = out.send(message));
            }
        }),
    )
}

fn watch_signals(out: Sender<Msg>, keyboard: Arc<Keyboard>) -> std::io::Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new(crate::signals::ENDING.into_iter().chain([SIGWINCH]))?;
    let meaning = move |signal| match signal {
        // Crossterm loses a resize that comes together with a key.
        SIGWINCH => crossterm::terminal::size()
            .ok()
            .map(|(columns, rows)| Msg::Input(Event::Resize(columns, rows))),
        SIGINT | SIGQUIT if keyboard.lent.load(Ordering::SeqCst) => None,
        _ => Some(Msg::Stop),
    };
    std::thread::spawn(move || {
        for message in signals.forever().filter_map(meaning) {
            if out.send(message).is_err() {
                break;
            }
        }
    });
    Ok(())
}

fn watch_keyboard(out: Sender<Msg>, keyboard: Arc<Keyboard>) {
    // Crossterm spins through the last millisecond of every wait, so waits are long.
    const WAIT: Duration = Duration::from_secs(10);
    let next = move || -> std::io::Result<Option<Event>> {
        while keyboard.lent.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(20));
        }
        let _reading = keyboard.reading.lock();
        crossterm::event::poll(WAIT)?
            .then(crossterm::event::read)
            .transpose()
    };
    std::thread::spawn(move || {
        while let Ok(event) = next() {
            if let Some(event) = event.filter(|event| !event.is_resize()) {
                out.send(Msg::Input(event)).ok()?;
            }
        }
        out.send(Msg::Stop).ok()
    });
}

impl Runtime {
    fn carry_out(&mut self, effect: Effect) {
        let inbox = self.inbox.clone();
        let send = move |message| _ = inbox.send(message);
        match (effect, &self.tasks) {
            (Effect::Read(ask), _) => _ = self.asks.send(*ask),
            (Effect::Run(task), Some((tasks, queue))) => {
                tasks.stop.fetch_and(
                    !matches!(*task, Task::Apply(..) | Task::Try(..)),
                    Ordering::Relaxed,
                );
                let _ = queue.send(*task);
            }
            (Effect::StopApply, Some((tasks, _))) => tasks.stop.store(true, Ordering::Relaxed),
            (Effect::Search(text, scope), Some((tasks, _))) => {
                std::mem::take(&mut self.search_cancelled).store(true, Ordering::Relaxed);
                let home = tasks.engine.home.clone();
                let cancelled = self.search_cancelled.clone();
                if let Some(text) = text {
                    std::thread::spawn(move || {
                        tasks::search(&home, scope, &text, &cancelled, &send)
                    });
                }
            }
            (Effect::AwaitStops(plan, report), Some((tasks, _))) => {
                let tasks = tasks.clone();
                std::thread::spawn(move || tasks.await_stops(&plan, report, &send));
            }
            (Effect::Bell, _) => terminal::ring(),
            (Effect::Copy(text), _) => send(Msg::Say(
                Tone::Good,
                format!("{} to the clipboard: {text}", self.clipboard.copy(&text)),
            )),
            (Effect::ExternalEditor { draft, field, text }, Some((tasks, _))) => {
                let file = tasks.engine.ledger.drafts().editor_file(&draft, &field);
                send(Msg::Edited(self.lend(|| terminal::edit(&file, &text))));
            }
            (Effect::KeepDraft(key, draft), Some((tasks, _))) => {
                let drafts = tasks.engine.ledger.drafts();
                if let Err(error) =
                    draft.map_or_else(|| drafts.discard(&key), |draft| drafts.keep(&key, &draft))
                {
                    send(Msg::Say(Tone::Bad, format!("No draft is kept: {error}")));
                }
            }
            (Effect::OpenHost(host), _) => {
                let ssh = self.fleet.as_ref().map(|fleet| fleet.open(&host));
                match ssh.map(|mut ssh| self.lend(|| ssh.status())) {
                    Some(Ok(status)) if !status.success() => send(Msg::Say(
                        Tone::Bad,
                        format!("ssh to {host} ended with {status}"),
                    )),
                    Some(Err(error)) => {
                        send(Msg::Say(Tone::Bad, format!("cannot run ssh: {error}")))
                    }
                    _ => {}
                }
            }
            (
                Effect::Run(_)
                | Effect::StopApply
                | Effect::AwaitStops(..)
                | Effect::Search(..)
                | Effect::ExternalEditor { .. }
                | Effect::KeepDraft(..),
                None,
            ) => {}
        }
    }

    /// Gives the terminal to another program, and takes it back.
    fn lend<T>(&mut self, program: impl FnOnce() -> T) -> T {
        self.keyboard.lent.store(true, Ordering::SeqCst);
        // A resize ends the keyboard's wait.
        let _ = signal_hook::low_level::raise(SIGWINCH);
        let reading = self.keyboard.reading.lock();
        terminal::leave();
        let result = program();
        let size = terminal::enter(self.mouse).and_then(|()| crossterm::terminal::size());
        // Resizing forgets what was on screen, so the next frame is drawn whole.
        let redrawn = size.and_then(|(columns, rows)| {
            self.terminal
                .resize(ratatui::layout::Rect::new(0, 0, columns, rows))
                .map(|()| Event::Resize(columns, rows))
        });
        let _ = self.inbox.send(redrawn.map_or(Msg::Stop, Msg::Input));
        drop(reading);
        self.keyboard.lent.store(false, Ordering::SeqCst);
        result
    }
}
