//! The lines that pass between the driver and the JVM.

use std::fmt::{Display, Write};
use std::str::FromStr;
use std::time::Duration;

use crate::live::client::{ConnectionId, Inbox};

/// A verb, then percent-encoded `key=value` fields, with tabs between. It has no `Debug`, as it may
/// hold the password.
pub(super) struct Command(String);

impl Command {
    pub fn new(verb: &str) -> Self {
        Self(verb.to_owned())
    }

    pub fn on(self, connection: ConnectionId) -> Self {
        self.with("connection", connection.0)
    }

    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        for (separator, text) in [('\t', key), ('=', &value.to_string())] {
            self.0.push(separator);
            for c in text.chars() {
                if c.is_ascii_control() || "%+=".contains(c) {
                    write!(self.0, "%{:02x}", c as u8).expect("a string takes any text");
                } else {
                    self.0.push(c);
                }
            }
        }
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub fn line(&self) -> &str {
        &self.0
    }
}

/// A subscription that acknowledges whatever it gets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reader {
    Replies(Inbox),
    /// Takes what is left on this queue after the run.
    Queue(usize),
    /// Removes what is left with Classic's scheduler.
    Scheduled,
    /// Takes what is left on this durable subscription.
    Durable(usize),
    /// Takes the run's messages from the nth of the broker's dead-letter queues.
    DeadLetters(usize),
}

impl Display for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Replies(Inbox::Queue(number)) => write!(f, "replies {number}"),
            Self::Replies(Inbox::Request(number)) => write!(f, "request {number}"),
            Self::Queue(number) => write!(f, "queue {number}"),
            Self::Scheduled => write!(f, "scheduled 0"),
            Self::Durable(number) => write!(f, "durable {number}"),
            Self::DeadLetters(number) => write!(f, "dead {number}"),
        }
    }
}

impl Reader {
    fn parse(text: &str) -> Option<Self> {
        let (kind, number) = text.split_once(' ')?;
        let number = number.parse().ok()?;
        Some(match kind {
            "replies" => Self::Replies(Inbox::Queue(number)),
            "request" => Self::Replies(Inbox::Request(number)),
            "queue" => Self::Queue(number),
            "scheduled" => Self::Scheduled,
            "durable" => Self::Durable(number),
            "dead" => Self::DeadLetters(number),
            _ => return None,
        })
    }
}

/// A time on the JVM's clock.
#[derive(Clone, Copy)]
pub(super) struct JvmTime(pub Duration);

/// How a listener's send has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SendResult {
    Sent,
    /// The destination was full.
    Refused,
    /// The connection was broken.
    Lost,
}

impl SendResult {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "sent" => Some(Self::Sent),
            "refused" => Some(Self::Refused),
            "lost" => Some(Self::Lost),
            _ => None,
        }
    }
}

/// What the JVM says. An `id` is that of a transfer, and a `worker` is the listener of one session.
pub(super) enum Report {
    Ready {
        is_artemis: bool,
        has_spring: bool,
    },
    OldJava {
        version: String,
    },
    NoClient,
    NoClass {
        name: String,
    },
    Clock(JvmTime),
    Connected {
        version: String,
    },
    Pong {
        round_trip: Duration,
    },
    Sent {
        id: String,
        at: JvmTime,
    },
    Committed {
        connection: usize,
        at: JvmTime,
    },
    Refused {
        id: String,
        reason: String,
    },
    Received {
        reader: Reader,
        id: String,
        at: JvmTime,
    },
    /// An instance has opened all its subscriptions, or closed them.
    Opened,
    Closed {
        instance: usize,
    },
    /// Its connections are broken, and its listeners say nothing more.
    Crashed {
        instance: usize,
        at: JvmTime,
    },
    /// A container has this many invokers more than before, or fewer.
    Invokers {
        instance: usize,
        change: isize,
        at: JvmTime,
    },
    Subscribed {
        subscription: usize,
    },
    Unsubscribed {
        subscription: usize,
        at: JvmTime,
    },
    /// The service counts `from` a little before `at`, by as much as the last one ended late.
    Began {
        worker: u64,
        subscription: usize,
        id: String,
        deliveries: u32,
        from: JvmTime,
        at: JvmTime,
    },
    /// A listener that sends has done its work, and waits to be told what to send.
    Worked {
        worker: u64,
        at: JvmTime,
    },
    Forwarded {
        worker: u64,
        at: JvmTime,
        result: SendResult,
    },
    Ended {
        worker: u64,
        at: JvmTime,
        late: Duration,
    },
    /// The session has committed or acknowledged all that the worker has served.
    Settled {
        worker: u64,
        at: JvmTime,
    },
    /// The commit or the acknowledgement has thrown, for want of room if `is_full`.
    Unsettled {
        worker: u64,
        at: JvmTime,
        is_full: bool,
    },
    /// At the end of the run: the messages in an instance's prefetch buffers, if the client tells.
    Buffered {
        instance: usize,
        count: Option<usize>,
    },
    /// After the run, a consumer has acknowledged this without working on it.
    Drained {
        subscription: usize,
        id: String,
    },
    Deleted {
        destination: usize,
        is_gone: bool,
    },
    /// The broker has heard all that was said on a connection.
    Synced,
    Browsed {
        is_empty: bool,
    },
    /// The run's connections are closed, and nothing more is said of it.
    Left,
    Lost {
        at: JvmTime,
        reason: String,
    },
    Error {
        what: String,
        reason: String,
    },
}

