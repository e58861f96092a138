//! A progress bar on standard error, where that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::study::Progress;

/// Work that is over sooner shows no bar at all.
const REFRESH: Duration = Duration::from_millis(150);

pub(super) fn while_showing<T>(progress: &Progress, quiet: bool, work: impl FnOnce() -> T) -> T {
    if quiet || !io::stderr().is_terminal() {
        return work();
    }
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                let (done, expected) = progress.steps();
                bar.set_length(expected.max(done).max(1));
                bar.set_position(done);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
