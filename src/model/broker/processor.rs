//! The account of the broker's processor time.

use crate::engine::Span;
use crate::metrics::CpuByCause;

/// What processor time is spent on.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Receive,
    Parse,
    Selector,
    Dispatch,
    Ack,
    ContextSwitch,
    Persist,
    Lifecycle,
}

#[derive(Default)]
pub(crate) struct Processor {
    pub evaluations: u64,
    pub dispatches: u64,
    /// Messages that producers got to the broker since the warm-up. Without one, a backlog counts.
    pub received: u64,
    /// By cause, since the warm-up.
    spent: [Span; 8],
    /// In the current bucket: all of it, and the passes that found nothing and could have waited.
    pub bucket_busy: Span,
    pub bucket_idle_passes: Span,
}

impl Processor {
    /// Returns `time`, for the caller to add up.
    #[inline]
    pub fn charge(&mut self, cause: Cause, time: Span) -> Span {
        self.spent[cause as usize] += time;
        time
    }

    pub fn end_warmup(&mut self) {
        (self.spent, self.received) = ([Span::ZERO; 8], 0);
    }

    /// Returns the time that the bucket took.
    pub fn end_bucket(&mut self) -> Span {
        self.bucket_idle_passes = Span::ZERO;
        std::mem::take(&mut self.bucket_busy)
    }

    pub fn total(&self) -> Span {
        self.spent.iter().fold(Span::ZERO, |total, &time| total + time)
    }

    pub fn by_cause(&self) -> CpuByCause {
        let [receive, parse, selector, dispatch, ack, context_switch, persist, lifecycle] =
            self.spent.map(Span::as_millis_f64);
        CpuByCause { receive, parse, selector, dispatch, ack, context_switch, persist, lifecycle }
    }
}
