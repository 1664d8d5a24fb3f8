//! The order among tasks.

use std::collections::{HashMap, HashSet};

use super::error::Problem;
use super::task::{Read, Status, Task, TaskFile};
use crate::record::batch::DONE;

/// The order as a graph: for each task, the positions in `tasks` of those that it comes after.
pub fn positions<'a>(tasks: impl Iterator<Item = &'a Task> + Clone) -> Vec<Vec<usize>> {
    let at: HashMap<_, _> = tasks.clone().enumerate().map(|(at, task)| (&task.id, at)).collect();
    tasks.map(|task| task.after.iter().filter_map(|id| at.get(id).copied()).collect()).collect()
}

/// The positions of the tasks, in groups that have nothing to do with each other.
pub(crate) fn chains(tasks: &[Task]) -> Vec<Vec<usize>> {
    let mut neighbours = positions(tasks.iter());
    for (task, earlier) in neighbours.clone().into_iter().enumerate() {
        earlier.into_iter().for_each(|other| neighbours[other].push(task));
    }
    let mut is_placed = vec![false; tasks.len()];
    let chain_from = |first| {
        let mut chain = Vec::new();
        let mut ahead = vec![first];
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
    let mut order = Vec::new();
    let mut is_sorted = vec![false; tasks.len()];
    let mut is_met = is_sorted.clone();
    for first in 0..tasks.len() {
        if is_met[first] {
            continue;
        }
        // A depth-first walk. Each task on the path waits for the next, and has a count of how many
        // of the tasks that it waits for have been visited.
        let mut path = vec![(first, 0)];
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
                let ids = circle.chain([next]).map(|task| tasks[task].id.clone()).collect();
                return Err(Problem::Circle { ids }.at(&tasks[next].place));
            }
        }
    }
    Ok(order)
}

fn check_ids(tasks: &[Task]) -> Read<()> {
    let mut ids = HashSet::new();
    if let Some(task) = tasks.iter().find(|task| !ids.insert(&task.id)) {
        return Err(Problem::DuplicateId { id: task.id.clone() }.at(&task.place));
    }
    for task in tasks {
        if let Some(after) = task.after.iter().find(|id| !ids.contains(id)) {
            let problem = Problem::UnknownTask { id: task.id.clone(), after: after.clone() };
            return Err(problem.at(&task.place));
        }
    }
    Ok(())
}

/// Refuses an order that cannot be followed, and keeps only the tasks that are to be done. If C
/// comes after B, which is done, and B comes after A, then C now comes after A.
pub(super) fn settle(mut file: TaskFile) -> Read<TaskFile> {
    let mut tasks = std::mem::take(&mut file.tasks);
    check_ids(&tasks)?;
    let earlier = positions(tasks.iter());
    file.has_order |= earlier.iter().any(|earlier| !earlier.is_empty());
    for at in sorted(&tasks, &earlier)? {
        let mut after = Vec::new();
        let mut status = tasks[at].status.clone();
        for other in earlier[at].iter().map(|&other| &tasks[other]) {
            match other.status {
                Status::Open => after.push(other.id.clone()),
                Status::Done => after.extend(other.after.iter().cloned()),
                Status::SetAside(_) if status == Status::Open => {
                    status = Status::SetAside(format!("it needs {}, which is left out", other.id));
                }
                Status::SetAside(_) => {}
            }
        }
        let mut seen = HashSet::new();
        after.retain(|id| seen.insert(id.clone()));
        tasks[at].after = after;
        tasks[at].status = status;
    }
    for task in tasks {
        match &task.status {
            Status::Open => file.tasks.push(task),
            Status::Done => {
                file.left_out.push(task.left_out(DONE));
                file.done.push(task);
            }
            Status::SetAside(why) => file.left_out.push(task.left_out(why)),
        }
    }
    Ok(file)
}
