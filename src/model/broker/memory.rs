//! The broker's memory and store: what each destination holds, and whether more fits.

use super::dead_letters::DeadLetterQueue;
use super::ids::DestinationId;
use super::message::Message;
use super::pool::Pool;
use crate::scenario::{BrokerSettings, DestinationSettings, WhenFull};

/// The limit that keeps a message out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    MemoryLimit,
    MaxDepth,
    TotalMemory,
    StoreLimit,
}

impl Shortage {
    /// The `[broker]` key that sets it.
    pub fn key(self) -> &'static str {
        match self {
            Self::MemoryLimit => "memory_limit",
            Self::MaxDepth => "max_depth",
            Self::TotalMemory => "total_memory",
            Self::StoreLimit => "store_limit",
        }
    }
}

/// What one make of broker does as its memory fills.
pub(crate) trait MemoryPolicy: Sync {
    /// Whether a destination that can spool does so once the shared memory is full. If not, its
    /// producers block, and nothing is read back from disk.
    fn spools_when_total_is_full(&self) -> bool;

    /// Whether `message` goes to disk alone, if it would fill the shared memory.
    fn spools_rather_than_fill(&self, _message: &Message) -> bool {
        false
    }

    /// Whether a topic that has begun to spool goes on until all that it has on disk is consumed.
    fn pages_until_consumed(&self) -> bool {
        false
    }

    /// The dead-letter queue of a broker whose destinations have these `settings`.
    fn dead_letter_queue(&self, settings: &DestinationSettings) -> DeadLetterQueue {
        DeadLetterQueue::unbounded(settings)
    }

    /// Whether a message may be read back from disk to a destination that is over its `spool_at`.
    fn reads_back_while_spooling(&self, is_persistent: bool) -> bool;
}

pub(crate) struct Memory {
    accounts: Vec<Account>,
    used: u64,
    peak: u64,
    limit: u64,
    /// While less than this is used in all, no destination can be at any limit on memory.
    lowest_limit: u64,
    stored: u64,
    store_limit: u64,
    policy: &'static dyn MemoryPolicy,
    /// Whether memory has been freed other than by releasing a message: by spooling, or by dispatching a
    /// topic's last waiting copy.
    pub has_freed_early: bool,
    bodies: Pool<Body>,
    dead_letters: DeadLetters,
}

struct Account {
    used: u64,
    /// A send that finds this much in use blocks or is refused.
    full_at: u64,
    /// From here on new messages go to disk.
    spool_at: u64,
    /// From here on nothing more is read back from disk.
    load_until: u64,
    /// How many messages have gone to disk for want of memory.
    spooled: u64,
    /// Of a topic: how many are there now.
    bodies_on_disk: u64,
}

/// A topic's message, counted once however many copies wait.
#[derive(Clone, Copy)]
struct Body {
    copies: u32,
    bytes: u32,
    in_memory: bool,
    stored: bool,
}

/// The dead-letter queue. Nobody reads it, so its size is all that matters.
struct DeadLetters {
    rules: DeadLetterQueue,
    depth: u64,
    account: Account,
    stored: u64,
}

impl Account {
    fn can_spool(&self) -> bool {
        self.full_at == u64::MAX && self.spool_at < u64::MAX
    }

    fn new(settings: &DestinationSettings, total: u64) -> Self {
        let limit = settings.memory_limit.unwrap_or(total);
        let (full_at, spool_at) = match settings.when_full {
            WhenFull::Spool => (u64::MAX, (limit as f64 * settings.spool_at) as u64),
            WhenFull::Block | WhenFull::Reject => {
                (settings.memory_limit.unwrap_or(u64::MAX), u64::MAX)
            }
        };
        Self {
            used: 0,
            spooled: 0,
            bodies_on_disk: 0,
            full_at,
            spool_at,
            load_until: settings.page_bytes.unwrap_or(u64::MAX),
        }
    }
}

impl Memory {
    pub fn new(broker: &BrokerSettings, policy: &'static dyn MemoryPolicy) -> Self {
        let limit = broker.total_memory.unwrap_or(u64::MAX);
        Self {
            accounts: Vec::new(),
            used: 0,
            peak: 0,
            limit,
            lowest_limit: limit,
            stored: 0,
            store_limit: broker.store_limit.unwrap_or(u64::MAX),
            policy,
            has_freed_early: false,
            bodies: Pool::default(),
            dead_letters: DeadLetters {
                rules: policy.dead_letter_queue(&broker.destination),
                depth: 0,
                account: Account::new(&broker.destination, limit),
                stored: 0,
            },
        }
    }

    /// Accounts are opened in the order of their destinations.
    pub fn open_account(&mut self, settings: &DestinationSettings) {
        let account = Account::new(settings, self.limit);
        self.lowest_limit = self.lowest_limit.min(account.full_at).min(account.spool_at);
        self.accounts.push(account);
    }

    /// Usage is checked before a message is added, so the last one admitted may overshoot.
    #[inline(always)]
    pub fn shortage(&self, destination: DestinationId, needs_store: bool) -> Option<Shortage> {
        if self.used < self.lowest_limit && !needs_store {
            return None;
        }
        let account = &self.accounts[destination];
        if account.used >= account.full_at {
            Some(Shortage::MemoryLimit)
        } else if self.used >= self.limit && !self.pages(account) {
            Some(Shortage::TotalMemory)
        } else {
            (needs_store && self.stored >= self.store_limit).then_some(Shortage::StoreLimit)
        }
    }

