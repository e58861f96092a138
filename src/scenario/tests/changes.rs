use super::{EVERY_TABLE, SMALLEST, file, loaded};
use crate::scenario::tables::trouble::TroubleKind;
use crate::scenario::*;

#[test]
fn a_set_equals_the_same_change_in_the_file() {
    let cases = [
        ("seed=9", "seed = 7", "seed = 9"),
        ("name=2024", "\"Every table\"", "'2024'"),
        ("broker.cost.receive=9us", "\"5us\"", "'9us'"),
        ("design.hashed.buckets=4", "buckets = 2", "buckets = 4"),
        ("consumer.\"orders.eu\".count=3", "durable = true", "durable = true\ncount = 3"),
        ("consumer.refunds.selector=status = 'paid'", "'refund'", "'paid'"),
        ("consumer.refunds.service.lognormal.sd=1ms", "\"30ms\"", "'1ms'"),
        (
            "consumer.sweeper.service.exponential=2ms",
            "pareto = { min = \"1ms\", shape = 2.5 }",
            "exponential = '2ms'",
        ),
        ("producer.shop.schedule.1.rate=5k/s", "\"0/s\"", "'5000/s'"),
        ("producer.shop.properties.status.choice.refund=50", "refund = 5", "refund = 50"),
        ("producer.shop.rate=5/s", "schedule = [", "rate = '5/s' #"),
        ("design.hashed.layout=single", "layout = \"split\"\nby = [\"tenant\"]\nbuckets = 2", ""),
        ("design.listed.destination.eu.page_size=9", "memory_limit", "page_size = 9\nmemory_limit"),
        (
            "design.selectors.consumer.refunds.service.lognormal.sd=1ms",
            "name = \"selectors\"",
            "name = 'selectors'\nconsumer.refunds.service.lognormal = { mean = '120ms', sd = '1ms' }",
        ),
    ];
    for (set, old, new) in cases {
        assert!(EVERY_TABLE.contains(old), "{old}");
        let edited = loaded(&EVERY_TABLE.replacen(old, new, 1), &[]);
        assert_eq!(format!("{:?}", loaded(EVERY_TABLE, &[set])), format!("{edited:?}"), "{set}");
    }
}

#[test]
fn a_star_stands_for_every_name() {
    let text = format!(
        "{SMALLEST}[[consumer]]\nname = 'a.b'\n[[design]]\nname = 'x'\n[[design]]\nname = 'y'"
    );
    let cases = [
        ("consumer.*.count=3", [[3, 3], [3, 3]]),
        ("design.y.consumer.*.count=3", [[1, 1], [3, 3]]),
        ("design.*.consumer.out.count=3", [[3, 1], [3, 1]]),
        ("design.*.consumer.*.count=3", [[3, 3], [3, 3]]),
    ];
    for (set, expected) in cases {
        let counts = |design: &Design| {
            Vec::from_iter(design.consumers.iter().map(|consumer| consumer.count))
        };
        assert_eq!(
            Vec::from_iter(loaded(&text, &[set]).designs.iter().map(counts)),
            expected,
            "{set}"
        );
    }
    let starred = loaded(&text.replace("a.b", "*"), &["consumer.*.count=3"]);
    assert_eq!(starred.designs[0].consumers[0].count, 1, "a consumer named `*` is meant alone");
}

#[test]
fn traffic_multiplies_all_but_closed_loops() {
    let workload = |times: u32, top: &str| {
        let (rate, count) = (10 * times, 7 * times);
        let text = format!(
            "{top}\nduration = '10s'\nproducer = [
                {{ name = 'steady', rate = '{rate}/s', burst = 2, backlog = {count} }},
                {{ name = 'curve', schedule = [{{ at = '1s', rate = '{rate}/s' }}], messages = {count} }},
                {{ name = 'replay', trace = 'a.csv', speed = {times} }},
                {{ name = 'loop', outstanding = 4, messages = 9 }},
            ]"
        );
        format!("{:?}", loaded(&text, &[]).designs)
    };
    assert_eq!(workload(1, "traffic = 3"), workload(3, ""));
}

