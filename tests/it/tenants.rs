//! Deadlines for each tenant, the designs that set some apart, and advice on the number of queues.

use std::fs;

use brokersim::ScenarioFile;
use serde_json::{Value as Json, json};

use crate::support::{
    assert_counts, brokersim, brokersim_in, design, figure, in_repository, named, printed, shipped,
};

/// Ten tenants take turns at one worker. Tenant 3 adds 200 messages at once, which take it 2 s.
const POOL: &str = "duration = '20s'
    broker.profile = 'ideal'
    producer = [
      { name = 'api', rate = '10/s', arrivals = 'constant', properties.tenant.cycle = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] },
      { name = 'import', rate = '10000/s', arrivals = 'constant', start = '5.01s', messages = 200, properties.tenant = 3 },
    ]
    consumer = [{ name = 'pool', service = '10ms', prefetch = 1 }]
    objective = [{ within = '500ms', per = 'tenant' }]
    design = [{ name = 'd' }]";

const SPLIT: [&str; 3] = ["design.d.layout=split", "design.d.by=tenant", "design.d.apart=[3]"];

fn missing(design: &Json) -> Vec<&str> {
    let all = design["objectives"][0]["missing"].as_array().map_or(&[][..], Vec::as_slice);
    all.iter().map(|tenant| tenant["name"].as_str().unwrap()).collect()
}

fn refusal(text: &str, changes: &[&str]) -> String {
    let mut file = ScenarioFile::from_toml(text, "s.toml").unwrap();
    for change in changes {
        let (key, value) = change.split_once('=').unwrap();
        file.set(key, value).unwrap();
    }
    file.check().and_then(|scenario| brokersim::run(&scenario)).unwrap_err().to_string()
}

#[test]
fn a_pool_does_not_hide_its_tenants_or_who_holds_them_up() {
    let shared = design(POOL, &[]);
    let deadline = &shared["objectives"][0];
    assert_counts(deadline, &[("groups", 10), ("groups_missing", 10)]);
    assert_eq!(missing(&shared)[0], "tenant=3");
    assert_eq!(deadline["because_of"]["name"], "tenant=3");

    let apart = design(POOL, &SPLIT);
    assert_eq!(missing(&apart), ["tenant=3"]);
    assert!(apart["objectives"][0]["because_of"].is_null());
}

#[test]
fn a_larger_backlog_at_another_time_is_not_blamed() {
    let later = "producer.later={ name = 'later', rate = '10000/s', start = '15s', messages = 150, properties.tenant = 7 }";
    let changes = [&SPLIT[..], &[later, "objective.0.where=tenant <> 3"]].concat();
    assert_eq!(design(POOL, &changes)["objectives"][0]["because_of"]["name"], "tenant=7");
}

#[test]
fn stress_floods_a_quiet_tenant_too_and_restarts_the_broker_when_it_is_fullest() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), POOL).unwrap();
    let output = brokersim_in(folder.path(), &["stress", "--json", "s.toml"]).output().unwrap();
    let found: Json = serde_json::from_slice(&output.stdout).unwrap();
    let trials = found["designs"][0]["trials"].as_array().unwrap();
    let of_kind = |kind: &'static str| trials.iter().filter(move |trial| trial["kind"] == kind);
    assert_eq!(of_kind("flood").count(), 2);
    // The restart comes at 5.1 s, when about 10 of the 200 messages of the import are done.
    let lost = figure(of_kind("restart").next().unwrap(), "lost_in_restart");
    assert!((185.0..200.0).contains(&lost), "{lost}");
}

#[test]
fn where_narrows_a_deadline_with_or_without_per() {
    for text in [POOL.to_owned(), POOL.replace(", per = 'tenant'", "")] {
        let others = "objective.0.where=tenant <> 3";
        assert_eq!(design(&text, &[others])["works"], false);
        assert_eq!(design(&text, &[&SPLIT[..], &[others]].concat())["works"], true);
        assert_eq!(design(&text, &SPLIT)["works"], false);
    }
}

#[test]
fn a_chain_is_its_first_messages_tenants() {
    let text = "duration = '10s'
        broker.profile = 'ideal'
        producer = [
          { name = 'web', rate = '2/s', arrivals = 'constant', properties = { tenant.cycle = [1, 2], stage = 1 } },
          { name = 'slow', after = 'first', when = 'tenant = 2', delay = '1s', properties = { tenant = 9, stage = 2 } },
          { name = 'fast', after = 'first', when = 'tenant = 1', properties = { tenant = 9, stage = 2 } },
        ]
        consumer = [{ name = 'first', selector = 'stage = 1' }, { name = 'last', selector = 'stage = 2' }]
        objective = [{ from = 'web', consumer = 'last', within = '500ms', per = 'tenant' }]";
    assert_eq!(missing(&design(text, &[])), ["tenant=2"]);
}

