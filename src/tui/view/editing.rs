//! The note editor and the job form.

use ratatui::widgets::Widget;
use ratatui_textarea::TextArea;

use super::layout::{take_bottom, take_top};
use super::*;
use crate::model::note::{JOB_BYTES, VALUE_BYTES};
use crate::model::{Clock, Field, Schedule, Time};
use crate::text::Editable;
use crate::tui::editors;
use crate::tui::job_form::{FORM, FormLine};
use crate::tui::models_form::{FIELDS, ModelsForm};
use crate::tui::{Doc, JobForm, NoteEditor};

const LABELS: u16 = 14;

/// A label and its text, which is a live editor only while it has the focus.
fn field(
    canvas: &mut Canvas<'_>,
    model: &Model,
    area: Rect,
    (label, hint): (&str, &str),
    text: &TextArea<'_>,
    focused: bool,
) {
    let label = if focused {
        model.piece(Tone::Accent, format!("> {label}"))
    } else {
        model.piece(Tone::Strong, format!("  {label}"))
    };
    canvas.label(area, label);
    let value = Rect {
        x: area.x.saturating_add(LABELS),
        ..area
    }
    .intersection(area)
    .intersection(canvas.buffer.area);
    if focused && !value.is_empty() {
        text.render(value, canvas.buffer);
    } else {
        let mut doc = model.doc(value.width);
        doc.text(Tone::Plain, &editors::text(text));
        canvas.lines(value, &doc.lines, 0);
    }
    if text.is_empty() && !hint.is_empty() {
        let x = value.x.saturating_add(focused.into());
        let after_cursor = Rect { x, ..value }.intersection(value);
        canvas.label(after_cursor, model.piece(Tone::Dim, format!("({hint})")));
    }
}

fn title(canvas: &mut Canvas<'_>, model: &Model, area: &mut Rect, title: &str) {
    let mut doc = model.doc(area.width);
    doc.rule(title);
    canvas.lines(take_top(area, 1), &doc.lines, 0);
}

/// Says that the text is a draft, and what its numbered masks are.
fn notices(
    canvas: &mut Canvas<'_>,
    model: &Model,
    area: &mut Rect,
    draft_of: Option<Time>,
    has_masks: bool,
) {
    let mut doc = model.doc(area.width);
    if let Some(typed_at) = draft_of {
        let ago = model.clock.relative(typed_at);
        let text = format!("This is your unsaved draft from {ago}. esc twice discards it.");
        doc.text(Tone::Warn, &text);
    }
    if has_masks {
        doc.text(
            Tone::Dim,
            "Each [masked:N] stands for hidden text, which is kept unless you delete it.",
        );
    }
    canvas.lines(take_top(area, doc.lines.len()), &doc.lines, 0);
}

pub fn note(canvas: &mut Canvas<'_>, model: &Model, editor: &NoteEditor, mut area: Rect) {
    let subject = &editor.note;
    let verb = if subject.key.is_some() { "Edit" } else { "Add" };
    let job = format!("{}/{}", subject.job.profile, subject.job_name);
    title(canvas, model, &mut area, &format!("{verb} a note of {job}"));
    notices(
        canvas,
        model,
        &mut area,
        editor.draft_of,
        subject.initial.hides_anything(),
    );
    let bytes = editor.stored_value().len();
    let total = subject.other_bytes + editors::text(&editor.key).len() + bytes;
    let tone = if bytes > VALUE_BYTES || total > JOB_BYTES {
        Tone::Bad
    } else {
        Tone::Dim
    };
    let over = if tone == Tone::Bad { "  TOO LONG" } else { "" };
    canvas.label(
        take_bottom(&mut area, 1),
        model.piece(
            tone,
            format!("{bytes} of {VALUE_BYTES} bytes; the notepad {total} of {JOB_BYTES}{over}"),
        ),
    );
    field(
        canvas,
        model,
        take_top(&mut area, 1),
        ("key", "a name for the entry"),
        &editor.key,
        editor.on_key,
    );
    field(
        canvas,
        model,
        area,
        ("value", ""),
        &editor.value,
        !editor.on_key,
    );
}

pub fn models(canvas: &mut Canvas<'_>, model: &Model, form: &ModelsForm, mut area: Rect) {
    title(
        canvas,
        model,
        &mut area,
        &format!("Edit the models of {}", form.subject.profile),
    );
    for (at, (labels, text)) in FIELDS.into_iter().zip(&form.areas).enumerate() {
        field(
            canvas,
            model,
            take_top(&mut area, 1),
            labels,
            text,
            at == form.focus,
        );
    }
    let mut doc = model.doc(area.width);
    doc.blank();
    doc.text(
        Tone::Dim,
        "The review lists the jobs and chats that will follow.",
    );
    canvas.lines(area, &doc.lines, 0);
}

