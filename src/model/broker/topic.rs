//! A topic's rules: every selector is evaluated on arrival, and each match gets a copy.

use std::ops::Range;

use super::backlog::{Backlog, rank};
use super::context::Context;
use super::ids::{DestinationId, FilterId, MatchSetId, MessageId, SubscriptionId};
use super::message::Stage;
use super::model::QueueModel;
use super::subscriptions::{Flow, Subscriptions};
use crate::engine::SimTime;
use crate::metrics::Fate;
use crate::scenario::{DestinationSettings, Sweep};

pub(crate) struct Topic {
    id: DestinationId,
    /// The connected consumers. Each filter stands for one of `subscriptions`.
    pub consumers: Subscriptions,
    subscriptions: Vec<TopicSubscription>,
    /// The subscriptions of each reader: one for each instance, or one that they share.
    readers: Vec<Range<usize>>,
    /// How many subscriptions exist now that have a selector, and how many that are durable.
    selective: u64,
    durable: u64,
    pending_limit: usize,
    prioritized: bool,
    /// ActiveMQ's sweep reads the store, so it misses what is not persistent.
    sweeps_store_only: bool,
    has_queues: bool,
    /// When a sweep could first remove the last copy, for as long as that is so in the order of arrival.
    last_expiry: Option<SimTime>,
    /// Whether a copy beyond `pending_limit` is dead-lettered, if it is not persistent and if it is.
    dead_letters_excess: [bool; 2],
}

struct TopicSubscription {
    kind: SubscriptionKind,
    /// A durable one exists from its first connection, any other while it has one.
    exists: bool,
    /// Its invoker is not running, so it misses nothing.
    is_dormant: bool,
    open_consumers: u32,
    waiting: Backlog,
}

#[derive(Clone, Copy)]
pub(crate) struct SubscriptionKind {
    /// What its copies carry.
    pub match_set: MatchSetId,
    pub durable: bool,
    pub selective: bool,
}

/// What came of publishing one message.
#[derive(Default)]
pub(crate) struct Published {
    pub copies: Vec<MessageId>,
    /// For each subscription that would have got one had it existed, its match set.
    pub absent: Vec<MatchSetId>,
}

impl Topic {
    pub fn new(id: DestinationId, settings: &DestinationSettings, model: &dyn QueueModel) -> Self {
        let dead_letters = model.dead_letters_beyond_pending_limit();
        Self {
            id,
            consumers: Subscriptions::default(),
            subscriptions: Vec::new(),
            readers: Vec::new(),
            selective: 0,
            durable: 0,
            pending_limit: settings.pending_limit.map_or(usize::MAX, |limit| limit as usize),
            prioritized: settings.prioritized,
            sweeps_store_only: settings.sweep == Sweep::Browse,
            last_expiry: Some(SimTime::START),
            has_queues: model.subscriptions_are_queues(),
            dead_letters_excess: [
                dead_letters && settings.dead_letter_non_persistent,
                dead_letters,
            ],
        }
    }

    /// Adds the next reader, with `count` subscriptions.
    pub fn add_reader(&mut self, kind: SubscriptionKind, count: usize) -> Vec<FilterId> {
        let first = self.subscriptions.len();
        self.subscriptions.extend((0..count).map(|_| TopicSubscription {
            kind,
            exists: false,
            is_dormant: false,
            open_consumers: 0,
            waiting: Backlog::default(),
        }));
        self.readers.push(first..self.subscriptions.len());
        (first..self.subscriptions.len()).map(|_| self.consumers.add_filter()).collect()
    }

    pub fn set_dormant(&mut self, consumer: SubscriptionId, is_dormant: bool) {
        self.subscriptions[self.consumers.filter(consumer)].is_dormant = is_dormant;
    }

    /// Only a durable subscriber makes the broker write a persistent message down.
    pub fn has_durable(&self) -> bool {
        self.durable > 0
    }

