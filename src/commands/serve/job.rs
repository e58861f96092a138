//! Work on a thread of its own, whose answers are collected as they come.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, TryRecvError};

use crate::analysis::Progress;
use crate::{Error, Result};

/// Dropping a job cancels it.
pub(super) struct Job<T> {
    progress: Progress,
    answers: Receiver<Result<T>>,
    /// The latest answer.
    pub answer: Option<T>,
    pub error: Option<Error>,
    pub is_running: bool,
    /// The user stopped it before its end.
    pub was_stopped: bool,
}

impl<T: Send + 'static> Job<T> {
    /// `work` hands each answer that it has to the function that it is given.
    pub fn start(work: impl FnOnce(&Progress, &dyn Fn(T)) -> Result<()> + Send + 'static) -> Self {
        let progress = Progress::default();
        let (sender, answers) = mpsc::channel();
        let shared = progress.clone();
        // The simulator runs on rayon's threads. Only a thread outside them keeps a long job from
        // taking up a short one, and holding back its answer.
        std::thread::spawn(move || {
            // A send fails only once the job has been dropped, and nobody waits for it.
            let publish = |answer| drop(sender.send(Ok(answer)));
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&shared, &publish)))
                .unwrap_or_else(|_| Err(Error::failure("brokersim has a bug; see its terminal")));
            if let Err(error) = shared.unless_cancelled(outcome) {
                drop(sender.send(Err(error)));
            }
        });
        Self { progress, answers, answer: None, error: None, is_running: true, was_stopped: false }
    }
}

impl<T> Job<T> {
    /// Takes in what has come. Returns whether there is anything new.
    pub fn collect(&mut self) -> bool {
        let mut has_news = false;
        while self.is_running {
            match self.answers.try_recv() {
                Ok(Ok(answer)) => self.answer = Some(answer),
                Ok(Err(error)) => self.error = Some(error),
                Err(TryRecvError::Disconnected) => self.is_running = false,
                Err(TryRecvError::Empty) => break,
            }
            has_news = true;
        }
        has_news
    }

    pub fn stop(&mut self) {
        self.was_stopped |= self.is_running;
        self.progress.cancel();
    }

    pub fn share_done(&self) -> f64 {
        let (done, expected) = self.progress.steps();
        done as f64 / expected.max(done).max(1) as f64
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
