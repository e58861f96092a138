use super::sensitivity::Input;
use super::*;
use crate::analysis::harm::Harm;
use crate::analysis::troubles::StressKind;
use crate::scenario::Change;
use crate::testing::file;
use crate::text::key_path;

/// Each consumer is busy half of the time, and 2 s of its messages fill the page.
const TWO: &str = "duration = '4s'
    stress = { start = '1s', length = '2s' }
    broker.page_size = 20
    producer = [{ name = 'p', rate = '100/s', arrivals = 'constant', properties.n.cycle = [1, 2] }]
    consumer = [
        { name = 'a', selector = 'n = 1', service = '10ms', prefetch = 1 },
        { name = 'b', selector = 'n = 2', service = '10ms', prefetch = 1 },
    ]
    design = [{ name = 'shared' }, { name = 'apart', layout = 'per-consumer' }]";

fn stressed(text: &str) -> Findings {
    let file = file(text);
    stress(&file, &file.check().unwrap(), &Progress::default()).unwrap_or_else(|it| panic!("{it}"))
}

fn trial<'a>(design: &'a StressedDesign, subject: &str, kind: StressKind) -> &'a StressResult {
    let is_it = |it: &&StressResult| it.trouble.subject == subject && it.trouble.kind == kind;
    design.trials.iter().find(is_it).unwrap_or_else(|| panic!("no {subject} {kind:?}"))
}

fn hurt(tried: &StressResult) -> Vec<&str> {
    tried.hurt().map(|it| it.consumer.as_str()).collect()
}

#[test]
fn every_trouble_spreads_on_a_shared_queue_and_none_between_queues() {
    let found = stressed(TWO);
    for kind in [StressKind::Offline, StressKind::Slow, StressKind::Hung, StressKind::Poison] {
        assert_eq!(hurt(trial(&found.designs[0], "a", kind)), ["b"], "{kind:?}");
        assert_eq!(hurt(trial(&found.designs[1], "a", kind)), [""; 0], "{kind:?}");
    }
    assert_eq!(hurt(trial(&found.designs[1], "p", StressKind::Burst)), ["a", "b"]);
    // At half load a backlog takes as long to clear as to gather. So does a burst that is 50% too much.
    for (subject, kind) in [("a", StressKind::Offline), ("p", StressKind::Burst)] {
        let recovery_ms = trial(&found.designs[1], subject, kind).recovery_ms.unwrap();
        assert!((1850.0..2250.0).contains(&recovery_ms), "{kind:?}: {recovery_ms}");
    }
}

#[test]
fn the_backlog_of_a_restart_is_with_the_producers_until_they_reconnect() {
    let found = stressed(
        "duration = '10s'\nstress = { start = '1s', length = '6s' }
        broker = { profile = 'ideal', reconnect = '5s' }
        producer = [{ name = 'p', rate = '50/s', arrivals = 'constant', persistent = true }]
        consumer = [{ name = 'c', service = '10ms' }]
        objective = [{ consumer = 'c', within = '1s' }]",
    );
    let restart = trial(&found.designs[0], "broker", StressKind::Restart);
    // The clients are back 4 s after the broker, and at half load 10 s of messages take 10 s to clear.
    assert!((13_500.0..14_500.0).contains(&restart.recovery_ms.unwrap()));
    assert!(words::restart(restart).contains("breaks an objective of `c`, loses no message"));
}

#[test]
fn an_objective_says_what_a_consumer_can_bear() {
    let cases = [
        ("{ consumer = 'b', within = '100ms' }", Harm::BreaksObjective),
        ("{ metric = 'latency_ms.p99', max = 100 }", Harm::BreaksObjective),
        ("{ consumer = 'b', within = '1ms' }", Harm::MissesByMore),
        ("{ consumer = 'a', within = '1min' }", Harm::Suffers),
        ("{ within = '1min' }", Harm::None),
    ];
    for (objective, harm) in cases {
        let found = stressed(&format!(
            "{}\nobjective = [{objective}]",
            TWO.split("design =").next().unwrap()
        ));
        let effects = &trial(&found.designs[0], "a", StressKind::Offline).effects;
        assert_eq!([effects[0].harm, effects[1].harm], [Harm::Own, harm], "{objective}");
    }
}

#[test]
fn each_trial_is_reproduced_by_its_settings_and_keeps_the_scenarios_own_troubles() {
    let text = format!("traffic = 0.5\n{TWO}").replace(
        "{ name = 'shared' }",
        "{ name = 'shared', consumer.a = { offline = [['0s', '500ms']], slow = [{ from = '2s', times = 2 }] } }",
    );
    let found = stressed(&text);
    for tried in &found.designs[0].trials {
        let mut file = file(&text);
        for argument in tried.set.iter().map(Change::to_string) {
            let (key, value) = key_path::split_assignment(&argument).unwrap();
            file.set(key, value).unwrap();
        }
        let again = crate::run(&file.check().unwrap()).unwrap().designs.remove(0);
        assert_eq!(
            again.consumers["b"].served.p99_ms, tried.effects[1].after_ms,
            "{:?}",
            tried.set
        );
    }
    let value = |subject, kind| {
        trial(&found.designs[0], subject, kind).trouble.change.value.replace('"', "")
    };
    assert_eq!(value("a", StressKind::Offline), "[[0s,500ms],[1s,3s]]");
    assert_eq!(
        value("a", StressKind::Slow),
        "[{from=1s,to=2s,times=10},{from=2s,to=3s,times=20},{from=3s,to=unlimited,times=2}]"
    );
    assert_eq!(
        value("p", StressKind::Burst),
        "[{at=0s,rate=100/s},{at=1s,rate=300/s},{at=3s,rate=100/s}]"
    );
}