    /// Copies `original`, whose match set names readers.
    pub fn publish(
        &mut self,
        original: MessageId,
        published: &mut Published,
        cx: &mut Context<'_>,
    ) {
        cx.outbox.effort.evaluations += self.selective;
        cx.outbox.effort.parses += u32::from(self.selective > 0);
        let message = cx.messages[original];
        let is_swept = message.persistent || !self.sweeps_store_only;
        let expiry = if is_swept { message.expires } else { SimTime::NEVER };
        self.last_expiry = self.last_expiry.filter(|&last| last <= expiry).map(|_| expiry);
        let body = cx.memory.add_body(self.id, &message, message.persistent && self.has_durable());
        for nth in 0..cx.messages.match_set(original).filters.len() {
            for index in self.readers[cx.messages.match_set(original).filters[nth]].clone() {
                if self.subscriptions[index].exists {
                    let copy = cx.messages.copy(original, self.subscriptions[index].kind.match_set);
                    published.copies.push(copy);
                    self.add_copy(index.into(), copy, body, cx);
                } else if !self.subscriptions[index].is_dormant {
                    published.absent.push(self.subscriptions[index].kind.match_set);
                }
            }
        }
        cx.memory.release_body(self.id, body);
    }

    fn add_copy(&mut self, filter: FilterId, copy: MessageId, body: u32, cx: &mut Context<'_>) {
        let subscription = &mut self.subscriptions[filter];
        if subscription.kind.durable || self.has_queues || !self.consumers.has_ready(filter) {
            cx.memory.hold_body(body);
            cx.messages.extras_mut(copy).body = Some(body);
        }
        cx.messages[copy].stage = Stage::Waiting;
        subscription.waiting.push_back(rank(cx.messages[copy].priority, self.prioritized), copy);
        self.dispatch(filter, cx);
        self.drop_beyond_limit(filter, cx);
    }

    fn drop_beyond_limit(&mut self, filter: FilterId, cx: &mut Context<'_>) {
        let subscription = &mut self.subscriptions[filter];
        if (self.has_queues || !subscription.kind.durable)
            && subscription.waiting.len() > self.pending_limit
            && let Some(oldest) = subscription.waiting.pop_front()
        {
            cx.losses.push((oldest, Fate::Dropped));
            if self.dead_letters_excess[usize::from(cx.messages[oldest].persistent)] {
                cx.memory.add_dead_letter(&cx.messages[oldest]);
            }
        }
    }

    pub fn subscribe(&mut self, consumer: SubscriptionId, cx: &mut Context<'_>) {
        self.set_dormant(consumer, false);
        let filter = self.consumers.filter(consumer);
        self.consumers.open(consumer);
        self.subscriptions[filter].open_consumers += 1;
        self.set_exists(filter, true);
        self.dispatch(filter, cx);
    }

    pub fn unsubscribe(&mut self, consumer: SubscriptionId, cx: &mut Context<'_>) {
        let filter = self.consumers.filter(consumer);
        self.consumers.close(consumer);
        let subscription = &mut self.subscriptions[filter];
        subscription.open_consumers -= 1;
        if subscription.open_consumers == 0 && !subscription.kind.durable {
            cx.losses.extend(
                std::iter::from_fn(|| subscription.waiting.pop_front())
                    .map(|copy| (copy, Fate::Dropped)),
            );
            self.set_exists(filter, false);
        }
    }

    pub fn acknowledge(&mut self, consumer: SubscriptionId, cx: &mut Context<'_>) {
        if self.consumers.release(consumer) {
            self.dispatch(self.consumers.filter(consumer), cx);
        }
    }

    pub fn control(&mut self, consumer: SubscriptionId, flow: Flow, cx: &mut Context<'_>) {
        if self.consumers.control(consumer, flow) {
            self.dispatch(self.consumers.filter(consumer), cx);
        }
    }

    pub fn give_back(&mut self, consumer: SubscriptionId, copy: MessageId, cx: &mut Context<'_>) {
        self.consumers.refund(consumer, cx.messages[copy].bytes);
        self.consumers.release(consumer);
        self.put_back(consumer, copy, cx);
    }

