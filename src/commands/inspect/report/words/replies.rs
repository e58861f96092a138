//! The words for replies that came too late.

use super::{Writer, messages};
use crate::commands::inspect::State;
use crate::format::count;

impl Writer<'_> {
    pub(super) fn late_replies(&mut self) -> &'static str {
        let flow = self.flow;
        self.say(format!(
            "Its consumers each select replies of their own, and leave when they time out. Nobody \
             waits for the {} that stay.",
            messages(flow.now.waiting())
        ));
        if let Some(size) = flow.now.page_size {
            let size = count(size as f64);
            self.say(if flow.is_window_full() {
                format!("They fill the {size} that selectors see (maxPageSize), so timely replies are missed too.")
            } else {
                format!("At {size} (maxPageSize) timely replies will be missed too.")
            });
        }
        self.say(
            "Do not add a consumer for them: it would also take replies that someone waits for.",
        );
        if self.finding.state == State::FewLateReplies && flow.now.expired > 0 {
            self.advise(
                "They expire, but their requests have still timed out. For fewer, make the responders \
                 faster or the timeout longer.",
            );
            return "Some replies come too late";
        }
        let removal = self.by_make(
            "`removeMatchingMessages` with `JMSTimestamp < T`",
            "`removeMessages` with `AMQTimestamp < T`",
        );
        let where_to =
            self.by_make("the dead-letter queue if they are persistent", "its expiry address");
        self.advise(format!(
            "Have the responders give replies a time to live of the requesters' timeout, and remove \
             the old ones: {removal}, where T is that long ago, in ms since 1970. Those are lost, \
             and later ones go to {where_to}."
        ));
        self.advise(
            "A request whose reply is late still times out. For fewer, make the \
             responders faster or the timeout longer.",
        );
        match self.finding.state {
            State::FewLateReplies => "Some replies come too late",
            _ if flow.is_window_full() => "Stalled by replies that came too late",
            _ => "Replies that came too late are piling up",
        }
    }
}