#[test]
fn of_many_groups_the_busiest_are_tried_and_those_on_their_queue_are_hurt() {
    let found = stressed(
        "duration = '2s'
        replications = 1
        stress = { length = '2s', recovery = '1s' }
        broker = { profile = 'ideal', matching = 'window', page_size = 10 }
        producer = [{ name = 'p', rate = '400/s', properties.n.zipf = { n = 12, exponent = 1 } }]
        consumer = [{ name = 't', selector = 'n = {n}', each.n.range = [1, 12] }]
        design = [{ name = 'three', layout = 'split', by = 'n', buckets = 3 }]",
    );
    let design = &found.designs[0];
    let offline = design.trials.iter().filter(|it| it.trouble.kind == StressKind::Offline);
    let offline = Vec::from_iter(offline.map(|it| (it.trouble.subject.as_str(), it.hurt_groups())));
    assert_eq!((offline, design.left_out), (vec![("t-1", 3), ("t-2", 3)], 10));
}

#[test]
fn a_trouble_begins_when_traffic_is_heaviest_and_a_batch_is_multiplied_whole() {
    let found = stressed(
        "duration = '20s'
        stress.length = '2s'
        broker.profile = 'ideal'
        consumer = [{ name = 'c' }]
        producer = [
            { name = 'steady', rate = '1/s', arrivals = 'constant' },
            { name = 'batch', rate = '50/s', arrivals = 'constant', start = '12s', messages = 100 },
        ]",
    );
    let seconds = |time: crate::engine::SimTime| time.since_start().as_secs_f64();
    let start = seconds(trial(&found.designs[0], "c", StressKind::Hung).trouble.during.start);
    assert!((11.7..=12.0).contains(&start), "{start}");
    let StressCase { during, change, .. } =
        &trial(&found.designs[0], "batch", StressKind::Burst).trouble;
    assert_eq!((seconds(during.start), seconds(during.end)), (12.0, 14.0));
    assert_eq!(change.to_string(), "producer.batch.traffic=3");
}

#[test]
fn a_winner_that_needs_a_fast_broker_is_overturned_by_that_cost_alone() {
    // `lean` wins for its one instance, and its broker is busy 80% of the time.
    let found = stressed(
        "duration = '10s'
        stress.length = '100ms'
        broker = { profile = 'ideal', cores = 1, cost = { receive = '8ms', ack = '1us' } }
        producer = [{ name = 'p', rate = '100/s', arrivals = 'constant' }]
        consumer = [{ name = 'c' }]
        design = [{ name = 'lean' }, { name = 'large', broker.cores = 2, producer.p.connections = 2, consumer.c.count = 2 }]",
    );
    let Sensitivity { as_written, varied, .. } = &found.sensitivity;
    assert!(as_written.failures.iter().all(Option::is_none));
    let breaking = varied.iter().filter(|it| it.verdict.failures[0].is_some());
    let breaking = Vec::from_iter(
        breaking.map(|it| (it.input.clone(), it.factor, it.verdict.best.as_deref())),
    );
    let receive = Input::Broker("cost.receive".into());
    assert_eq!(
        breaking,
        [(Input::AllCosts, None, Some("large")), (receive, Some(1.35), Some("large"))]
    );
}

#[test]
fn a_durable_subscriber_has_subscribed_before_its_outage() {
    let found = stressed(
        "duration = '10s'\nstress = { length = '5s', recovery = '10s' }
        broker = { memory_limit = '100KiB', when_full = 'block' }
        producer = [{ name = 'p', rate = '50/s', arrivals = 'constant', persistent = true }]
        consumer = [{ name = 'a', durable = true }, { name = 'b' }]
        design = [{ name = 'topic', kind = 'topic' }]",
    );
    let outage = trial(&found.designs[0], "a", StressKind::Offline);
    assert_eq!((outage.effects[0].lost, hurt(outage)), (0.0, vec!["b"]));
    assert!(outage.effects[1].waits.as_ref().unwrap().producer > 0.9);
}

#[test]
fn late_replies_stop_a_shared_reply_queue_for_good() {
    let found = stressed(
        "duration = '10s'\nstress = { length = '10s', recovery = '60s' }\nbroker.page_size = 20
        producer = [{ name = 'p', rate = '20/s', arrivals = 'constant', reply.timeout = '1s' }]
        consumer = [{ name = 'a', service = '5ms' }]
        design = [{ name = 'shared' }, { name = 'own', replies = 'per-client' }]",
    );
    let stalls = found.designs.iter().map(|it| trial(it, "a", StressKind::Hung).stalls.as_deref());
    assert_eq!(Vec::from_iter(stalls), [Some("replies"), None]);
}

#[test]
fn an_outage_in_the_scenario_does_not_hide_who_suffers_from_one() {
    let found =
        stressed(&TWO.replace("name = 'a',", "name = 'a', offline = [['500ms', '3500ms']],"));
    let outages = [0, 1].map(|design| trial(&found.designs[design], "a", StressKind::Offline));
    assert_eq!(outages.map(hurt), [vec!["b"], vec![]]);
    assert!((2800.0..3300.0).contains(&outages[1].recovery_ms.unwrap()));
}
