//! The order among tasks.

use std::collections::{HashMap, HashSet};

use super::task::{Read, Standing, Task, TaskFile};
use crate::record::batch::DONE;
use crate::settings::SettingsError;
use crate::text::one_line;

/// For each task, the positions of those that it comes after.
pub fn positions<'a>(tasks: impl Iterator<Item = &'a Task> + Clone) -> Vec<Vec<usize>> {
    let at: HashMap<_, _> = tasks.clone().enumerate().map(|(at, task)| (&task.id, at)).collect();
    tasks.map(|task| task.after.iter().filter_map(|id| at.get(id).copied()).collect()).collect()
}

/// The positions of the tasks, in groups that have nothing to do with each other.
pub fn chains(tasks: &[Task]) -> Vec<Vec<usize>> {
    let mut neighbours = positions(tasks.iter());
    for (task, earlier) in neighbours.clone().into_iter().enumerate() {
        earlier.into_iter().for_each(|other| neighbours[other].push(task));
    }
    let mut is_placed = vec![false; tasks.len()];
    let chain_from = |first| {
        let (mut chain, mut ahead) = (Vec::new(), vec![first]);
        while let Some(task) = ahead.pop() {
            if !std::mem::replace(&mut is_placed[task], true) {
                chain.push(task);
                ahead.extend(&neighbours[task]);
            }
        }
        chain
    };
    (0..tasks.len()).map(chain_from).filter(|chain| !chain.is_empty()).collect()
}

/// Every position, each after those that it comes after.
fn sorted(tasks: &[Task], earlier: &[Vec<usize>]) -> Read<Vec<usize>> {
    let (mut order, mut is_sorted) = (Vec::new(), vec![false; tasks.len()]);
    let mut is_met = is_sorted.clone();
    for first in 0..tasks.len() {
        // The tasks that wait for each other, each with how many of its own have been looked at.
        let mut path = Vec::from_iter((!is_met[first]).then_some((first, 0)));
        while let Some((task, seen)) = path.pop() {
            is_met[task] = true;
            let Some(&next) = earlier[task].get(seen) else {
                is_sorted[task] = true;
                order.push(task);
                continue;
            };
            path.push((task, seen + 1));
            if !is_met[next] {
                path.push((next, 0));
            } else if !is_sorted[next] {
                let circle = path.iter().map(|(task, _)| *task).skip_while(|task| *task != next);
                let ids = Vec::from_iter(circle.chain([next]).map(|task| &*tasks[task].id));
                let problem = format!("tasks wait for each other: {}", ids.join(" after "));
                return Err(SettingsError::new(&tasks[next].place, one_line(&problem, 1_000)));
            }
        }
    }
    Ok(order)
}

fn check_ids(tasks: &[Task]) -> Read<()> {
    let mut ids = HashSet::new();
    if let Some(task) = tasks.iter().find(|task| !ids.insert(&task.id)) {
        let problem = format!("the task `{}` is there twice", task.id);
        return Err(SettingsError::new(&task.place, problem));
    }
    for task in tasks {
        if let Some(id) = task.after.iter().find(|id| !ids.contains(id)) {
            let id = one_line(id, 100);
            let problem = format!("`{}` comes after `{id}`, but there is no such task", task.id);
            return Err(SettingsError::new(&task.place, problem));
        }
    }
    Ok(())
}

/// Refuses an order that cannot be followed, and keeps only the tasks that are to be done. One that
/// came after a task which is done now comes after whatever that one did.
pub(super) fn settle(mut file: TaskFile) -> Read<TaskFile> {
    let mut tasks = std::mem::take(&mut file.tasks);
    check_ids(&tasks)?;
    let earlier = positions(tasks.iter());
    file.has_order |= earlier.iter().any(|earlier| !earlier.is_empty());
    for at in sorted(&tasks, &earlier)? {
        let (mut after, mut standing) = (Vec::new(), tasks[at].standing.clone());
        for other in earlier[at].iter().map(|&other| &tasks[other]) {
            match other.standing {
                Standing::Open => after.push(other.id.clone()),
                Standing::Done => after.extend(other.after.iter().cloned()),
                Standing::SetAside(_) if standing == Standing::Open => {
                    standing =
                        Standing::SetAside(format!("it needs {}, which is left out", other.id));
                }
                Standing::SetAside(_) => {}
            }
        }
        let mut seen = HashSet::new();
        after.retain(|id| seen.insert(id.clone()));
        (tasks[at].after, tasks[at].standing) = (after, standing);
    }
    for task in tasks {
        match &task.standing {
            Standing::Open => file.tasks.push(task),
            Standing::Done => {
                file.left_out.push(task.left_out(DONE));
                file.done.push(task);
            }
            Standing::SetAside(why) => file.left_out.push(task.left_out(why)),
        }
    }
    Ok(file)
}
