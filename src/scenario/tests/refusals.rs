use super::{SMALLEST, load};

fn rendered(ending: &str, sets: &[&str]) -> String {
    load(&format!("{SMALLEST}{ending}\n"), sets).expect_err(ending).to_string()
}

#[test]
fn an_unknown_key_gets_the_nearest_known_one() {
    let expected = "\
error: unknown key `prefech` in [[consumer]]
 --> plans/a.toml:7:1
  |
7 | prefech = 10
  | ^^^^^^^
  |
  = help: did you mean `prefetch`?";
    assert_eq!(rendered("prefech = 10", &[]), expected);
}

#[test]
fn a_bad_value_from_the_command_line_is_shown_there() {
    let expected = r#"error: `rate` must be a rate with its unit, not 400
 --> --set:1:18
  |
1 | producer.in.rate=400
  |                  ^^^
  |
  = help: for example "400/s", "5k/s", "30/min""#;
    assert_eq!(rendered("", &["producer.in.rate=400"]), expected);
}

/// The text that the carets of a rendered error stand under.
fn underlined(error: &str) -> &str {
    let lines: Vec<_> = error.lines().collect();
    let Some(at) = lines.iter().position(|line| line.contains('^')) else { return "" };
    let marked =
        lines[at].chars().zip(lines[at - 1].char_indices()).filter(|(mark, _)| *mark == '^');
    let marked: Vec<_> =
        marked.map(|(_, (start, letter))| start..start + letter.len_utf8()).collect();
    &lines[at - 1][marked[0].start..marked[marked.len() - 1].end]
}

