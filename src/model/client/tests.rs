use super::*;
use crate::engine::{SimTime, Span};
use crate::scenario::{Ack, Cache, Container};

/// The one message that has expired, and the one that the broker redelivers.
const STALE: char = 'x';
const BY_BROKER: char = 'y';

/// Allows one redelivery after 5 ms, and writes down what it is asked to do.
#[derive(Default)]
struct Log(Vec<String>);

impl Host<char> for Log {
    fn now(&self) -> SimTime {
        SimTime::START
    }

    fn has_expired(&self, message: char) -> bool {
        message == STALE
    }

    fn redelivery_delay(&self, _: char, redeliveries: u32) -> Option<Span> {
        (redeliveries < 1).then_some(Span::from_millis(5))
    }

    fn priority(&self, message: char) -> u8 {
        message.is_uppercase().into()
    }

    fn broker_redelivers(&self, message: char) -> bool {
        message == BY_BROKER
    }

    fn act(&mut self, action: Action<char>) {
        self.0.push(match action {
            Action::Process { message, redeliveries } => format!("{message}{redeliveries}"),
            Action::Wait(wait, time) => format!("{wait:?}:{}", time.as_millis_f64()),
            Action::CancelWait(_) => "cancel".into(),
            Action::Finish(message, fate) => format!("{fate:?}:{message}"),
            Action::Expire(message) => format!("Expired:{message}"),
            Action::Acknowledge(message) => format!("ack:{message}"),
            Action::ExtendPrefetch(_, by) => format!("extend:{by}"),
            Action::CountDelivery(message) => format!("count:{message}"),
            Action::Redeliver(message, _) => format!("redeliver:{message}"),
            Action::Return(messages) => format!("return:{}", String::from_iter(messages)),
            Action::Received | Action::ReceiveEnded { .. } | Action::Skip(_) | Action::Undo(_) => {
                return;
            }
            Action::Abandon { message, .. } => format!("abandon:{message}"),
            other => format!("{other:?}").to_lowercase(),
        });
    }
}

/// A letter delivers that message (a capital is urgent), `+` and `-` end the listener, `.` ends a wait, `!` answers a commit,
/// and `|` closes and `^` opens again. The prefetch is 4, a round trip 2 ms and the receive timeout 9 ms.
fn play(ack: Ack, batch: u32, cache: Option<Cache>, inputs: &str) -> String {
    play_by(ClientRules::default(), ack, batch, cache, inputs)
}

fn play_by(rules: ClientRules, ack: Ack, batch: u32, cache: Option<Cache>, inputs: &str) -> String {
    let (receive_timeout, round_trip) = (Span::from_millis(9), Span::from_millis(2));
    let options =
        SessionOptions { rules, ack, cache, batch, prefetch: 4, receive_timeout, round_trip };
    let (mut session, mut log) = (Session::new(options), Log::default());
    session.open(Opening::Subscribed, SimTime::START);
    for input in inputs.chars() {
        match input {
            '+' => session.processed(Outcome::Succeeded, &mut log),
            '-' => session.processed(Outcome::Failed, &mut log),
            '.' => session.wait_ended(&mut log),
            '!' => session.committed(&mut log),
            '^' => {
                session.end_closing(&mut log);
                session.open(Opening::Subscribed, SimTime::START);
            }
            '|' => session.close(&mut log),
            message => session.deliver(message, &mut log),
        }
        while session.can_receive() {
            session.receive(&mut log);
        }
    }
    log.0.join(" ")
}