#[test]
fn a_group_with_troubles_of_its_own_becomes_a_consumer_of_the_same_destinations() {
    let sets = [
        "consumer.out.each.n=[1, 2, 3]",
        "consumer.out.hung=[['1s', '2s']]",
        "consumer.out.group.out-2.offline=[['3s', '4s']]",
        "design.single.destination=[{ name = 'd', consumers = ['out'] }]",
    ];
    let design = loaded(SMALLEST, &sets).designs.remove(0);
    let outline = |consumer: &Consumer| {
        (
            consumer.name.clone(),
            consumer.groups.len(),
            consumer.troubles.of(TroubleKind::Hung).len(),
            consumer.troubles.of(TroubleKind::Offline).len(),
        )
    };
    assert_eq!(
        Vec::from_iter(design.consumers.iter().map(outline)),
        [("out".into(), 2, 1, 0), ("out-2".into(), 1, 1, 1)]
    );
    assert!(matches!(design.layout, Layout::Listed(listed) if listed[0].consumers == [0, 1]));
    let unknown = super::load(SMALLEST, &[sets[0], "consumer.out.group.out-4={}"]).unwrap_err();
    assert_eq!(unknown.message(), "there is no group named `out-4`");
}

#[test]
fn a_rate_replaces_a_trace_and_its_keys() {
    let scenario =
        loaded(EVERY_TABLE, &["producer.replay.enabled=true", "producer.replay.rate=1/s"]);
    assert!(matches!(scenario.designs[0].producers[1].source, Source::Schedule(_)));
}

#[test]
fn a_seed_may_use_all_64_bits() {
    assert_eq!(loaded(SMALLEST, &[&format!("seed={}", u64::MAX)]).seed, u64::MAX);
}

#[test]
fn a_path_that_names_nothing_changes_nothing() {
    let mut file = file(SMALLEST, &[]).unwrap();
    let before = file.to_toml();
    let cases = [
        ("producer.inn.rate", "there is no producer named `inn`"),
        ("design.other.kind", "there is no design named `other`"),
        ("design.single.consumer.x.count", "there is no consumer named `x`"),
        ("design.single.destination.x.kind", "there is no destination named `x`"),
        ("design.*.destination.*.kind", "there is no destination for `*` to stand for"),
        ("broker.cost.recieve", "unknown key `recieve` in [broker.cost]"),
        ("duration.x", "`duration` is one value, with no `x` in it"),
        ("objective.0.max", "`objective` has no item `0`"),
        ("a..b", "`a..b` is not a key path"),
    ];
    for (path, expected) in cases {
        assert_eq!(file.set(path, "1").expect_err(path).message(), expected);
        assert_eq!(file.to_toml(), before, "{path}");
    }
}

#[test]
fn a_scenario_survives_being_written_out() {
    let file = file(EVERY_TABLE, &["design.hashed.buckets=3"]).unwrap();
    let expected = format!("{:?}", file.check().unwrap());
    let copy = file.with_table(file.to_toml());
    assert_eq!(format!("{:?}", copy.check().unwrap()), expected);
    assert_eq!(self::file(&file.to_toml().to_string(), &[]).unwrap().to_toml(), file.to_toml());
}

#[test]
fn a_portable_scenario_has_absolute_paths() {
    let sets = [
        "broker.profile=ideal",
        "design.hashed.broker.profile=mine.toml",
        "design.hashed.producer.replay.trace=b.csv",
    ];
    let table = file(EVERY_TABLE, &sets).unwrap().to_portable_toml().unwrap();
    let absolute =
        |name| std::path::absolute("plans").unwrap().join(name).display().to_string().into();
    assert_eq!(table["broker"]["profile"], "ideal".into());
    assert_eq!(table["producer"][1]["trace"], absolute("orders.csv"));
    assert_eq!(table["design"][1]["broker"]["profile"], absolute("mine.toml"));
    assert_eq!(table["design"][1]["producer"]["replay"]["trace"], absolute("b.csv"));
}