    /// Takes back a copy that `consumer` no longer holds.
    pub fn put_back(&mut self, consumer: SubscriptionId, copy: MessageId, cx: &mut Context<'_>) {
        let filter = self.consumers.filter(consumer);
        let subscription = &mut self.subscriptions[filter];
        if subscription.exists {
            cx.messages[copy].stage = Stage::Waiting;
            let returned = cx.messages[copy];
            let is_older = |other| cx.messages.seniority(other) <= cx.messages.seniority(copy);
            subscription.waiting.put_back(
                rank(returned.priority, self.prioritized),
                copy,
                is_older,
            );
            self.dispatch(filter, cx);
            self.drop_beyond_limit(filter, cx);
        } else {
            cx.losses.push((copy, Fate::Dropped));
        }
    }

    /// The copies that wait for each subscription.
    #[cfg(test)]
    pub fn waiting(&self) -> impl Iterator<Item = (FilterId, MessageId)> {
        let subscriptions = self.subscriptions.iter().enumerate();
        subscriptions.flat_map(|(id, it)| it.waiting.iter().map(move |copy| (id.into(), copy)))
    }

    /// Removes expired copies that wait. Most brokers do so only for subscribers that are offline.
    pub fn sweep(&mut self, cx: &mut Context<'_>) {
        let mut expired = Vec::new();
        let is_swept = |copy| {
            let message = &cx.messages[copy];
            message.has_expired(cx.now) && (message.persistent || !self.sweeps_store_only)
        };
        for subscription in self
            .subscriptions
            .iter_mut()
            .filter(|subscription| self.has_queues || subscription.open_consumers == 0)
        {
            subscription.waiting.remove_if(self.last_expiry.is_some(), is_swept, &mut expired);
        }
        cx.losses.extend(expired.into_iter().map(|copy| (copy, Fate::Expired)));
    }

    /// Removes the waiting copies that are not persistent.
    pub fn lose_transient(&mut self, cx: &mut Context<'_>) {
        let mut lost = Vec::new();
        for subscription in &mut self.subscriptions {
            subscription.waiting.remove_if(false, |copy| !cx.messages[copy].persistent, &mut lost);
        }
        cx.losses.extend(lost.into_iter().map(|copy| (copy, Fate::LostInRestart)));
    }

    /// Dispatches waiting copies for as long as the subscription has room.
    fn dispatch(&mut self, filter: FilterId, cx: &mut Context<'_>) {
        let subscription = &mut self.subscriptions[filter];
        while let Some(consumer) = self.consumers.first_ready(&[filter])
            && let Some(copy) = subscription.waiting.pop_front()
        {
            if cx.messages[copy].has_expired(cx.now) {
                cx.losses.push((copy, Fate::Expired));
                continue;
            }
            let body = cx.messages.extras(copy).and_then(|extras| extras.body);
            cx.outbox.effort.reads += u32::from(body.is_some_and(|it| cx.memory.is_on_disk(it)));
            // Classic keeps nothing for a non-durable subscriber once it is sent.
            if let Some(body) = body.filter(|_| !subscription.kind.durable && !self.has_queues) {
                cx.messages.extras_mut(copy).body = None;
                cx.memory.has_freed_early = true;
                cx.memory.release_body(self.id, body);
            }
            cx.messages[copy].stage = Stage::InFlight;
            self.consumers.take(consumer, cx.messages[copy].bytes);
            cx.outbox.push(consumer, copy);
        }
    }

    fn set_exists(&mut self, filter: FilterId, exists: bool) {
        let subscription = &mut self.subscriptions[filter];
        let change =
            i64::from(exists) - i64::from(std::mem::replace(&mut subscription.exists, exists));
        self.selective =
            self.selective.wrapping_add_signed(change * i64::from(subscription.kind.selective));
        self.durable =
            self.durable.wrapping_add_signed(change * i64::from(subscription.kind.durable));
    }
}
