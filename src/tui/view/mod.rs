//! Draws the model. It reads nothing else.

pub mod canvas;
mod editing;
mod footer;
mod header;
pub mod help;
pub mod layout;
mod list;
mod menus;
pub mod notes;
pub mod review;
pub mod trial;

// Each part of the view takes these with `use super::*`.
use ratatui::Frame;
use ratatui::layout::Rect;

use super::view::canvas::Canvas;
use super::{Line, Mode, Model, Place};
use crate::text::Shown;
use crate::text::tone::Tone;
use canvas::piece;
use layout::Layout;

pub fn view(model: &Model, frame: &mut Frame<'_>) {
    let layout = Layout::of(model);
    let theme = &model.config.theme;
    let canvas = &mut Canvas {
        buffer: frame.buffer_mut(),
        theme,
    };
    header::draw(canvas, model, &layout);
    match &model.mode {
        Mode::Review(shown) => review::draw(canvas, model, shown, layout.dialog),
        Mode::Trial(screen) => trial::draw(canvas, model, screen, layout.dialog),
        Mode::Note(editor) => editing::note(canvas, model, editor, layout.dialog),
        Mode::Form(form) => editing::form(canvas, model, form, layout.dialog),
        Mode::Models(form) => editing::models(canvas, model, form, layout.dialog),
        Mode::Help { at } => help::draw(canvas, model, *at, layout.dialog),
        _ => list::body(canvas, model, &layout),
    }
    menus::draw(canvas, model, &layout);
    footer::draw(canvas, model, &layout);
    theme.finish(canvas.buffer);
}
