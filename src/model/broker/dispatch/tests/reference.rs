//! A queue that follows each broker's rules word for word, walking every list.

use std::cmp::Reverse;

use super::cursors::Cursors;
use crate::engine::SimTime;

pub const FILTERS: usize = 4;

#[derive(Clone, Debug)]
pub struct Setup {
    pub page_size: u32,
    pub sweep_size: u32,
    pub max_groups: u32,
    pub prioritized: bool,
    /// In bytes, like the next two.
    pub spool_at: u64,
    pub page_bytes: u64,
    pub total_memory: u64,
    pub consumers: Vec<Consumer>,
}

#[derive(Clone, Copy, Debug)]
pub struct Consumer {
    /// Filter 0 has no selector.
    pub filter: usize,
    pub prefetch: usize,
    pub window_bytes: i64,
    pub exclusive: bool,
    pub priority: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub number: u32,
    pub matches: [bool; FILTERS],
    pub priority: u8,
    pub group: Option<u64>,
    pub expires: SimTime,
    pub bytes: u32,
    pub persistent: bool,
    pub on_disk: bool,
    /// Whether it was written to a page, and read back or not.
    pub is_paged: bool,
    /// Whether it was paged in for the scan that is under way.
    pub is_new: bool,
}

/// What one action led to.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub taken: Vec<(usize, u32)>,
    pub expired: Vec<u32>,
    pub evaluations: u64,
}

/// What came of offering one message down the list of consumers.
pub struct Offer {
    pub message: Message,
    pub taker: Option<usize>,
    /// The selectors that the walk down the list evaluated.
    pub asked: u64,
    /// The messages before it that went on waiting.
    pub ahead: u64,
}

/// Where the brokers differ.
pub trait Rules {
    const PROFILE: &str;
    const PAGES_WHEN_TOTAL_IS_FULL: bool = false;
    /// Whether passes that find nothing cost anything.
    const REPEATS_PASSES: bool = false;
    const HAS_RING: bool = false;
    const HAS_GROUP_OWNERS: bool = true;

    fn send(queue: &mut Reference, message: Message)
    where
        Self: Sized,
    {
        queue.send::<Self>(message);
    }

    fn pass(queue: &mut Reference)
    where
        Self: Sized,
    {
        queue.pass::<Self>();
    }

    fn closing(_: &mut Reference, _consumer: usize) {}

    fn page_size(_: &Setup) -> usize {
        usize::MAX
    }

    fn reads_back(_: &Reference, _: &Message) -> bool {
        true
    }

    /// Whether a message that would fill the shared memory stays out of it.
    fn leaves_uncached(_: &Message) -> bool {
        false
    }

    fn evaluations(queue: &Reference, offer: &Offer) -> u64;

    fn subscribed(_: &mut Reference, _consumer: usize) {}

    fn offered_all_that_waited(_: &mut Reference) {}

    fn sweep(queue: &mut Reference) {
        let mut backlog = std::mem::take(&mut queue.backlog);
        queue.sort(&mut backlog);
        backlog.retain(|message| !queue.expires(message));
        queue.backlog = backlog;
        let before = queue.window.clone();
        queue.expire_window(usize::MAX);
        if let Some(cursors) = &mut queue.cursors {
            cursors.note_removals(before, &queue.window);
        }
    }
}

pub struct Reference {
    pub setup: Setup,
    pub now: SimTime,
    pub outcome: Outcome,
    pub passes_owed: u64,
    pub backlog: Vec<Message>,
    /// On disk, in order of arrival, and not yet in the backlog.
    pub pages: Vec<Message>,
    pub returned: Vec<Message>,
    pub window: Vec<Message>,
    /// Once an Artemis queue has had a message of a group, or one that several filters want.
    pub cursors: Option<Cursors>,
    pub is_one_group: bool,
    pub held: Vec<Vec<Message>>,
    credit: Vec<i64>,
    /// The memory of messages that have just expired, which is freed once the action is over.
    leaving: u64,
    /// The consumers in the order in which they are asked, and in which they subscribed.
    pub list: Vec<usize>,
    pub subscribed: Vec<usize>,
    /// Those that gained room while messages waited, since the last scan.
    pub gained_room: Vec<usize>,
    /// Whether messages came back or lost their owner since then.
    pub has_news: bool,
    /// Groups and their owners, the one dispatched longest ago first.
    groups: Vec<(u64, usize)>,
}

