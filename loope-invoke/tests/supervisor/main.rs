//! The supervisor, used by a multithreaded program that has children of its own.
//!
//! A keeper needs the start of `main`, so this has no test harness. Every case runs with and
//! without a keeper, many at once; arguments select cases by part of their name.

mod hosts;
mod leftovers;
mod programs;
mod running;
mod support;

use std::panic::catch_unwind;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use loope_invoke::process::Supervisor;

use support::{Bystander, Case, Host};

const THREADS: usize = 12;

fn main() -> ExitCode {
    let with_keeper = Supervisor::with_keeper();
    let mut hosts = vec![Host { supervisor: Supervisor::new(), name: "plain", awkward: false }];
    if cfg!(target_os = "linux") {
        hosts.push(Host { supervisor: with_keeper, name: "keeper", awkward: false });
    }
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args[..] {
        ["program", ref args @ ..] => programs::run(args, &hosts),
        ["awkward-host", name] => {
            programs::make_awkward();
            hosts.retain(|host| host.name == name);
            hosts[0].awkward = true;
            run(&hosts, &[])
        }
        _ if args.iter().any(|arg| ["--list", "--ignored"].contains(arg)) => ExitCode::SUCCESS,
        _ => {
            let filters: Vec<_> = args.into_iter().filter(|arg| !arg.starts_with('-')).collect();
            run(&hosts, &filters)
        }
    }
}

fn cases_for(host: &Host, filters: &[&str]) -> Vec<Case> {
    let mut cases = [running::CASES, leftovers::CASES].concat();
    if host.has_keeper() {
        cases.extend(leftovers::KEEPER_CASES);
    }
    if !host.awkward {
        cases.extend(hosts::CASES);
    }
    cases.retain(|(name, _)| filters.is_empty() || filters.iter().any(|part| name.contains(part)));
    cases
}

fn run(hosts: &[Host], filters: &[&str]) -> ExitCode {
    let bystander = Bystander::start();
    let pairs = hosts
        .iter()
        .flat_map(|host| cases_for(host, filters).into_iter().map(move |case| (host, case)));
    let queue = Mutex::new(pairs.collect::<Vec<_>>());
    let work = || -> Vec<(String, bool)> {
        std::iter::from_fn(|| queue.lock().unwrap().pop())
            .map(|(host, (name, case))| {
                (format!("{}::{name}", host.name), catch_unwind(|| case(host)).is_ok())
            })
            .collect()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers = [(); THREADS].map(|()| scope.spawn(work));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    results.sort();
    results.push(("the_hosts_own_child_is_untouched".into(), support::is_alive(bystander.pid())));
    drop(bystander);
    results.push(("the_host_has_no_child_left".into(), !support::has_children()));
    for (name, passed) in &results {
        println!("test {name} ... {}", if *passed { "ok" } else { "FAILED" });
    }
    let failed = results.iter().filter(|(_, passed)| !passed).count();
    println!("{} passed, {failed} failed", results.len() - failed);
    ExitCode::from(u8::from(failed > 0))
}