/// 2,000 tenants, most with a handful of messages, each of which takes longer than `within` with the chance e^(-within / 10 ms).
const LONG_TAIL: &str = "duration = '60s'
    broker.profile = 'ideal'
    producer = [{ name = 'api', rate = '200/s', properties.tenant.zipf.n = 2000 }]
    consumer = [{ name = 'pool', count = 50, prefetch = 1, service.exponential = '10ms' }]
    objective = [{ within = '60ms', per = 'tenant' }]
    design = [{ name = 'd' }]";

#[test]
fn a_rare_tenant_is_not_failed_by_chance() {
    // One message in 400 is late, so dozens of tenants have one among their few.
    for seed in 1..=5 {
        let result = design(LONG_TAIL, &[&format!("seed={seed}")]);
        assert_eq!(result["works"], true, "{}", result["faults"]);
        assert!(figure(&result["objectives"][0], "groups_pooled") > 1500.0);
    }
}

#[test]
fn rare_tenants_are_not_passed_by_chance() {
    // Tenants beyond the thousandth send a twelfth of all, and 5% of those are late: 0.6% of all messages.
    let text = LONG_TAIL.replace(
        "'10ms' }]",
        "'10ms', selector = 'tenant <= 1000' },
         { name = 'tail', count = 50, prefetch = 1, service.exponential = '20ms', selector = 'tenant > 1000' }]",
    );
    let result = design(&text, &[]);
    assert_eq!(result["faults"][0]["kind"], "objective");
    assert_eq!(design(&text.replace(", per = 'tenant'", ""), &[])["works"], false);
}

#[test]
fn the_values_apart_have_a_queue_each_and_the_others_share_the_buckets() {
    let names = |changes: &[&str]| {
        let result = design(POOL, &[&SPLIT[..2], changes].concat());
        let destinations = result["destinations"].as_object().unwrap();
        json!(Vec::from_iter(
            destinations.iter().map(|(name, it)| (name, figure(it, "enqueued") as u64))
        ))
    };
    assert_eq!(names(&["design.d.apart=[3]"]), json!([["tenant=3", 220], ["bucket-0", 180]]));
    assert_eq!(
        names(&["design.d.apart=[9, 3]", "design.d.buckets=3"]),
        json!([
            ["tenant=9", 20],
            ["tenant=3", 220],
            ["bucket-0", 60],
            ["bucket-1", 60],
            ["bucket-2", 40]
        ])
    );
}

#[test]
fn a_group_has_its_own_count_and_service_and_keeps_its_consumers_deadline() {
    let text = POOL
        .replace("prefetch = 1", "prefetch = 1, selector = 'tenant = {t}', each.t.range = [0, 9]")
        .replace("per = 'tenant'", "consumer = 'pool'");
    let own = |key_and_value: &str| {
        design(&text, &[&format!("consumer.pool.group.pool-3.{key_and_value}")])
    };
    assert_eq!(missing(&own("count=2")), ["pool-3"]);
    let enough = own("count=5");
    assert_counts(&enough, &[("broker.instances", 14), ("consumers.pool-3.consumed", 220)]);
    assert_eq!(enough["works"], true);
    assert_eq!(own("service=2ms")["works"], true);
}

#[test]
fn a_destination_has_instances_of_its_own() {
    let mut file = ScenarioFile::from_toml(POOL, "s.toml").unwrap();
    file.set("consumer.pool.on.'tenant=3'.count", "5").unwrap();
    let result = crate::support::simulate(file, &SPLIT);
    let consumers = &result["designs"][0]["consumers"];
    assert_counts(&consumers["pool@tenant=3"], &[("instances", 5), ("consumed", 220)]);
    assert_counts(&consumers["pool"], &[("instances", 1), ("consumed", 180)]);
    assert_eq!(result["designs"][0]["works"], true);
}

