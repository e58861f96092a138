//! Artemis's delivery visit by visit. Each consumer has an iterator for each priority.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::brokers::Artemis;
use super::reference::{Message, Reference};

#[derive(Default)]
pub struct Cursors {
    /// By priority. Whoever is visited goes behind the others of that priority.
    ring: Vec<usize>,
    again: Option<usize>,
    is_direct: bool,
    /// A run is shorter than the second between two checks.
    has_checked: bool,
    /// By consumer and rank.
    iterators: BTreeMap<(usize, u8), ListIterator>,
    is_prioritized: bool,
}

/// It knows messages by their numbers.
#[derive(Default)]
struct ListIterator {
    current: Option<u32>,
    last: Option<u32>,
    repeat: bool,
}

impl ListIterator {
    fn next(&mut self, list: &[Message]) -> Option<Message> {
        let current = *self.current.get_or_insert(list.first()?.number);
        let mut place = list.iter().position(|it| it.number == current).unwrap();
        if std::mem::take(&mut self.repeat) {
            return Some(list[place]);
        }
        place += usize::from(self.last == self.current);
        self.current = Some(list.get(place)?.number);
        self.last = self.current;
        Some(list[place])
    }

    /// `list` still has the message that is removed.
    fn nudge(&mut self, removed: u32, list: &[Message]) {
        if self.current != Some(removed) {
            return;
        }
        let place = list.iter().position(|it| it.number == removed).unwrap();
        if let Some(next) = list.get(place + 1) {
            self.current = Some(next.number);
        } else {
            self.current = list[..place].last().map(|it| it.number);
            if self.last == Some(removed) {
                self.last = self.current;
            }
        }
    }
}

impl Cursors {
    pub fn forget_members(&mut self) {
        (self.ring, self.again) = (Vec::new(), None);
    }

    pub fn rewind(&mut self, consumer: usize) {
        self.iterators.retain(|&(other, _), _| other != consumer);
    }

    /// The window has gone from `before` to `after`, one removal at a time.
    pub fn note_removals(&mut self, mut before: Vec<Message>, after: &[Message]) {
        for message in before.clone() {
            if !after.iter().any(|it| it.number == message.number) {
                self.remove(message, &mut before);
            }
        }
    }

    fn remove(&mut self, message: Message, window: &mut Vec<Message>) {
        let list = self.list(self.rank(&message), window);
        self.iterators.values_mut().for_each(|iterator| iterator.nudge(message.number, &list));
        window.retain(|it| it.number != message.number);
    }

    fn rank(&self, message: &Message) -> u8 {
        if self.is_prioritized { 9 - message.priority } else { 0 }
    }

    fn list(&self, rank: u8, window: &[Message]) -> Vec<Message> {
        window.iter().filter(|it| self.rank(it) == rank).copied().collect()
    }

    fn iterator(&mut self, consumer: usize, rank: u8) -> &mut ListIterator {
        self.iterators.entry((consumer, rank)).or_default()
    }

    fn next(&mut self, consumer: usize, window: &[Message]) -> Option<Message> {
        let lists = Vec::from_iter(window.chunk_by(|one, next| self.rank(one) == self.rank(next)));
        lists.into_iter().find_map(|list| self.iterator(consumer, self.rank(&list[0])).next(list))
    }

    /// The last `page` messages of the window are new.
    pub fn walk(&mut self, queue: &mut Reference, page: usize) {
        self.is_prioritized = queue.setup.prioritized;
        if self.ring.is_empty() {
            self.ring.clone_from(&queue.list);
        }
        let mut is_due = std::mem::take(&mut queue.has_news) || !queue.gained_room.is_empty();
        queue.gained_room.clear();
        for message in queue.window.split_off(queue.window.len() - page) {
            self.is_direct = (self.is_direct || !self.has_checked) && queue.paged_in() == 0;
            self.has_checked = true;
            self.is_direct = self.is_direct && self.deliver_directly(queue, message);
            if !self.is_direct {
                queue.window.push(message);
                is_due = true;
            }
        }
        let mut window = std::mem::take(&mut queue.window);
        queue.sort(&mut window);
        queue.window = window;
        let mut standstills = 0;
        while is_due && queue.paged_in() > 0 && self.round(queue, &mut standstills) {}
        queue.evict_groups::<Artemis>();
    }

    fn deliver_directly(&mut self, queue: &mut Reference, message: Message) -> bool {
        for visited in self.visits() {
            self.visit(visited, queue);
            let owner = queue.owner(&message);
            let is_taken =
                queue.is_ready(owner.unwrap_or(visited)) && self.ask(visited, message, queue);
            if is_taken || owner.is_some() {
                return is_taken;
            }
        }
        false
    }

    /// Returns whether another follows.
    fn round(&mut self, queue: &mut Reference, standstills: &mut u32) -> bool {
        for visited in self.visits() {
            self.visit(visited, queue);
            let Some(message) = self.next(visited, &queue.window) else {
                *standstills += 1;
                continue;
            };
            let owner = queue.owner(&message);
            if !queue.expires(&message) {
                if !queue.is_ready(owner.unwrap_or(visited)) {
                    self.iterator(visited, queue.rank(&message)).repeat = true;
                    *standstills += 1;
                    if owner.is_some() {
                        return false;
                    }
                    continue;
                }
                if !self.ask(visited, message, queue) {
                    return owner.is_none() || *standstills == 0;
                }
                *standstills = 0;
            }
            self.remove(message, &mut queue.window);
            self.iterator(visited, queue.rank(&message)).last = None;
            return true;
        }
        false
    }

    fn visits(&self) -> Vec<usize> {
        self.again.iter().chain(&self.ring).copied().collect()
    }

    fn visit(&mut self, visited: usize, queue: &Reference) {
        if self.again.take().is_none() {
            self.ring.retain(|&other| other != visited);
            self.ring.push(visited);
            self.ring.sort_by_key(|&it| Reverse(queue.setup.consumers[it].priority));
        }
    }

    /// Returns whether the message is taken.
    fn ask(&mut self, visited: usize, message: Message, queue: &mut Reference) -> bool {
        let owner = queue.owner(&message);
        let asked = owner.unwrap_or(visited);
        queue.outcome.evaluations += u64::from(queue.is_selective(asked));
        let is_wanted = message.matches[queue.setup.consumers[asked].filter];
        if is_wanted {
            queue.hand_over(asked, message);
            self.again = (owner.is_some() || queue.is_one_group).then_some(visited);
        }
        is_wanted
    }
}