#[test]
fn a_mistake_is_pointed_at_and_explained() {
    // The end of the file, which is in a consumer; what is underlined; words of the explanation.
    #[rustfmt::skip]
    let cases = [
        ("page_size = 5", "page_size", "`page_size` belongs in [broker]"),
        ("warmup = '1s'", "warmup", "belongs in the file's top level"),
        ("filter = 'a'", "filter", "did you mean `selector`?"),
        ("ack = 'on-recieve'", "'on-recieve'", "did you mean `on-receive`?"),
        ("service = 10ms", "10ms", "a figure with a unit goes in quotes"),
        ("selector = “a”", "“a”", "write plain quotes"),
        ("selector = \"a = 1 AND b == 2\"", "==", "b = 2"),
        (r#"selector = "a\t= 1 AND b = \"x\"""#, r#"\"x\""#, "'x'"),
        ("selector = '''\na = 1\nAND b != 2'''", "!=", "<>"),
        ("selector = 'a = {n}'", "{n}", "`each` has no key `n`"),
        ("selector = \"a = '{regoin}'\"\neach.region = ['eu']", "{regoin}", "did you mean `region`?"),
        ("selector = 'a = {n} AND'\neach.n = [4]", "'a = {n} AND'", "it reads: a = 4 AND"),
        ("each.n = [1, 2, 1]", "1", "has the value `1` twice"),
        ("each = { n = { range = [1, 1e12] } }", "{ n = { range = [1, 1e12] } }", "raise `instances`"),
        ("each.n = [1]\n[[consumer]]\nname = 'out-1'", "'out-1'", "two groups of consumers"),
        ("[[consumer]]\nname = 'out'", "'out'", "there is already a consumer named `out`"),
        ("[[consumer]]\ncount = 2", "[[consumer]]", "[[consumer]] needs `name`"),
        ("enabled = false\ncount = 'many'", "'many'", "must be a whole number"),
        ("offline = ['1s', '2s']", "'1s'", "must be a list of pairs"),
        ("service.from = 'work'", "'work'", "no producer sets the property `work`"),
        ("batch = 5", "5", "write `ack = \"transacted\"`"),
        ("ack = 'optimized'\nbatch = 5", "5", "automatic acknowledgement has no `batch`"),
        ("concurrency = 2\nack = 'client'\nbatch = 5", "5", "write `batch = 1`"),
        ("concurrency = 2\nack = 'after'", "'after'", "\"transacted\" retries"),
        ("concurrency = 2\nack = 'optimized'", "'optimized'", "in a container"),
        ("concurrency = '8-3'", "'8-3'", "write \"3-8\""),
        ("concurrency = '0-3'", "'0-3'", "like \"3-10\""),
        ("concurrency = '3..10'", "'3..10'", "like \"3-10\""),
        ("count = 1000\nconcurrency = 201", "201", "201000 consumer instances"),
        ("cache = 'none'", "cache", "add `concurrency"),
        ("max_messages_per_task = 5", "max_messages_per_task", "only with `concurrency`"),
        ("concurrency = 2\nmax_messages_per_task = -1", "-1", "write \"unlimited\""),
        ("receive_timeout = '2s'", "receive_timeout", "only with `concurrency` or `batch`"),
        ("concurrency = 2\nreceive_timeout = '0s'", "'0s'", "at least 1ms"),
        ("ack = 'on-receive'\nredelivery = 'broker'", "'broker'", "write `ack = \"transacted\"`"),
        ("concurrency = 2\ndurable = true\n[[design]]\nname = 'a'\nkind = 'topic'", "\"out\"", "`shared = true`"),
        ("priority = 128", "128", "at most 127"),
        ("slow = [['1s', '2s']]", "['1s', '2s']", "times = 20"),
        ("slow = [{ from = '2s', to = '1s', times = 2 }]", "'1s'", "later than `from`"),
        ("slow = [{ from = '2s', times = 2 }, { times = 3 }]", "{ from = '2s', times = 2 }", "overlap"),
        ("[[producer]]\nname = 'b'\nrate = '1/s'\nreply = {}\nbatch = 2", "2", "remove `batch` or `reply`"),
        ("[[producer]]\nname = 'b'\noutstanding = 4\nbatch = 5", "5", "`outstanding = 5`"),
        ("[[producer]]\nname = 'b'\noutstanding = 8\nconnections = 2\nbatch = 5", "5", "`outstanding = 9`"),
        ("[design]\nname = 'a'", "[design]", "double brackets"),
        ("[[design]]\nname = 'a'\nby = ['x']", "by", "applies only with `layout = \"split\"`"),
        ("[[design]]\nname = 'a'\nlayout = 'split'", "[[design]]", "needs `by`"),
        ("[[design]]\nname = 'a'\n[design.consumer.owt]", "owt", "did you mean `out`?"),
        ("[[design]]\nname = 'a'\n[[design.consumer]]", "[[design.consumer]]", "[design.consumer.NAME]"),
        ("[[design]]\nname = 'a'\nproducer.in.enabled = false", "[[design]]", "no enabled producer"),
        ("[[design]]\nname = 'a'\ndestination = [{ name = 'q', consumers = ['x'] }]", "'x'", "no consumer named `x`"),
        ("[[design]]\nname = 'a'\ndestination = [{ name = 'q' }]", "{ name = 'q' }", "has `consumers`"),
        ("[[design]]\nname = 'a'\nlayout = 'single'\ndestination = []", "destination", "exclude each other"),
        ("[[producer]]\nname = 'b'\nrate = '1/s'\ntrace = 't.csv'", "trace", "`rate` and `trace` exclude"),
        ("[[producer]]\nname = 'b'", "[[producer]]", "needs one of `rate`, `schedule`"),
        ("[broker]\nprofile = 'artemi'", "'artemi'", "did you mean `artemis`?"),
        ("[[objective]]\nmetric = 'consumers.x.consumed'\nmin = 1", "'consumers.x.consumed'", "no consumer"),
        ("[[objective]]\nmetric = 'consumers.out.p50'\nmax = '500ms'", "'consumers.out.p50'", "`consumers.out.latency_ms.p50`?"),
        ("[[objective]]\nmetric = 'throughput'\nmin = '5/s'", "'throughput'", "`_per_s`"),
        ("[[objective]]\nmetric = 'depth.max'\nmax = 'few'", "'few'", "must be a number"),
        ("[[objective]]\nmetric = 'oldest_ms'", "[[objective]]", "needs `max` or `min`"),
        ("[sweep]\n'consumer.out.cuont' = [1]", "'consumer.out.cuont'", "did you mean `count`?"),
        ("[sweep]\nseed = []", "[]", "at least one value"),
    ];
    let wrong: Vec<_> = cases
        .into_iter()
        .map(|(ending, place, words)| (rendered(ending, &[]), place, words))
        .filter(|(error, place, words)| underlined(error) != *place || !error.contains(words))
        .map(|(error, place, words)| format!("expected `{words}` at `{place}`:\n{error}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn absurd_values_are_refused() {
    #[rustfmt::skip]
    let cases = [
        ("format=2", "`format` must be 1, not 2"),
        ("duration=0s", r#"`duration` must be more than zero, not "0s""#),
        ("duration=-1s", r#"`duration` must be zero or more, not "-1s""#),
        ("duration=1e30s", r#"`duration` must be at most 100y, not "1e30s""#),
        ("duration=10y", "design `single` sends about 3153600000 messages, over the limit of 1000000000"),
        ("warmup=10s", r#"`warmup` must be shorter than `duration`, not "10s""#),
        ("replications=0", "`replications` must be at least 1, not 0"),
        ("broker.cores=1e30", "`cores` must be at most 4096, not 1e30"),
        ("broker.threads=0", "`threads` must be at least 1, not 0"),
        ("broker.time_slice=0.1ns", r#"`time_slice` must be more than zero, not "0.1ns""#),
        ("producer.in.rate=0/s", r#"`rate` must be more than zero, not "0/s""#),
        ("producer.in.backlog=1e9", "design `single` starts with 1000000000 messages, over the limit of 20000000"),
        ("producer.in.outstanding=2e9", "design `single` starts with 2000000000 messages, over the limit of 20000000"),
        ("producer.in.burst=2e9", "design `single` sends about 2000000000 messages, over the limit of 1000000000"),
        ("broker.expiry_period=1ns", r#"`expiry_period` must be at least 1ms, not "1ns""#),
        ("producer.in.priority=10", "`priority` must be at most 9, not 10"),
        ("producer.in.size=1TB", r#"`size` must be at most 2GiB, not "1TB""#),
        ("producer.in.stop=0s", r#"`stop` must be later than `start`, not "0s""#),
        ("producer.in.speed=2", "`speed` applies only with `trace`"),
        ("producer.in.properties.a=nan", "`a` must be a finite number within ±1e300, not NaN"),
        ("producer.in.properties.a={ range = [2, 1] }", "`range` must have its lower end first"),
        ("producer.in.properties.a={ choice = { x = 0 } }", "`choice` needs a value with a weight above zero"),
        ("producer.in.properties.JMSPriority=12", "`JMSPriority` must be a whole number from 0 to 9"),
        ("consumer.out.count=1.5", "`count` must be a whole number, not 1.5"),
        ("consumer.out.count=999999", "this makes 999999 consumer instances, over the limit of 200000"),
        ("consumer.out.failure_rate=5", "`failure_rate` must be from 0 to 1, not 5"),
    ];
    for (set, expected) in cases {
        assert_eq!(load(SMALLEST, &[set]).expect_err(set).message(), expected);
    }
}

#[test]
fn endless_redelivery_must_take_time() {
    let endless =
        ["broker.profile=ideal", "broker.max_redeliveries=unlimited", "consumer.out.fails=TRUE"];
    assert!(rendered("", &endless).contains("for ever without time passing"));
    for cure in [
        "broker.redelivery_delay=1ms",
        "consumer.out.max_redeliveries=3",
        "consumer.out.service=1ms",
    ] {
        assert!(load(SMALLEST, &[&endless[..], &[cure]].concat()).is_ok(), "{cure}");
    }
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    let dotted = ["a"; 70].join(".");
    let cases = [
        format!("x = {}", "[".repeat(100_000)),
        format!("{} = 1", ["a"; 100_000].join(".")),
        format!("x = {}1{}", format!("{{ {dotted} = ").repeat(70), " }".repeat(70)),
    ];
    for text in cases {
        assert!(load(&text, &[]).is_err());
    }
}

#[test]
fn each_cannot_expand_without_bound() {
    let ending =
        format!("each = {{ a = ['{}'], b = {{ range = [1, 1000] }} }}", "x".repeat(100_000));
    assert!(rendered(&ending, &[]).contains("more than the limit of 64 MB"));
}

#[test]
fn what_pasting_brings_along_is_named() {
    for (ending, words) in [("count\u{a0}= 2", "no-break"), ("```", "Markdown fence")] {
        assert!(rendered(ending, &[]).contains(words), "{ending}");
    }
}