#[test]
fn mistakes_are_refused_by_name() {
    let split = |change| [SPLIT[0], SPLIT[1], change];
    let cases: [(&[&str], &str); 7] = [
        (&["objective.0.per=tenent"], "no producer sets the property `tenent`"),
        (&["objective.0.where=region = 1"], "no producer sets the property `region`"),
        (&["objective.0.per=JMSMessageID"], "different in every message"),
        (&split("design.d.apart=[12]"), "`apart` has 12, which no producer sends"),
        (&split("design.d.apart=[3, 3]"), "the value 3 twice"),
        (&["consumer.pool.on.mian.count=2"], "reads no such destination"),
        (&["consumer.pool.on.main.concurrency=2"], "is no container"),
    ];
    for (changes, cause) in cases {
        let error = refusal(POOL, changes);
        assert!(error.contains(cause), "{changes:?}: {error}");
    }
}

#[test]
fn in_the_example_a_bucket_passes_the_import_on_to_those_that_share_it() {
    let result = shipped("tenants");
    // A rare tenant may send nothing while the queue is stuck.
    assert!(missing(named(&result, "one-queue")).len() > 90);
    for name in missing(named(&result, "buckets")) {
        assert_eq!(name["tenant=".len()..].parse::<u32>().unwrap() % 8, 37 % 8, "{name}");
    }
    assert_eq!(result["verdict"]["best"], "large-apart");
}

#[test]
fn a_flood_can_be_played_again_from_what_stress_prints() {
    let example = in_repository("scenarios/tenants.toml");
    let found =
        printed(brokersim(&["stress", "--json", "--design", "large-apart"]).arg(&example), 0);
    let trials = found["designs"][0]["trials"].as_array().unwrap();
    let floods = Vec::from_iter(trials.iter().filter(|trial| trial["kind"] == "flood"));
    assert_eq!(
        [&floods[0]["subject"], &floods[0]["groups_hurt"]],
        [&json!("tenant=37"), &json!(0)]
    );

    let mut run = brokersim(&["run", "--json", "--design", "large-apart", "--try-fixes", "never"]);
    for change in floods[1]["set"].as_array().unwrap() {
        run.args(["--set", change.as_str().unwrap()]);
    }
    let replayed = printed(run.arg(&example), 1);
    // The flooding tenant is late too.
    let late = figure(&replayed["designs"][0]["objectives"][0], "groups_missing");
    assert!((late - 1.0 - figure(floods[1], "groups_hurt")).abs() <= 1.0, "{late}: {}", floods[1]);
}

#[test]
fn advice_sets_the_large_tenants_apart_and_sizes_each_by_its_own_load() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(in_repository("tests/data/answers/noisy-tenant.toml"), folder.path().join("s.toml"))
        .unwrap();
    let advice = printed(
        &mut brokersim_in(folder.path(), &["advise", "--json", "s.toml", "--out", "out"]),
        0,
    );
    let choice = &advice["recommended"];
    assert!((400.0..420.0).contains(&figure(choice, "instances")), "{}", choice["counts"]);
    assert!(figure(&choice["counts"], "tenants-37") >= 7.0 && choice["counts"]["tenants"] == 1);

    let points = advice["trade_off"].as_array().unwrap();
    assert_eq!([&points[0]["queues"], &points[points.len() - 1]["queues"]], [1, 400]);
    let place = points.iter().position(|point| point["name"] == choice["name"]).unwrap();
    let late = |place: usize| figure(&points[place], "late_in_flood");
    assert!(late(place) <= 20.0 && late(place - 1) > 20.0, "{points:?}");

    let table = fs::read_to_string(folder.path().join("out/routing.csv")).unwrap();
    assert!(table.lines().count() == 401 && table.contains("\n37,tenant.37\n"), "{table}");
    let run =
        printed(&mut brokersim_in(folder.path(), &["run", "--json", "out/recommended.toml"]), 0);
    assert_eq!(figure(&run["designs"][0], "broker.instances"), figure(choice, "instances"));
}

#[test]
fn advice_names_the_cost_on_which_its_choice_hangs() {
    // The one core is 70% busy with receiving, so it is full at 1.43 times that cost.
    let text = "duration = '20s'
        broker = { profile = 'ideal', cores = 1, cost = { receive = '7ms', ack = '1us' } }
        producer = [{ name = 'p', rate = '100/s', arrivals = 'constant' }]
        consumer = [{ name = 'c' }]";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), text).unwrap();
    let advice = printed(&mut brokersim_in(folder.path(), &["advise", "--json", "s.toml"]), 0);
    assert_eq!(
        advice["cost_checks"][1]["limits"],
        json!([{ "cost": "cost.receive", "holds_to": 1.41 }])
    );
}
