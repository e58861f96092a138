//! Where each broker's reference differs.

use super::cursors::Cursors;
use super::reference::{Message, Offer, Reference, Rules, Setup};

pub struct Classic;

impl Rules for Classic {
    const PROFILE: &str = "activemq";
    const REPEATS_PASSES: bool = true;

    fn page_size(setup: &Setup) -> usize {
        setup.page_size as usize
    }

    fn reads_back(queue: &Reference, message: &Message) -> bool {
        !message.persistent || queue.memory_used() < queue.setup.spool_at
    }

    fn leaves_uncached(message: &Message) -> bool {
        message.persistent
    }

    fn evaluations(_: &Reference, offer: &Offer) -> u64 {
        offer.asked
    }

    fn sweep(queue: &mut Reference) {
        let size = queue.setup.sweep_size as usize;
        while queue.paged_in() + queue.held.iter().flatten().count() < size
            && queue.next_can_load::<Self>()
        {
            let page = queue.page_in::<Self>(size);
            queue.scan::<Self>(page);
        }
        queue.expire_window(size);
    }
}

pub struct Artemis;

impl Artemis {
    fn sort_returned(queue: &mut Reference) {
        let mut waiting = queue.returned.iter().chain(&queue.window).map(|it| queue.rank(it));
        let first_rank = waiting.next();
        let has_several_ranks = waiting.any(|rank| Some(rank) != first_rank);
        queue.returned.sort_by_key(|it| it.number);
        if queue.cursors.is_some() || (queue.has_news && has_several_ranks) {
            let mut window = std::mem::take(&mut queue.window);
            for message in std::mem::take(&mut queue.returned) {
                let is_later = |it: &Message| {
                    queue.rank(it) == queue.rank(&message) && it.number > message.number
                };
                window.insert(window.iter().position(is_later).unwrap_or(window.len()), message);
            }
            queue.sort(&mut window);
            queue.window = window;
        }
    }
}

impl Rules for Artemis {
    const PROFILE: &str = "artemis";
    const PAGES_WHEN_TOTAL_IS_FULL: bool = true;
    const HAS_RING: bool = true;

    fn send(queue: &mut Reference, message: Message) {
        let consumers = &queue.setup.consumers;
        let has_rivals =
            consumers.windows(2).any(|two| two[0].filter == two[1].filter && two[1].prefetch > 1);
        let lags = |&it: &usize| consumers[it].filter != 0 && !queue.is_ready(it);
        let is_contested = message.matches.iter().filter(|&&it| it).count() > 1
            || (has_rivals && queue.subscribed.iter().any(lags));
        if (message.group.is_some() || is_contested) && queue.cursors.is_none() {
            queue.cursors = Some(Cursors::default());
        }
        let is_full = queue.memory_used() >= queue.setup.spool_at.min(queue.setup.total_memory);
        if is_full || queue.messages().any(|it| it.is_paged) {
            queue.pages.push(Message { on_disk: true, is_paged: true, ..message });
        } else {
            queue.backlog.push(message);
        }
    }

    fn pass(queue: &mut Reference) {
        Self::sort_returned(queue);
        while !queue.pages.is_empty() && queue.memory_used() < queue.setup.page_bytes {
            let message = queue.pages.remove(0);
            queue.backlog.push(Message { on_disk: false, ..message });
        }
        let page = if queue.subscribed.is_empty() { 0 } else { queue.page_in::<Self>(usize::MAX) };
        if let Some(mut cursors) = queue.cursors.take() {
            cursors.walk(queue, page);
            queue.cursors = Some(cursors);
        } else {
            queue.scan::<Self>(page);
        }
    }

    fn closing(queue: &mut Reference, consumer: usize) {
        let was_exclusive = queue.is_one_group && queue.owns_any(consumer);
        if was_exclusive || !queue.held[consumer].is_empty() {
            queue.subscribed.clone().into_iter().for_each(|it| Self::subscribed(queue, it));
        }
        queue.cursors.iter_mut().for_each(Cursors::forget_members);
    }

    fn evaluations(queue: &Reference, offer: &Offer) -> u64 {
        match (offer.message.is_new, offer.taker) {
            (true, Some(_)) => offer.asked,
            (true, None) => {
                queue.subscribed.iter().filter(|&&it| queue.is_selective(it)).count() as u64
            }
            (false, _) => 0,
        }
    }

    fn subscribed(queue: &mut Reference, consumer: usize) {
        if let Some(cursors) = &mut queue.cursors {
            cursors.forget_members();
            cursors.rewind(consumer);
        } else if queue.is_selective(consumer) {
            queue.outcome.evaluations += queue.paged_in() as u64;
        }
    }
}

pub struct Mq;

impl Mq {
    fn searching(queue: &Reference, consumers: &[usize]) -> u64 {
        consumers.iter().filter(|&&it| queue.is_ready(it) && queue.is_selective(it)).count() as u64
    }
}

impl Rules for Mq {
    const PROFILE: &str = "ibm-mq";
    const HAS_GROUP_OWNERS: bool = false;

    fn evaluations(queue: &Reference, offer: &Offer) -> u64 {
        match (offer.message.is_new, offer.taker) {
            (true, Some(_)) => offer.asked,
            (true, None) => Self::searching(queue, &queue.subscribed),
            (false, Some(taker)) if queue.is_selective(taker) => offer.ahead + 1,
            (false, _) => 0,
        }
    }

    fn offered_all_that_waited(queue: &mut Reference) {
        queue.outcome.evaluations +=
            Self::searching(queue, &queue.gained_room) * queue.paged_in() as u64;
    }
}