/// The fields of a report that have yet to be read.
struct Words<'a> {
    rest: std::str::Split<'a, char>,
}

impl<'a> Words<'a> {
    fn text(&mut self) -> Option<&'a str> {
        self.rest.next()
    }

    fn next<T: FromStr>(&mut self) -> Option<T> {
        self.text()?.parse().ok()
    }

    fn span(&mut self) -> Option<Duration> {
        self.next().map(Duration::from_nanos)
    }

    fn time(&mut self) -> Option<JvmTime> {
        self.span().map(JvmTime)
    }
}

impl Report {
    /// `None` for a line that the JVM itself has printed.
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = Words { rest: line.split('\t') };
        Some(match words.text()? {
            "ready" => Self::Ready { is_artemis: words.next()?, has_spring: words.next()? },
            "old-java" => Self::OldJava { version: words.next()? },
            "no-client" => Self::NoClient,
            "no-class" => Self::NoClass { name: words.next()? },
            "clock" => Self::Clock(words.time()?),
            "connected" => Self::Connected { version: words.next()? },
            "pong" => Self::Pong { round_trip: words.span()? },
            "sent" => Self::Sent { id: words.next()?, at: words.time()? },
            "committed" => Self::Committed { connection: words.next()?, at: words.time()? },
            "refused" => Self::Refused { id: words.next()?, reason: words.next()? },
            "received" => Self::Received {
                reader: Reader::parse(words.text()?)?,
                id: words.next()?,
                at: words.time()?,
            },
            "opened" => Self::Opened,
            "closed" => Self::Closed { instance: words.next()? },
            "crashed" => Self::Crashed { instance: words.next()?, at: words.time()? },
            "worked" => Self::Worked { worker: words.next()?, at: words.time()? },
            "forwarded" => Self::Forwarded {
                worker: words.next()?,
                at: words.time()?,
                result: SendResult::parse(words.text()?)?,
            },
            "unsettled" => {
                Self::Unsettled { worker: words.next()?, at: words.time()?, is_full: words.next()? }
            }
            "invokers" => {
                Self::Invokers { instance: words.next()?, change: words.next()?, at: words.time()? }
            }
            "subscribed" => Self::Subscribed { subscription: words.next()? },
            "unsubscribed" => Self::Unsubscribed { subscription: words.next()?, at: words.time()? },
            "began" => Self::Began {
                worker: words.next()?,
                subscription: words.next()?,
                id: words.next()?,
                deliveries: words.next()?,
                from: words.time()?,
                at: words.time()?,
            },
            "ended" => {
                Self::Ended { worker: words.next()?, at: words.time()?, late: words.span()? }
            }
            "settled" => Self::Settled { worker: words.next()?, at: words.time()? },
            "buffered" => Self::Buffered { instance: words.next()?, count: words.next() },
            "drained" => Self::Drained { subscription: words.next()?, id: words.next()? },
            "deleted" => Self::Deleted { destination: words.next()?, is_gone: words.next()? },
            "browsed" => Self::Browsed { is_empty: words.next()? },
            "synced" => Self::Synced,
            "left" => Self::Left,
            "lost" => Self::Lost { at: words.time()?, reason: words.next()? },
            "error" => Self::Error { what: words.next()?, reason: words.next()? },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_can_end_its_field_or_its_line() {
        let command =
            Command::new("send").with("a=b", "1+1\t%\nstop 年").with_some("c", None::<u8>);
        assert_eq!(command.line(), "send\ta%3db=1%2b1%09%25%0astop 年");
    }
}