impl Reference {
    pub fn new(setup: Setup) -> Self {
        Self {
            held: vec![Vec::new(); setup.consumers.len()],
            credit: vec![0; setup.consumers.len()],
            pages: Vec::new(),
            setup,
            now: SimTime::START,
            outcome: Outcome::default(),
            passes_owed: 0,
            backlog: Vec::new(),
            returned: Vec::new(),
            window: Vec::new(),
            cursors: None,
            is_one_group: false,
            leaving: 0,
            list: Vec::new(),
            subscribed: Vec::new(),
            gained_room: Vec::new(),
            has_news: false,
            groups: Vec::new(),
        }
    }

    pub fn take_outcome(&mut self) -> Outcome {
        self.leaving = 0;
        std::mem::take(&mut self.outcome)
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        [&self.pages, &self.backlog, &self.returned, &self.window]
            .into_iter()
            .chain(&self.held)
            .flatten()
    }

    pub fn memory_used(&self) -> u64 {
        self.leaving
            + self.messages().filter(|it| !it.on_disk).map(|it| u64::from(it.bytes)).sum::<u64>()
    }

    pub fn paged_in(&self) -> usize {
        self.returned.len() + self.window.len()
    }

    pub fn is_empty(&self) -> bool {
        self.paged_in() + self.backlog.len() + self.pages.len() == 0
    }

    pub fn is_selective(&self, consumer: usize) -> bool {
        self.setup.consumers[consumer].filter != 0
    }

    pub fn is_ready(&self, consumer: usize) -> bool {
        let (consumers, held) = (&self.setup.consumers, &self.held[consumer]);
        let exclusives = self.subscribed.iter().filter(|&&other| consumers[other].exclusive);
        let exclusive = exclusives.min_by_key(|&&other| Reverse(consumers[other].priority));
        self.subscribed.contains(&consumer)
            && held.len() < consumers[consumer].prefetch
            && self.credit[consumer] > 0
            && exclusive.is_none_or(|&only| only == consumer)
    }

    pub fn send<R: Rules>(&mut self, mut message: Message) {
        let used = self.memory_used();
        message.on_disk = self.backlog.iter().any(|it| it.on_disk)
            || used >= self.setup.spool_at
            || (used >= self.setup.total_memory && R::PAGES_WHEN_TOTAL_IS_FULL)
            || (used + u64::from(message.bytes) >= self.setup.total_memory
                && R::leaves_uncached(&message));
        self.backlog.iter_mut().for_each(|it| it.on_disk |= message.on_disk && !it.persistent);
        self.backlog.push(message);
        self.passes_owed += 1;
    }

    pub fn open<R: Rules>(&mut self, consumer: usize) {
        self.subscribed.push(consumer);
        self.list.push(consumer);
        self.credit[consumer] = self.setup.consumers[consumer].window_bytes;
        self.restart_ring::<R>();
        self.gained_room.extend((self.paged_in() > 0).then_some(consumer));
        self.passes_owed += u64::from(!self.is_empty());
        R::subscribed(self, consumer);
    }

    fn restart_ring<R: Rules>(&mut self) {
        if R::HAS_RING {
            self.list.clone_from(&self.subscribed);
        }
        self.sort_list::<R>();
    }

