//! How what a listener has served comes to an end: by a commit, an acknowledgement or a rollback.

use super::{Order, Worker, Workers};
use crate::engine::SimTime;
use crate::live::run::Run;
use crate::metrics::Fate;
use crate::scenario::{Ack, Redelivery, RedeliveryPolicy};
use crate::vendor::Vendor;

impl Workers {
    /// All that the worker has served is consumed, and all that it has sent is seen.
    pub fn settle(&mut self, run: &mut Run, id: u64, at: SimTime) {
        let Some(mut worker) = self.by_id.remove(&id) else { return };
        worker.end_work_period(run, at);
        let Worker { instance, batch, uncommitted, .. } = worker;
        for transfer in uncommitted {
            run.log.accept(transfer, at);
        }
        for entry in batch {
            run.log.entries[entry].released.get_or_insert(at);
            run.log.entries[entry].processed_by = Some(run.instances[instance].consumer);
            run.log.conclude(entry, at, Fate::Consumed);
            if at <= run.plan.end()
                && let Some(transfer) = run.add_reply(entry)
            {
                self.orders.push(Order::Reply { transfer, instance });
            }
        }
    }

    /// A commit or an acknowledgement has failed, for want of room if `is_full`.
    pub fn fail_to_settle(&mut self, run: &mut Run, id: u64, at: SimTime, is_full: bool) {
        let Some(worker) = self.by_id.get_mut(&id) else { return };
        // Outside a transaction the work stands, unless the broker delivers the message again.
        if run.instances[worker.instance].settings.ack != Ack::Transacted {
            return self.settle(run, id, at);
        }
        worker.end_work_period(run, at);
        if is_full && let Some(failed) = worker.batch.pop() {
            for transfer in worker.uncommitted.drain(..) {
                run.log.refuse(transfer);
            }
            run.log.uncount_service(failed);
            return worker.roll_back(run, self.vendor, failed, at);
        }
        worker.withdraw_sends(run);
        for entry in worker.batch.drain(..) {
            run.log.roll_back(entry, at, false);
        }
    }
}

impl Worker {
    /// Undoes the batch, and the entry that has `failed`.
    pub(super) fn roll_back(&mut self, run: &mut Run, vendor: Vendor, failed: usize, at: SimTime) {
        self.withdraw_sends(run);
        let policy = run.redelivery_policy(self.instance, failed);
        // Classic's client retries a batch as a whole, and gives it up as a whole.
        let is_by_client = vendor == Vendor::Classic && policy.by == Redelivery::Client;
        let ends_batch = is_spent(run, &policy, failed);
        self.failed_at = (is_by_client && !ends_batch).then_some(at);
        for entry in self.batch.drain(..).chain([failed]) {
            let is_last_try = if is_by_client { ends_batch } else { is_spent(run, &policy, entry) };
            run.log.roll_back(entry, at, is_last_try);
        }
    }

    pub(super) fn withdraw_sends(&mut self, run: &mut Run) {
        for transfer in self.uncommitted.drain(..) {
            run.log.withdraw(transfer);
        }
    }
}

/// Whether `entry` has had all the attempts that `policy` allows.
fn is_spent(run: &Run, policy: &RedeliveryPolicy, entry: usize) -> bool {
    policy.delay_before(run.log.entries[entry].attempts - 1).is_none()
}
