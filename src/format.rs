//! Numbers, times, sizes and lists as people read them: three significant digits, and always a unit.

/// Stands where there is no figure, such as the latency of a consumer that finished nothing.
pub(crate) const ABSENT: &str = "-";

/// `0.0123`, `1.5`, `123`, `12,345`.
pub(crate) fn number(value: f64) -> String {
    let size = value.abs();
    if !value.is_finite() {
        ABSENT.to_owned()
    } else if size == 0.0 {
        "0".to_owned()
    } else if !(1e-6..1e15).contains(&size) {
        format!("{value:.2e}").replace(".00e", "e")
    } else if size >= 99.95 {
        grouped(value)
    } else {
        let decimals = (2.0 - size.log10().floor()) as usize;
        format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}

fn grouped(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let mut text = String::from(if value < 0.0 { "-" } else { "" });
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count, or a mean of counts. What is not zero never reads as zero.
pub(crate) fn count(value: f64) -> String {
    match value.abs() {
        size if size >= 10.0 => number(value.round()),
        size if size >= 0.1 => number((value * 10.0).round() / 10.0),
        size if size >= 0.01 || size == 0.0 => number((value * 100.0).round() / 100.0),
        _ => "<0.01".to_owned(),
    }
}

/// `1 queue`, `1,000 queues`.
pub(crate) fn counted(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(value as f64), if value == 1 { "" } else { "s" })
}

/// `a, b or c`, where `conjunction` is `or`.
pub(crate) fn joined(items: &[String], conjunction: &str) -> String {
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        _ => items.concat(),
    }
}

/// `a, b and c`, or `a, b and 5 more`, in at most `most` parts.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > most {
        let more = items.split_off(most - 1).len();
        items.push(format!("{} more", count(more as f64)));
    }
    joined(&items, "and")
}

struct TimeUnit {
    name: &'static str,
    length_ms: f64,
    /// The shortest time that is shown in this unit.
    from_ms: f64,
}

/// A unit takes over where the one below it would round up to 48 h, 120 min, 300 s or 1,000.
const TIME_UNITS: [TimeUnit; 7] = [
    TimeUnit { name: "d", length_ms: 86_400e3, from_ms: 172_620e3 },
    TimeUnit { name: "h", length_ms: 3_600e3, from_ms: 7_170e3 },
    TimeUnit { name: "min", length_ms: 60e3, from_ms: 299_500.0 },
    TimeUnit { name: "s", length_ms: 1e3, from_ms: 999.5 },
    TimeUnit { name: "ms", length_ms: 1.0, from_ms: 0.9995 },
    TimeUnit { name: "µs", length_ms: 1e-3, from_ms: 0.000_999_5 },
    TimeUnit { name: "ns", length_ms: 1e-6, from_ms: 0.0 },
];

/// `250 µs`, `12.3 ms`, `90 s`, `2.5 h`.
pub(crate) fn millis(ms: f64) -> String {
    if ms == 0.0 || !ms.is_finite() {
        return number(ms);
    }
    let unit = TIME_UNITS.iter().find(|unit| ms.abs() >= unit.from_ms);
    let unit = unit.expect("the last unit starts at zero");
    format!("{} {}", number(ms / unit.length_ms), unit.name)
}

/// `after about 90 s`, or `at once`.
pub(crate) fn after_about(ms: f64) -> String {
    if ms == 0.0 { "at once".to_owned() } else { format!("after about {}", millis(ms)) }
}

/// `text` with a capital and a full stop.
pub(crate) fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    let capital = String::from_iter(letters.next()).to_uppercase();
    format!("{capital}{}.", letters.as_str())
}

pub(crate) fn optional_millis(ms: Option<f64>) -> String {
    ms.map_or_else(|| ABSENT.to_owned(), millis)
}

