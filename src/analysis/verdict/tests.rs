use crate::metrics::Verdict;
use crate::testing::simulate;

/// 100 messages a second, numbered 1 to 20 in turn, and then `rest`.
fn verdict(rest: &str) -> Verdict {
    let head = "duration = '40s'\n[[producer]]\nname = 'p'\nrate = '100/s'\nproperties.n = { range = [1, 20] }";
    simulate(&format!("{head}\n{rest}")).verdict
}

/// Each design is its name and its keys.
fn designs(designs: &[(&str, &str)]) -> String {
    designs.iter().map(|(name, keys)| format!("\n[[design]]\nname = '{name}'\n{keys}")).collect()
}

#[track_caller]
fn check(verdict: &Verdict, best: Option<&str>, phrases: &[&str]) {
    let text = verdict.reasons.join("\n");
    assert_eq!(verdict.best.as_deref(), best, "{text}");
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

const BUSY: &str =
    "[[consumer]]\nname = 'c'\nprefetch = 1\ncount = 2\nservice = { exponential = '16ms' }";
const OVERLOADED: &str = "[[consumer]]\nname = 'c'\nprefetch = 1\nservice = '15ms'";
const FAST_ENOUGH: &str = "\n[[objective]]\nmetric = 'latency_ms.p99'\nmax = 200";

#[test]
fn a_single_design_is_described() {
    check(&verdict(BUSY), Some("single"), &["keeps up and loses nothing"]);
    check(
        &verdict(&format!("{OVERLOADED}{FAST_ENOUGH}")),
        Some("single"),
        &["unstable", "misses an objective"],
    );
}

#[test]
fn a_difference_too_small_to_matter_is_a_tie() {
    let both = designs(&[("a", ""), ("b", "broker.network_delay = '110us'")]);
    check(&verdict(&format!("{BUSY}{both}")), None, &["`a` and `b` work, and tie"]);
}

#[test]
fn latency_comes_before_cost_and_is_given_with_its_paired_interval() {
    let both = designs(&[("two", ""), ("four", "consumer.c.count = 4")]);
    check(
        &verdict(&format!("{BUSY}{both}")),
        Some("four"),
        &["`two` is slower", "95% interval of the difference"],
    );
    let both = designs(&[("many", "consumer.c.count = 40"), ("enough", "consumer.c.count = 20")]);
    check(
        &verdict(&format!("{BUSY}{both}")),
        Some("enough"),
        &["40 consumer instances, against 20"],
    );
}

#[test]
fn a_winner_that_takes_many_more_instances_is_said_to() {
    let containers = "[[consumer]]\nname = 'c'\nconcurrency = '2-2'\nservice = '19ms'";
    let both = designs(&[("one", ""), ("twenty", "layout = 'split'\nby = ['n']")]);
    let cost = "takes 40 consumer instances against 2, and 40 subscriptions against 2";
    check(&verdict(&format!("{containers}{both}")), Some("twenty"), &[cost]);
}

#[test]
fn a_catch_all_of_lower_priority_beats_one_that_takes_its_turn() {
    let consumers = "[[consumer]]\nname = 'c'\nselector = 'n > 1'\nservice = '5ms'\n[[consumer]]\nname = 'rest'";
    let both = designs(&[("equal", ""), ("lower", "consumer.c.priority = 1")]);
    check(
        &verdict(&format!("{consumers}{both}")),
        Some("lower"),
        &["taken by a consumer without a selector"],
    );
}

#[test]
fn objectives_come_before_latency() {
    let both = designs(&[("two", ""), ("four", "consumer.c.count = 4")]);
    let frugal = "\n[[objective]]\nmetric = 'consumers.c.utilization'\nmin = 0.6";
    check(&verdict(&format!("{BUSY}{both}{frugal}")), Some("two"), &["alone works"]);
}

#[test]
fn no_way_of_shedding_messages_wins() {
    let sheddings = [
        "producer.p.ttl = '50ms'",
        "broker = { memory_limit = '8KiB', when_full = 'reject' }",
        "kind = 'topic'\nbroker = { profile = 'ideal', pending_limit = 2 }\nconsumer.c = { shared = true, prefetch = 1 }",
        "[[design.destination]]\nname = 'half'\naccepts = 'n <= 10'\nconsumers = ['c']",
    ];
    for shedding in sheddings {
        let both = designs(&[("keeps", ""), ("sheds", shedding)]);
        check(&verdict(&format!("{BUSY}{both}")), Some("keeps"), &["unprocessed"]);
        let overloaded = verdict(&format!("{OVERLOADED}{both}{FAST_ENOUGH}"));
        assert_ne!(overloaded.best.as_deref(), Some("sheds"), "{shedding}: {overloaded:?}");
    }
}

#[test]
fn unwanted_messages_do_least_harm_where_they_reach_no_queue() {
    let picky =
        |selector| format!("[[consumer]]\nname = 'c'\nselector = '{selector}'\nservice = '1ms'");
    let (single, own) = (("single", ""), ("own", "layout = 'per-consumer'"));
    for stalls_or_will in ["n > 10", "n > 1"] {
        let verdict = verdict(&(picky(stalls_or_will) + &designs(&[single, own])));
        check(&verdict, Some("own"), &["`single` is unstable", "has no consumer for"]);
    }
    let parked = ("parked", "layout = 'split'\nby = ['n']\nbuckets = 2");
    check(
        &verdict(&(picky("n % 2 = 0") + &designs(&[parked, own]))),
        Some("own"),
        &["`parked` is unstable", "`own` has no consumer for 49.5%"],
    );
}

#[test]
fn a_small_starved_consumer_is_not_hidden_by_the_overall_p99() {
    let text = "duration = '40s'\n[broker]\nprofile = 'ideal'\ndialect = 'activemq'\n\
        [[producer]]\nname = 'p'\nrate = '200/s'\narrivals = 'constant'\nproperties.n = { sequence = 0 }\n\
        [[consumer]]\nname = 'bulk'\nselector = 'n % 200 > 0'\nservice = '4ms'\n\
        [[consumer]]\nname = 'rare'\nselector = 'n % 200 = 0'\nservice = '4ms'";
    let starves = "consumer.bulk.service = '3ms'\nconsumer.rare.service = '900ms'";
    let result = simulate(&(text.to_owned() + &designs(&[("starves", starves), ("fair", "")])));
    assert!(result.designs[0].latency_ms.p99 < result.designs[1].latency_ms.p99);
    check(&result.verdict, Some("fair"), &["p99 for `rare` is 900 ms, against 4 ms for `fair`"]);
}

#[test]
fn a_queue_and_a_topic_that_deliver_different_copies_are_not_ranked() {
    let consumer = "[[consumer]]\nname = 'c'\ncount = 3\nservice = '5ms'";
    let both = designs(&[("queue", ""), ("topic", "kind = 'topic'")]);
    check(&verdict(&format!("{consumer}{both}")), None, &["different jobs", "3 copies"]);
}

#[test]
fn a_subscriber_does_not_win_by_missing_what_was_sent_while_it_was_away() {
    let consumers =
        "[[consumer]]\nname = 'all'\n[[consumer]]\nname = 'c'\noffline = [['10s', '20s']]";
    let both = designs(&[
        ("plain", "kind = 'topic'"),
        ("durable", "kind = 'topic'\nconsumer.c.durable = true"),
    ]);
    check(
        &verdict(&format!("{consumers}{both}")),
        Some("durable"),
        &["missed while not subscribed"],
    );
}

#[test]
fn where_all_fail_the_least_bad_is_named() {
    let both = designs(&[("worse", "consumer.c.service = '30ms'"), ("bad", "")]);
    let verdict = verdict(&format!("{OVERLOADED}{both}{FAST_ENOUGH}"));
    check(&verdict, Some("bad"), &["No design works", "least bad"]);
}

#[test]
fn a_catch_all_does_not_win_by_taking_the_work_of_others() {
    let consumers = "[[consumer]]\nname = 'c'\nselector = 'n > 1'\nservice = { exponential = '6ms' }\n\
        [[consumer]]\nname = 'rest'\nservice = '1ms'";
    let both = designs(&[("catch-all", ""), ("complement", "consumer.rest.selector = 'n = 1'")]);
    check(
        &verdict(&format!("{consumers}{both}")),
        Some("complement"),
        &["leaves each consumer its own messages", "does not give `c`"],
    );
}

#[test]
fn a_queue_that_will_stall_loses_before_it_does() {
    let text = "duration = '10s'\n[[producer]]\nname = 'p'\nrate = '50/s'\narrivals = 'constant'\n\
        properties.n = { sequence = 0 }\n[[consumer]]\nname = 'c'\nselector = 'n % 100 <> 7'";
    let both = designs(&[("one", ""), ("own", "layout = 'per-consumer'")]);
    let result = simulate(&format!("{text}{both}"));
    check(&result.verdict, Some("own"), &["gather on `main`", "the queue stalls after about 6.6"]);
}

#[test]
fn a_trade_between_the_tail_and_the_mean_is_decided_only_where_it_is_lopsided() {
    let text = "duration = '20s'\n[broker]\nprofile = 'ideal'\n\
        [[producer]]\nname = 'p'\nrate = '20/s'\narrivals = 'constant'\n\
        [[consumer]]\nname = 'c'\nservice = '20ms'";
    for (longest, best) in [("22ms", Some("varied")), ("30ms", None)] {
        let varied = format!("consumer.c.service = {{ uniform = ['1ms', '{longest}'] }}");
        let both = designs(&[("steady", ""), ("varied", &varied)]);
        check(&simulate(&format!("{text}{both}")).verdict, best, &["latency"]);
    }
}

#[test]
fn a_request_is_judged_by_its_round_trip_and_times_out_once() {
    let text = "duration = '10s'\n[[producer]]\nname = 'p'\nrate = '20/s'\narrivals = 'constant'\n\
        reply = { timeout = '1s' }\n[[consumer]]\nname = 'c'\noffline = [['2s', '5s']]";
    let both = designs(&[("a", "replies = 'per-client'"), ("b", "replies = 'per-client'")]);
    let verdict = simulate(&format!("{text}{both}")).verdict;
    check(&verdict, None, &["The p99 round trip is", " timed out)"]);
    assert!(!verdict.reasons.concat().contains("dropped"), "{verdict:?}");
}

#[test]
fn leaving_a_consumer_out_meets_no_objective_that_counts() {
    let consumers = "[[consumer]]\nname = 'c'\nselector = 'n > 2'\nservice = '2ms'\n\
        [[consumer]]\nname = 'slow'\nselector = 'n <= 2'\nservice = { exponential = '70ms' }";
    for less in ["consumer.slow.enabled = false", "consumer.slow.selector = 'n = 0'"] {
        let less = format!("layout = 'per-consumer'\n{less}");
        let both = designs(&[("full", "layout = 'per-consumer'"), ("less", &less)]);
        check(
            &verdict(&format!("{consumers}{both}{FAST_ENOUGH}")),
            Some("full"),
            &["has no consumer for"],
        );
    }
}

#[test]
fn being_sent_less_wins_nothing() {
    let both = designs(&[("all", ""), ("half", "producer.p.rate = '50/s'")]);
    check(&verdict(&format!("{BUSY}{both}")), None, &["they are sent different traffic"]);
}

#[test]
fn an_outage_is_in_the_verdict_without_any_objective() {
    let away = "[[consumer]]\nname = 'c'\nservice = '1ms'\noffline = [['10s', '15s']]";
    check(&verdict(away), Some("single"), &["keeps `c` waiting for up to"]);
}

#[test]
fn a_durable_subscriber_misses_what_is_sent_before_it_first_subscribes() {
    let late = "[[consumer]]\nname = 'c'\ndurable = true\noffline = [['0s', '10s']]";
    let topic = designs(&[("topic", "kind = 'topic'")]);
    check(&verdict(&format!("{late}{topic}")), Some("topic"), &["missed while not subscribed"]);
}
