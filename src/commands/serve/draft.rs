//! The scenario's text as the user has it, and the steps that can be undone.

use std::time::{Duration, Instant};

use diffy::{ConflictStyle, MergeOptions};

/// Typing without a pause of this length is undone in one step.
const TYPING_PAUSE: Duration = Duration::from_secs(2);
const MAX_STEPS: usize = 200;

#[derive(Default)]
pub(super) struct Draft {
    text: String,
    undone: Vec<String>,
    earlier: Vec<String>,
    last_typed: Option<Instant>,
    conflict: Option<Conflict>,
}

/// What went into a merge that left markers.
struct Conflict {
    base: String,
    ours: String,
    marked: String,
}

/// Whether two sets of changes went together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Merge {
    Clean,
    /// The text has both versions of some lines, between markers.
    Conflict,
}

impl Draft {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn can_undo(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }

    /// One step, which can be undone.
    pub fn replace(&mut self, text: String) {
        self.last_typed = None;
        if text == self.text {
            return;
        }
        if self.earlier.len() == MAX_STEPS {
            self.earlier.remove(0);
        }
        self.earlier.push(std::mem::replace(&mut self.text, text));
        self.undone.clear();
    }

    /// The user has typed `base` into `typed`. What has changed here since `base` is kept too.
    pub fn take_typing(&mut self, base: &str, typed: &str) {
        let (text, _) = merge(base, typed, &self.text);
        if self.last_typed.is_some_and(|last| last.elapsed() < TYPING_PAUSE) {
            self.text = text;
        } else {
            self.replace(text);
        }
        self.last_typed = Some(Instant::now());
    }

    /// The file has changed from `old` to `new`. The earlier steps are dropped, as undoing one would
    /// take that change back too.
    pub fn follow(&mut self, old: &str, new: &str) -> Merge {
        // Markers that the user has not touched are made anew, or each save of an editor would nest them.
        let (base, ours) = match self.conflict.take() {
            Some(conflict) if conflict.marked == self.text => (conflict.base, conflict.ours),
            _ => (old.to_owned(), self.text.clone()),
        };
        let (text, outcome) = merge(&base, &ours, new);
        *self = Self::new(&text);
        if outcome == Merge::Conflict {
            self.conflict = Some(Conflict { base, ours, marked: text });
        }
        outcome
    }

    pub fn undo(&mut self) {
        self.last_typed = None;
        if let Some(text) = self.earlier.pop() {
            self.undone.push(std::mem::replace(&mut self.text, text));
        }
    }

    pub fn redo(&mut self) {
        self.last_typed = None;
        if let Some(text) = self.undone.pop() {
            self.earlier.push(std::mem::replace(&mut self.text, text));
        }
    }
}

fn merge(base: &str, ours: &str, theirs: &str) -> (String, Merge) {
    match MergeOptions::new().set_conflict_style(ConflictStyle::Merge).merge(base, ours, theirs) {
        Ok(text) => (text, Merge::Clean),
        Err(marked) => (marked, Merge::Conflict),
    }
}