/// `512 B`, `1.5 MiB`.
pub(crate) fn bytes(bytes: f64) -> String {
    let mut size = bytes;
    let mut unit = "B";
    for larger in ["KiB", "MiB", "GiB", "TiB"] {
        if size >= 1024.0 {
            size /= 1024.0;
            unit = larger;
        }
    }
    format!("{} {unit}", number(size))
}

/// `1,200/s`.
pub(crate) fn rate(per_second: f64) -> String {
    format!("{}/s", number(per_second))
}

/// A share of one as `2.3%`. Only all reads as `100%`, and only none as `0%`.
pub(crate) fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.01 => "<0.01%".to_owned(),
        percent if (99.95..100.0 - 1e-9).contains(&percent) => ">99.9%".to_owned(),
        percent if percent.abs() < 1.0 => format!("{}%", number((percent * 100.0).round() / 100.0)),
        percent => format!("{}%", number((percent * 10.0).round() / 10.0)),
    }
}

/// A share that is held to a limit near all, so that `99.95%` and `99.9%` differ.
pub(crate) fn share(share: f64) -> String {
    // 0.999 has three nines, and so gets three decimals as a percentage.
    let nines = -(1.0 - share).max(1e-9).log10();
    percent_to(nines.floor().max(1.0) as usize, share)
}

/// A [`share`] with as many decimals as it takes to differ from `limit`.
pub(crate) fn share_against(value: f64, limit: f64) -> String {
    let limit = share(limit);
    let usual = share(value);
    if usual != limit {
        return usual;
    }
    for decimals in 2..9 {
        let longer = percent_to(decimals, value);
        if longer != limit {
            return longer;
        }
    }
    usual
}

fn percent_to(decimals: usize, share: f64) -> String {
    let digits = format!("{:.decimals$}", share * 100.0);
    format!("{}%", digits.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(format: fn(f64) -> String, cases: &[(f64, &str)]) {
        for &(value, expected) in cases {
            assert_eq!(format(value), expected, "{value}");
        }
    }

    #[test]
    fn a_share_just_under_its_limit_does_not_look_like_it() {
        assert_eq!([0.9, 0.98996].map(|share| share_against(share, 0.99)), ["90%", "98.996%"]);
    }

    #[test]
    fn numbers_keep_three_digits_and_group_thousands() {
        check(number, &[(-0.0, "0"), (0.012_34, "0.0123"), (1.5, "1.5"), (9.999, "10")]);
        check(number, &[(99.96, "100"), (-1234.6, "-1,235"), (1e6, "1,000,000")]);
        check(number, &[(1e-9, "1e-9"), (1.234e20, "1.23e20"), (f64::NAN, "-")]);
    }

    #[test]
    fn a_rare_event_never_reads_as_none() {
        check(count, &[(0.0, "0"), (0.001, "<0.01"), (0.04, "0.04"), (2.44, "2.4"), (12.6, "13")]);
        check(percent, &[(0.0, "0%"), (1e-9, "<0.01%"), (0.0234, "2.3%"), (0.001_23, "0.12%")]);
        check(percent, &[(0.9999, ">99.9%"), (1.0, "100%"), (12.5, "1,250%")]);
    }

    #[test]
    fn units_change_where_rounding_reaches_the_next() {
        check(millis, &[(0.0, "0"), (0.000_064, "64 ns"), (0.25, "250 µs"), (0.9999, "1 ms")]);
        check(millis, &[(999.6, "1 s"), (90e3, "90 s"), (600e3, "10 min"), (9e6, "2.5 h")]);
        check(bytes, &[(0.0, "0 B"), (1023.0, "1,023 B"), (1_572_864.0, "1.5 MiB")]);
    }

    #[test]
    fn a_long_list_counts_what_it_leaves_out() {
        let cases = [(0, ""), (1, "1"), (2, "1 and 2"), (3, "1, 2 and 3"), (4, "1, 2 and 2 more")];
        for (length, expected) in cases {
            assert_eq!(listed((1..=length).map(|item: u32| item.to_string()), 3), expected);
        }
    }
}