    #[inline(always)]
    pub fn should_spool(&self, destination: DestinationId, message: &Message) -> bool {
        self.used + u64::from(message.bytes) >= self.lowest_limit
            && self.spools_near_a_limit(destination, message)
    }

    #[inline(never)]
    fn spools_near_a_limit(&self, destination: DestinationId, message: &Message) -> bool {
        let account = &self.accounts[destination];
        let would_fill = self.used + u64::from(message.bytes) >= self.limit;
        account.used >= account.spool_at
            || (self.is_full() && self.pages(account))
            || (would_fill && account.can_spool() && self.policy.spools_rather_than_fill(message))
    }

    pub fn count_spooled(&mut self, destination: DestinationId) {
        self.accounts[destination].spooled += 1;
    }

    pub fn spooled(&self, destination: DestinationId) -> u64 {
        self.accounts[destination].spooled
    }

    /// Whether the account goes on to disk once the shared memory is full.
    fn pages(&self, account: &Account) -> bool {
        self.policy.spools_when_total_is_full() && account.can_spool()
    }

    /// Whether a spooled message may be read back now.
    pub fn may_load(&self, destination: DestinationId, message: &Message) -> bool {
        let account = &self.accounts[destination];
        let cache_is_full = account.used >= account.spool_at
            && !self.policy.reads_back_while_spooling(message.persistent);
        // An empty destination always makes progress, however small its share.
        let has_room = account.used == 0 || (account.used < account.load_until && !cache_is_full);
        has_room && (self.used < self.limit || self.pages(account))
    }

    #[inline(always)]
    pub fn load(&mut self, destination: DestinationId, message: &mut Message) {
        message.in_memory = true;
        self.charge(destination, message.bytes);
    }

    #[inline(always)]
    pub fn unload(&mut self, destination: DestinationId, message: &mut Message) {
        if std::mem::take(&mut message.in_memory) {
            self.refund(destination, message.bytes);
        }
    }

    pub fn store(&mut self, bytes: u32) {
        self.stored += u64::from(bytes);
    }

    pub fn erase(&mut self, bytes: u32) {
        self.stored -= u64::from(bytes);
    }

    /// Takes in a topic's message, held once by the caller.
    pub fn add_body(&mut self, destination: DestinationId, message: &Message, stored: bool) -> u32 {
        let is_paging =
            self.accounts[destination].bodies_on_disk > 0 && self.policy.pages_until_consumed();
        let bytes = message.bytes;
        let in_memory = !is_paging && !self.should_spool(destination, message);
        if in_memory {
            self.charge(destination, bytes);
        } else {
            self.count_spooled(destination);
            self.accounts[destination].bodies_on_disk += 1;
        }
        if stored {
            self.store(bytes);
        }
        self.bodies.insert(Body { copies: 1, bytes, in_memory, stored })
    }

    pub fn is_on_disk(&self, body: u32) -> bool {
        !self.bodies[body].in_memory
    }

    pub fn hold_body(&mut self, body: u32) {
        self.bodies[body].copies += 1;
    }

    pub fn release_body(&mut self, destination: DestinationId, body: u32) {
        self.bodies[body].copies -= 1;
        if self.bodies[body].copies == 0 {
            let slot = body;
            let body = self.bodies[body];
            self.bodies.remove(slot);
            if body.in_memory {
                self.refund(destination, body.bytes);
            } else {
                self.accounts[destination].bodies_on_disk -= 1;
            }
            if body.stored {
                self.erase(body.bytes);
            }
        }
    }

    pub fn add_dead_letter(&mut self, message: &Message) {
        let queue = &mut self.dead_letters;
        let bytes = u64::from(message.bytes);
        if !queue.rules.has_room(queue.depth, queue.account.used) {
            return;
        }
        queue.depth += 1;
        if queue.account.used < queue.account.spool_at {
            queue.account.used += bytes;
            self.used += bytes;
            self.peak = self.peak.max(self.used);
        }
        if queue.rules.stores(message.persistent) {
            queue.stored += bytes;
            self.stored += bytes;
        }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.used >= self.limit
    }

    pub fn used_by(&self, destination: DestinationId) -> u64 {
        self.accounts[destination].used
    }

    pub fn peak(&self) -> u64 {
        self.peak
    }

    pub fn stored(&self) -> u64 {
        self.stored
    }

    pub fn dead_letter_depth(&self) -> u64 {
        self.dead_letters.depth
    }

    /// The dead-letter queue's bytes in memory, and in the store.
    pub fn dead_letter_bytes(&self) -> (u64, u64) {
        (self.dead_letters.account.used, self.dead_letters.stored)
    }

    #[inline(always)]
    fn charge(&mut self, destination: DestinationId, bytes: u32) {
        self.accounts[destination].used += u64::from(bytes);
        self.used += u64::from(bytes);
        self.peak = self.peak.max(self.used);
    }

    #[inline(always)]
    fn refund(&mut self, destination: DestinationId, bytes: u32) {
        self.accounts[destination].used -= u64::from(bytes);
        self.used -= u64::from(bytes);
    }
}