#[test]
fn a_session_follows_the_rules_of_its_acknowledgement_mode() {
    use Ack::*;
    #[rustfmt::skip]
    let cases = [
        (After, 1, "ab+", "a0 Consumed:a ack:a b0"),
        (After, 1, "axb+", "a0 Consumed:a ack:a Expired:x ack:x b0"),
        (After, 1, "ab-.+", "a0 Redelivery:5 a1 Consumed:a ack:a b0"),
        (After, 1, "a-.-", "a0 Redelivery:5 a1 DeadLettered:a ack:a"),
        (After, 1, "yb-", "y0 count:y redeliver:y b0"),
        (After, 1, "ab|c+d", "a0 unsubscribe return:bc Consumed:a ack:a return:d"),
        (After, 1, "ab-|", "a0 Redelivery:5 cancel unsubscribe count:a return:ab"),
        (After, 1, "a|-", "a0 unsubscribe count:a return:a"),
        (OnReceive, 1, "ab+", "a0 ack:a Consumed:a b0 ack:b"),
        (OnReceive, 1, "a-", "a0 ack:a Dropped:a"),
        (Optimized, 1, "a+b+c+", "a0 Consumed:a b0 Consumed:b c0 Consumed:c ack:a ack:b ack:c"),
        (Optimized, 1, "a+|", "a0 Consumed:a ack:a unsubscribe"),
        (Transacted, 2, "ab++!", "a0 b0 extend:2 ack:a ack:b commit Consumed:a Consumed:b"),
        (Transacted, 2, "a+.!", "a0 Message:9 ack:a commit Consumed:a"),
        (Transacted, 3, "a+b|+", "a0 Message:9 cancel b0 extend:2 unsubscribe count:a count:b return:ab"),
        (Transacted, 3, "ab+-.", "a0 b0 extend:2 extend:0 Redelivery:7 a1"),
        (Transacted, 9, "ab++x", "a0 b0 extend:2 Message:9 cancel Expired:x ack:x extend:2 Message:9"),
        (Transacted, 9, "a|^+", "a0 unsubscribe count:a return:a"),
        (Client, 2, "ab++", "a0 b0 extend:2 Consumed:a Consumed:b ack:a ack:b"),
        (Client, 3, "ab+-.+-", "a0 b0 extend:2 Redelivery:5 a1 b1 extend:2 DeadLettered:a ack:a DeadLettered:b ack:b"),
    ];
    for (ack, batch, inputs, expected) in cases {
        assert_eq!(play(ack, batch, None, inputs), expected, "{ack:?} {inputs}");
    }
}

#[test]
fn an_invoker_opens_again_whatever_its_container_does_not_cache() {
    #[rustfmt::skip]
    let cases = [
        (Ack::OnReceive, Cache::Consumer, "ab+", "a0 ack:a Consumed:a b0 ack:b"),
        (Ack::OnReceive, Cache::Session, "ab+c.", "a0 ack:a Consumed:a unsubscribe return:b subscribe Subscribe:2 return:c Message:9"),
        (Ack::OnReceive, Cache::None, "a+..", "a0 ack:a Consumed:a unsubscribe Disconnect:2 Connect:5 subscribe Subscribe:2"),
        (Ack::Transacted, Cache::Session, "ab-.", "a0 Rollback:2 unsubscribe count:a return:ab subscribe Subscribe:2"),
    ];
    for (ack, cache, inputs, expected) in cases {
        assert_eq!(play(ack, 1, Some(cache), inputs), expected, "{cache:?} {inputs}");
    }
}

#[test]
fn artemis_orders_its_buffer_and_returns_it_on_a_failure() {
    let rules = ClientRules {
        orders_by_priority: true,
        rollback_returns_buffer: true,
        reads_one_ahead: false,
    };
    #[rustfmt::skip]
    let cases = [
        ("abC+", "a0 Consumed:a ack:a C0"),
        ("yb-.", "y0 stop count:y redeliver:y redeliver:b Rollback:2 start"),
    ];
    for (inputs, expected) in cases {
        assert_eq!(play_by(rules, Ack::After, 1, None, inputs), expected, "{inputs}");
    }
}

fn one_to_three_invokers(
    max_messages_per_task: Option<u32>,
    idle_receives_per_task: Option<u32>,
) -> Invokers {
    let (min, max, cache) = (1, 3, Cache::Consumer);
    let mut invokers =
        Invokers::new(Container { min, max, cache, max_messages_per_task, idle_receives_per_task });
    invokers.start();
    invokers
}

#[test]
fn empty_receives_retire_only_an_invoker_beyond_the_minimum() {
    let mut invokers = one_to_three_invokers(None, Some(2));
    assert_eq!([0, 1].map(|nth| invokers.received(nth)), [Some(1), Some(2)]);
    assert_eq!([true; 6].map(|was_empty| invokers.receive_ended(0, was_empty)), [false; 6]);
    // The first two empty receives end the task that had a message.
    let retires = [false, true, true, true, true].map(|empty| invokers.receive_ended(1, empty));
    assert_eq!(retires, [false, false, false, false, true]);
}

#[test]
fn a_container_grows_while_none_idles_and_shrinks_after_an_empty_task() {
    let mut invokers = one_to_three_invokers(Some(2), None);
    assert_eq!([0, 0, 1, 2].map(|nth| invokers.received(nth)), [Some(1), None, Some(2), None]);
    let receives = [(0, false), (0, true), (0, true), (0, true), (1, true), (0, true), (0, true)];
    let retires = receives.map(|(nth, was_empty)| invokers.receive_ended(nth, was_empty));
    // Its second task is empty, but only after its third does another idle too.
    assert_eq!(retires, [false, false, false, false, false, false, true]);
}