#[test]
fn designs_are_kept_by_name_in_file_order() {
    let mut scenario = loaded(EVERY_TABLE, &[]);
    assert!(scenario.retain_designs(&["hashd"]).unwrap_err().to_string().contains("`hashed`?"));
    scenario.retain_designs(&["listed", "selectors"]).unwrap();
    assert_eq!(
        scenario.designs.iter().map(|design| &design.name).collect::<Vec<_>>(),
        ["selectors", "listed"]
    );
}

fn written(axis: &Axis) -> String {
    toml::Value::from(axis.values.clone()).to_string()
}

#[test]
fn a_sweep_has_its_axes_in_file_order() {
    let axes = file(EVERY_TABLE, &[]).unwrap().sweep_axes().unwrap();
    let axes: Vec<_> = axes.iter().map(|axis| format!("{}={}", axis.key, written(axis))).collect();
    assert_eq!(axes, ["design.hashed.buckets=[1, 2]", "consumer.refunds.count=[1, 2, 3]"]);
}

#[test]
fn an_axis_is_a_list_or_a_range_of_values_that_can_be_set() {
    let cases = [
        ("producer.in.rate=1k/s, 5k/s", r#"["1k/s", "5k/s"]"#),
        ("consumer.out.selector=a IN ('x','y'),a = ','", r#"["a IN ('x','y')", "a = ','"]"#),
        ("consumer.out.service=1ms,{ exponential = '1ms' }", r#"["1ms", { exponential = "1ms" }]"#),
        ("consumer.out.count=1..4", "[1, 2, 3, 4]"),
        ("consumer.*.count=1..3", "[1, 2, 3]"),
        ("traffic=0.5..2:4", "[0.5, 1.0, 1.5, 2.0]"),
        ("consumer.out.count=1..1000:4:log", "[1, 10, 100, 1000]"),
        ("consumer.out.count=1..3:9", "[1, 2, 3]"),
        ("consumer.out.failure_rate=0..0.3:4", "[0.0, 0.1, 0.2, 0.3]"),
        ("consumer.out.service=1s..0s:3", r#"["1s", "500ms", "0s"]"#),
        ("broker.memory_limit=1MiB..4MiB:3:log", r#"["1MiB", "2MiB", "4MiB"]"#),
        ("broker.memory_limit=1MB..2MB:4", r#"["1MB", "1.333MB", "1.667MB", "2MB"]"#),
        (
            "producer.in.rate={ from = '1k/s', to = '50k/s', steps = 4, scale = 'log' }",
            r#"["1k/s", "3.68k/s", "13.6k/s", "50k/s"]"#,
        ),
    ];
    let file = file(SMALLEST, &[]).unwrap();
    for (argument, expected) in cases {
        let axis = file.parse_axis(argument).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(written(&axis), expected, "{argument}");
        for value in &axis.values {
            let mut point = file.clone();
            point.set_value(&axis.key, value).and_then(|()| point.check()).expect(argument);
        }
    }
}

#[test]
fn an_axis_that_makes_no_sense_is_refused() {
    let cases = [
        ("seed=1,,2", "a value is missing"),
        ("sead=1,2", "unknown key `sead` in the file's top level"),
        ("seed=0..8:log", "a logarithmic range must stay above zero"),
        ("seed=1..8:1", "`steps` must be at least 2, not 1"),
        ("seed=1..99999", "this range has 99999 values, over the limit of 10000"),
        ("duration=1s..5", "`to` must be a duration with its unit, not 5"),
        ("broker.matching=1..2", "`broker.matching` is not a figure, so it has no range"),
    ];
    let file = file(SMALLEST, &[]).unwrap();
    for (argument, expected) in cases {
        assert_eq!(file.parse_axis(argument).expect_err(argument).message(), expected);
    }
}
