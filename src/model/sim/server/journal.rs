//! The broker's journal. Sends and commits that arrive during one write share the next.

use crate::engine::Span;
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::Event;

/// Each entry is what happens once it is written, and how long after.
#[derive(Default)]
pub(in crate::model::sim) struct Journal {
    writing: Vec<(Event, Span)>,
    waiting: Vec<(Event, Span)>,
}

impl Journal {
    #[inline(always)]
    pub fn write(&mut self, then: Event, after: Span, cx: &mut Shared<'_>) {
        self.waiting.push((then, after));
        self.start_write(cx);
    }

    /// Adds to the write that is asked for next.
    pub fn write_with(&mut self, then: Event) {
        self.waiting.push((then, Span::ZERO));
    }

    pub fn on_written(&mut self, cx: &mut Shared<'_>) {
        for &(then, after) in &self.writing {
            cx.time.schedule(cx.time.now + after, then);
        }
        self.writing.clear();
        self.start_write(cx);
    }

    #[inline(always)]
    fn start_write(&mut self, cx: &mut Shared<'_>) {
        if self.writing.is_empty() && !self.waiting.is_empty() {
            std::mem::swap(&mut self.writing, &mut self.waiting);
            cx.time.schedule(cx.time.now + cx.settings.disk_write, Event::DiskWritten);
        }
    }
}
