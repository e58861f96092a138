use Action::*;

use super::*;
use crate::engine::Span;
use crate::metrics::Fate;
use crate::scenario::Ack;

const DELAY: Span = Span::from_millis(5);
/// The one message that has expired.
const STALE: char = 'x';

/// Allows one redelivery, and writes down what it is asked to do.
#[derive(Default)]
struct Log(Vec<Action<char>>);

impl Host<char> for Log {
    fn has_expired(&self, message: char) -> bool {
        message == STALE
    }

    fn redelivery_delay(&self, _: char, redeliveries: u32) -> Option<Span> {
        (redeliveries < 1).then_some(DELAY)
    }

    fn act(&mut self, action: Action<char>) {
        self.0.push(action);
    }
}

/// A letter delivers that message, `+` and `-` end the listener, `.` ends a wait, and `|` closes.
fn play(ack: Ack, inputs: &str) -> Vec<Action<char>> {
    let (mut session, mut log) = (Session::new(ack), Log::default());
    session.open();
    for input in inputs.chars() {
        match input {
            '+' => session.processed(Outcome::Succeeded, &mut log),
            '-' => session.processed(Outcome::Failed, &mut log),
            '.' => session.wait_ended(&mut log),
            '|' => {
                let returned = session.close(&mut log);
                log.0.extend(returned.into_iter().map(Return));
            }
            message => session.deliver(message, &mut log),
        }
        while session.can_receive() {
            session.receive(&mut log);
        }
    }
    log.0
}

#[test]
fn a_session_follows_the_rules_of_its_acknowledgement_mode() {
    let try_of = |message, redeliveries| Process { message, redeliveries };
    let (a, b) = (try_of('a', 0), try_of('b', 0));
    let (done, ack) = (Finish('a', Fate::Consumed), Acknowledge('a'));
    let cases = [
        (Ack::After, "ab+", vec![a, done, ack, b]),
        (Ack::OnReceive, "ab+", vec![a, ack, done, b, Acknowledge('b')]),
        (Ack::OnReceive, "a-", vec![a, ack, Finish('a', Fate::Dropped)]),
        (Ack::After, "axb+", vec![a, done, ack, Expire(STALE), Acknowledge(STALE), b]),
        (Ack::After, "ab-.+", vec![a, Wait(DELAY), try_of('a', 1), done, ack, b]),
        (
            Ack::After,
            "a-.-",
            vec![a, Wait(DELAY), try_of('a', 1), Finish('a', Fate::DeadLettered), ack],
        ),
        (Ack::After, "ab|c+", vec![a, Return('b'), Return('c'), done, ack]),
        (Ack::After, "ab-|", vec![a, Wait(DELAY), CancelWait, Return('a'), Return('b')]),
        (Ack::After, "a|-", vec![a, Return('a')]),
    ];
    for (ack, inputs, expected) in cases {
        assert_eq!(play(ack, inputs), expected, "{ack:?} {inputs}");
    }
}
