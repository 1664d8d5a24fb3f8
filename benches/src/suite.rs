use std::env;
use std::hint::black_box;
use std::time::Instant;

use crate::Result;

/// The cases that were asked for, and the table of their figures.
pub struct Suite {
    filters: Vec<String>,
    scale: f64,
}

/// One case at one size.
pub struct Size {
    name: String,
    factor: f64,
}

impl Suite {
    /// `None` unless `cargo bench` is the caller, so that `cargo test --all-targets` runs nothing.
    pub fn from_arguments() -> Result<Option<Self>> {
        if !env::args().any(|arg| arg == "--bench") {
            return Ok(None);
        }
        let scale = env::var("LOOPE_BENCH_SCALE").map_or(Some(1.0), |text| text.parse().ok());
        let scale = scale.filter(|scale: &f64| scale.is_finite() && *scale > 0.0);
        let scale = scale.ok_or("LOOPE_BENCH_SCALE must be a number above 0")?;
        let filters = env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
        print_row(["CASE", "MEASURED", "MEDIAN", "TARGET"]);
        Ok(Some(Self { filters, scale }))
    }

    /// Calls `measure` at the usual size and at ten times it.
    pub fn case(&self, name: &str, measure: impl Fn(&Size) -> Result) -> Result {
        self.sizes(name).try_for_each(|size| size.measure(&measure))
    }

    /// Like `case`, for one that takes minutes and gigabytes at ten times its size.
    pub fn heavy_case(&self, name: &str, measure: impl Fn(&Size) -> Result) -> Result {
        for size in self.sizes(name) {
            if size.factor > 1.0 && env::var_os("LOOPE_BENCH_HUGE").is_none() {
                print_row([&size.name, "skipped: set LOOPE_BENCH_HUGE=1", "", ""]);
            } else {
                size.measure(&measure)?;
            }
        }
        Ok(())
    }

    fn sizes(&self, name: &str) -> impl Iterator<Item = Size> {
        let size =
            |times: f64| Size { name: format!("{name} {times}x"), factor: times * self.scale };
        let is_asked_for = |size: &Size| self.filters.iter().all(|word| size.name.contains(word));
        [1.0, 10.0].map(size).into_iter().filter(is_asked_for)
    }
}

impl Size {
    /// How much of something to take, given the usual amount.
    pub fn of(&self, usual: usize) -> usize {
        ((usual as f64 * self.factor) as usize).max(1)
    }

    /// Prints a figure. Its target, an upper bound, holds only at the usual size.
    pub fn report(&self, what: &str, value: f64, unit: &str, target: Option<f64>) {
        let target = target
            .filter(|_| self.factor == 1.0)
            .map(|most| format!("≤ {most} {}", if value <= most { "holds" } else { "MISSED" }));
        print_row([
            &self.name,
            what,
            &format!("{value:.2} {unit:<3}"),
            &target.unwrap_or_default(),
        ]);
    }

    fn measure(&self, measure: impl Fn(&Self) -> Result) -> Result {
        measure(self).map_err(|error| format!("{}: {error}", self.name).into())
    }
}

fn print_row([case, what, value, target]: [&str; 4]) {
    println!("{}", format!("{case:<22}{what:<52}{value:>13}  {target}").trim_end());
}

/// How long `work` takes once.
pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    black_box(work()?);
    Ok(began.elapsed().as_secs_f64())
}

/// The median milliseconds of `work`, after a warm-up: of 5 to 101 calls, as fit in a second.
pub fn sample<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let calls = ((1.0 / seconds(&mut work)?) as usize).clamp(5, 101);
    Ok(1e3 * median((0..calls).map(|_| seconds(&mut work)).collect::<Result<Vec<_>>>()?))
}

/// The middle value; of two, the higher.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