    pub fn close<R: Rules>(&mut self, consumer: usize) {
        R::closing(self, consumer);
        self.subscribed.retain(|&other| other != consumer);
        self.list.retain(|&other| other != consumer);
        let frees_any = self.paged_in() > 0 && self.owns_any(consumer);
        self.has_news |= frees_any || !self.held[consumer].is_empty();
        self.groups.retain(|&(_, owner)| owner != consumer);
        self.restart_ring::<R>();
        self.passes_owed += u64::from(!self.is_empty());
        self.passes_owed = self.passes_owed.max(u64::from(!self.held[consumer].is_empty()));
        self.returned.append(&mut self.held[consumer]);
    }

    pub fn acknowledge(&mut self, consumer: usize) {
        self.make_room(consumer, |queue| _ = queue.held[consumer].remove(0));
        self.passes_owed += 2;
    }

    pub fn add_credit(&mut self, consumer: usize, bytes: i64) {
        let most = self.setup.consumers[consumer].window_bytes;
        self.make_room(consumer, |queue| {
            queue.credit[consumer] = most.min(queue.credit[consumer] + bytes)
        });
        self.passes_owed += u64::from(!self.is_empty());
    }

    fn make_room(&mut self, consumer: usize, change: impl FnOnce(&mut Self)) {
        let was_ready = self.is_ready(consumer);
        change(self);
        if !was_ready && self.is_ready(consumer) && self.paged_in() > 0 {
            self.gained_room.push(consumer);
        }
    }

    pub fn owns_any(&self, consumer: usize) -> bool {
        self.groups.iter().any(|&(_, owner)| owner == consumer)
    }

    pub fn owner(&self, message: &Message) -> Option<usize> {
        self.groups
            .iter()
            .find(|&&(group, _)| Some(group) == message.group)
            .map(|&(_, owner)| owner)
    }

    pub fn pass<R: Rules>(&mut self) {
        self.passes_owed = self.passes_owed.saturating_sub(1);
        let (page_size, mut page) = (R::page_size(&self.setup), 0);
        if !self.list.is_empty() && self.paged_in() < page_size {
            page = self.page_in::<R>(page_size);
            if page > 0 && self.paged_in() > page {
                self.passes_owed += if self.passes_owed == 0 { 2 } else { 1 };
            }
        }
        self.scan::<R>(page);
    }

    pub fn next_can_load<R: Rules>(&mut self) -> bool {
        let mut backlog = std::mem::take(&mut self.backlog);
        self.sort(&mut backlog);
        self.backlog = backlog;
        let (used, setup) = (self.memory_used(), &self.setup);
        self.backlog.first().is_some_and(|next| {
            let has_room = used == 0 || (used < setup.page_bytes && R::reads_back(self, next));
            !next.on_disk
                || (has_room && (used < setup.total_memory || R::PAGES_WHEN_TOTAL_IS_FULL))
        })
    }

    /// Returns how many messages it appended to the window.
    pub fn page_in<R: Rules>(&mut self, most: usize) -> usize {
        let mut count = 0;
        while count < most && self.next_can_load::<R>() {
            count += self.page_in_next();
        }
        count
    }

    /// Returns 0 if that has expired.
    pub fn page_in_next(&mut self) -> usize {
        let message = self.backlog.remove(0);
        let is_live = !self.expires(&message);
        self.window.extend(is_live.then_some(Message { on_disk: false, is_new: true, ..message }));
        is_live.into()
    }

    /// Offers what waited, then the last `page` messages. If those outrank any that waited, they
    /// first take their places among them.
    pub fn scan<R: Rules>(&mut self, page: usize) {
        let mut new = self.window.split_off(self.window.len() - page);
        let outranks = |first: &Message| self.window.iter().any(|it| it.priority < first.priority);
        if self.setup.prioritized && new.first().is_some_and(outranks) {
            for message in new.drain(..) {
                let offer = Offer { message, taker: None, asked: 0, ahead: 0 };
                self.outcome.evaluations += R::evaluations(self, &offer);
                self.window.push(Message { is_new: false, ..message });
            }
        }
        let (mut returned, mut window) =
            (std::mem::take(&mut self.returned), std::mem::take(&mut self.window));
        self.sort(&mut window);
        let mut ahead = 0;
        returned.retain(|&message| self.offer::<R>(message, &mut ahead));
        window.retain(|&message| self.offer::<R>(message, &mut ahead));
        (self.returned, self.window) = (returned, window);
        R::offered_all_that_waited(self);
        self.gained_room.clear();
        self.has_news = false;
        new.retain(|&message| self.offer::<R>(message, &mut ahead));
        self.window.extend(new.into_iter().map(|message| Message { is_new: false, ..message }));
        self.evict_groups::<R>();
    }