pub fn form(canvas: &mut Canvas<'_>, model: &Model, form: &JobForm, mut area: Rect) {
    let subject = &form.job;
    let heading = match (&subject.editing, &subject.copy_of) {
        (Some((job, _)), _) => match subject.text_of(FormLine::Job(Field::Name)) {
            "" => format!("Edit {}/{}", job.profile, job.id),
            name => format!("Edit {}/{name}", job.profile),
        },
        (None, Some(_)) => format!("Add a copy to {}", form.profile()),
        (None, None) if subject.several.is_empty() => format!("Add a job to {}", form.profile()),
        (None, None) => format!(
            "Edit {} jobs: only the fields that you touch change",
            subject.several.len()
        ),
    };
    title(canvas, model, &mut area, &heading);
    notices(
        canvas,
        model,
        &mut area,
        form.draft_of,
        subject.initial.values().any(Editable::hides_anything),
    );
    let mut preview = model.doc(area.width);
    let mut preview_rows = 3;
    if form.is_on_toolsets()
        && let Some(checklist) = &form.checklist
    {
        checklist.draw(&form.text(Field::EnabledToolsets), &mut preview);
        preview_rows = preview
            .lines
            .len()
            .min(usize::from(area.height).saturating_sub(1));
    } else if form.choices().is_empty() {
        next_runs(&mut preview, form, &model.clock);
    } else {
        preview.rule("Known here; ctrl-n fills in the next");
        preview.text(Tone::Plain, &form.choices().join(", "));
    }
    canvas.lines(take_bottom(&mut area, preview_rows), &preview.lines, 0);
    // The rarer fields come last, and on a short screen the form scrolls to them with the focus.
    const ALWAYS_IN_VIEW: usize = 12;
    let last_row = take_bottom(&mut area, 1);
    let prompt_rows = usize::from(area.height)
        .saturating_sub(ALWAYS_IN_VIEW - 1)
        .clamp(1, 12);
    let fields_in_view = usize::from(area.height)
        .saturating_sub(prompt_rows - 1)
        .max(1);
    // A whole list of toolsets is longer than a line.
    let focus_rows = if form.is_on_toolsets() { 3 } else { 1 };
    let first = (form.focus + focus_rows)
        .saturating_sub(fields_in_view)
        .min(form.focus);
    let mut below = Vec::new();
    for (at, ((kind, label, hint), text)) in FORM.iter().zip(&form.areas).enumerate().skip(first) {
        if area.is_empty() {
            below.push(*label);
            continue;
        }
        let is_shared = match kind.field() {
            Some(field) => subject.initial.contains_key(&field),
            None => !subject.text_of(*kind).is_empty(),
        };
        let differs = !subject.several.is_empty() && !is_shared;
        let is_prompt = *kind == Field::Prompt;
        let own_rows = if at == form.focus { focus_rows } else { 1 };
        let rows = take_top(&mut area, if is_prompt { prompt_rows } else { own_rows });
        let hint = if differs { "they differ" } else { hint };
        field(canvas, model, rows, (label, hint), text, at == form.focus);
    }
    let out_of_view = match (first, below.len()) {
        (0, 0) => return,
        (above, 0) => format!("{above} more above"),
        (0, count) => format!("{count} more below; next is {}", below[0]),
        (above, count) => format!("{above} more above and {count} below; next is {}", below[0]),
    };
    canvas.label(
        last_row,
        model.piece(Tone::Accent, format!("  {out_of_view}")),
    );
}

fn next_runs(preview: &mut Doc<'_>, form: &JobForm, host: &Clock) {
    let now = host.now;
    preview.rule("Next runs");
    let typed = form.text(Field::Schedule);
    let clock = Clock {
        now,
        zone: form
            .job
            .zones
            .get(&form.profile())
            .unwrap_or(&host.zone)
            .clone(),
    };
    if typed.trim().is_empty() {
        return preview.text(Tone::Dim, "Type a schedule to see them.");
    }
    let schedule = match Schedule::from_typed(&typed, now, &clock.zone) {
        Ok(schedule) => schedule,
        Err(why) => return preview.text(Tone::Warn, &why.to_string()),
    };
    let is_rescheduled = form.changed().contains_key(&Field::Schedule);
    let stored = if is_rescheduled {
        None
    } else {
        form.job.next_run
    };
    let later = schedule.runs_after(stored.unwrap_or(now).max(now), &clock.zone);
    let runs: Vec<_> = stored.into_iter().chain(later).take(3).collect();
    preview.text(Tone::Good, &schedule.in_words());
    match runs[..] {
        [] => preview.text(Tone::Plain, "none: that time has passed"),
        _ => preview.text(Tone::Plain, &clock.series(&runs)),
    }
}
