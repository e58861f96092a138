//! When Spring's `DefaultMessageListenerContainer` starts and retires invokers, each of which is a
//! session. Depth and load play no part.

use crate::scenario::Container;

pub(crate) struct Invokers {
    settings: Container,
    /// As many as there can be. `None` is one that is not running.
    all: Vec<Option<Invoker>>,
    running: u32,
    idle: u32,
}

#[derive(Clone, Copy)]
struct Invoker {
    /// It is new, or its last receive was empty. Waiting short of the timeout is not idle.
    is_idle: bool,
    /// In its current task.
    receives: u32,
    empty_in_a_row: u32,
    had_message: bool,
    /// Whether the task began with more invokers running than the minimum.
    is_surplus: bool,
}

impl Invoker {
    fn new_task(is_idle: bool, is_surplus: bool) -> Self {
        Self { is_idle, receives: 0, empty_in_a_row: 0, had_message: false, is_surplus }
    }

    /// A limit on empty receives alone does not apply within the minimum.
    fn has_ended_task(&self, settings: Container) -> bool {
        let Container { max_messages_per_task: most, idle_receives_per_task: most_empty, .. } =
            settings;
        let most_empty = most_empty.filter(|_| self.is_surplus || most.is_some());
        most.is_some_and(|most| self.receives >= most)
            || most_empty.is_some_and(|most| self.empty_in_a_row >= most)
    }
}

impl Invokers {
    pub fn new(settings: Container) -> Self {
        Self { settings, all: vec![None; settings.max as usize], running: 0, idle: 0 }
    }

    /// Starts afresh, with the first `min` running.
    pub fn start(&mut self) {
        let min = self.settings.min;
        self.all.fill(None);
        self.all[..min as usize].fill(Some(Invoker::new_task(true, false)));
        (self.running, self.idle) = (min, min);
    }

    /// An invoker has received a message. Returns the one that starts, if none is idle now.
    pub fn received(&mut self, nth: usize) -> Option<usize> {
        let invoker = self.all[nth].as_mut()?;
        invoker.had_message = true;
        self.idle -= u32::from(std::mem::take(&mut invoker.is_idle));
        if self.idle > 0 || self.running == self.settings.max {
            return None;
        }
        let new = self.all.iter().position(Option::is_none)?;
        self.all[new] = Some(Invoker::new_task(true, true));
        (self.running, self.idle) = (self.running + 1, 1);
        Some(new)
    }

    /// Returns whether the invoker retires: after a whole task without a message, if another idles too.
    pub fn receive_ended(&mut self, nth: usize, was_empty: bool) -> bool {
        let Some(invoker) = &mut self.all[nth] else { return false };
        self.idle += u32::from(was_empty && !std::mem::replace(&mut invoker.is_idle, true));
        invoker.receives = invoker.receives.saturating_add(1);
        invoker.empty_in_a_row =
            if was_empty { invoker.empty_in_a_row.saturating_add(1) } else { 0 };
        if !invoker.has_ended_task(self.settings) {
            return false;
        }
        let is_surplus = self.running > self.settings.min;
        let retires = !invoker.had_message && self.idle > 1 && is_surplus;
        *invoker = Invoker::new_task(invoker.is_idle, is_surplus);
        if retires {
            self.idle -= u32::from(invoker.is_idle);
            self.running -= 1;
            self.all[nth] = None;
        }
        retires
    }

    /// Whether an empty receive of this invoker could ever change their number.
    pub fn counts_empty_receives(&self, nth: usize) -> bool {
        let could_stop_growth =
            self.running < self.settings.max && self.all[nth].is_some_and(|it| !it.is_idle);
        could_stop_growth || self.settings.can_shrink()
    }
}