    pub fn evict_groups<R: Rules>(&mut self) {
        while self.groups.len() > self.setup.max_groups as usize {
            self.groups.remove(0);
            self.has_news = self.paged_in() > 0;
            self.sort_list::<R>();
        }
    }

    /// Returns whether the message goes on waiting.
    fn offer<R: Rules>(&mut self, message: Message, ahead: &mut u64) -> bool {
        let owner = self.owner(&message);
        let mut asked = 0;
        let taker = self.list.iter().copied().filter(|&it| self.is_ready(it)).find(|&consumer| {
            asked += u64::from(self.is_selective(consumer));
            message.matches[self.setup.consumers[consumer].filter]
                && owner.is_none_or(|owner| owner == consumer)
        });
        self.outcome.evaluations +=
            R::evaluations(self, &Offer { message, taker, asked, ahead: *ahead });
        let Some(taker) = taker else {
            *ahead += 1;
            return true;
        };
        if !self.expires(&message) {
            self.hand_over(taker, message);
            self.move_on::<R>(taker);
        }
        false
    }

    pub fn hand_over(&mut self, taker: usize, message: Message) {
        if let Some(group) = message.group {
            self.groups.retain(|&(other, _)| other != group);
            self.groups.push((group, taker));
        }
        self.outcome.taken.push((taker, message.number));
        self.held[taker].push(Message { is_new: false, ..message });
        self.credit[taker] -= i64::from(message.bytes);
    }

    /// The taker goes to the end of the list. In a ring, so do those of its priority that were before it.
    fn move_on<R: Rules>(&mut self, taker: usize) {
        let (priority, end) = (
            |it: usize| self.setup.consumers[it].priority,
            self.list.iter().position(|&it| it == taker).unwrap() + 1,
        );
        let moves = |it: &mut usize| match R::HAS_RING {
            true => priority(*it) == priority(taker),
            false => *it == taker,
        };
        let moved: Vec<_> = self.list.extract_if(..end, moves).collect();
        self.list.extend(moved);
        self.sort_list::<R>();
    }

    /// Removes expired messages from the window, until it has passed `most_live` others.
    pub fn expire_window(&mut self, most_live: usize) {
        let mut lists = [std::mem::take(&mut self.returned), std::mem::take(&mut self.window)];
        let mut passed = 0;
        for messages in &mut lists {
            messages.retain(|message| {
                let stays = passed >= most_live || !self.expires(message);
                passed += usize::from(stays);
                stays
            });
        }
        [self.returned, self.window] = lists;
    }

    /// If `message` has expired, notes that it leaves.
    pub fn expires(&mut self, message: &Message) -> bool {
        let has_expired = self.now > message.expires;
        if has_expired {
            self.outcome.expired.push(message.number);
            self.leaving += if message.on_disk { 0 } else { message.bytes.into() };
        }
        has_expired
    }

    pub fn rank(&self, message: &Message) -> u8 {
        if self.setup.prioritized { 9 - message.priority } else { 0 }
    }

    pub fn sort(&self, messages: &mut [Message]) {
        messages.sort_by_key(|message| self.rank(message));
    }

    fn sort_list<R: Rules>(&mut self) {
        let owned =
            |it| self.groups.iter().filter(|&&(_, owner)| owner == it && !R::HAS_RING).count();
        self.list.sort_by_key(|&it| (Reverse(self.setup.consumers[it].priority), owned(it)));
    }
}
