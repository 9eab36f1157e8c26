//! Orders a stage's tasks by what they read and write, and finds the faults in that: two owners of
//! one channel, and cycles that no simulation can break. The order depends only on the scene.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gambol_scene::Diagnostic;

use super::compiler::{Lagged, Task, Work};
use super::{Channels, Compiler, Role};

/// The most cycles' members, or clashes, that are listed.
const MAX_LISTED: usize = 12;

#[derive(Clone, Default)]
pub(super) struct Schedule {
    /// In running order.
    pub(super) tasks: Vec<Task>,
    /// The nodes that some task writes, in order.
    pub(super) written: Vec<usize>,
    /// The subtrees of those nodes, joined where they touch. Nothing else ever moves.
    pub(super) moving: Vec<Range<usize>>,
}

/// For each written node, its writers in turn, with their channels.
type Writers = BTreeMap<usize, Vec<(usize, Channels)>>;

impl Schedule {
    pub(super) fn new(compiler: &mut Compiler<'_>) -> Result<Self, Vec<Diagnostic>> {
        let mut tasks = std::mem::take(&mut compiler.tasks);
        // From here on, a task's index is its turn among the writers of any one node.
        tasks.sort_by_key(|task| task.access.role);
        let mut writers = Writers::new();
        for (index, task) in tasks.iter().enumerate() {
            for &(node, channels) in &task.access.writes {
                let turns = writers.entry(node).or_default();
                match turns.last_mut() {
                    Some(last) if last.0 == index => last.1 = last.1 | channels,
                    _ => turns.push((index, channels)),
                }
            }
        }
        let clashes = clashes(compiler, &tasks, &writers);
        if !clashes.is_empty() {
            return Err(clashes);
        }
        let moving = subtrees(compiler, writers.keys().copied());
        let mut needs = dependencies(compiler, &mut tasks, &writers, &moving);
        for reader in 0..tasks.len() {
            tasks[reader].lagged = own_solvers_seen(compiler, &tasks, &writers, reader);
        }
        let mut starts: Vec<usize> = (0..tasks.len()).collect();
        starts.sort_by_key(|&index| !tasks[index].access.is_early);
        let order = loop {
            let cycle = match sorted(&needs, &starts) {
                Ok(order) => break order,
                Err(cycle) => cycle,
            };
            if !break_cycle(&mut tasks, &mut needs, &cycle) {
                return Err(vec![cycle_error(compiler, &tasks, &cycle)]);
            }
        };
        for &index in order.iter().rev() {
            for &needed in &needs[index] {
                tasks[needed].runs_each_tick |= tasks[index].runs_each_tick;
                tasks[needed].is_foreseen |= tasks[index].is_foreseen || tasks[index].access.foresees;
            }
        }
        let mut unplaced: Vec<Option<Task>> = tasks.into_iter().map(Some).collect();
        let tasks = order.into_iter().filter_map(|index| unplaced[index].take()).collect();
        Ok(Self { tasks, written: writers.into_keys().collect(), moving })
    }
}

/// The subtrees of nodes given in rising order.
fn subtrees(compiler: &Compiler<'_>, nodes: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for subtree in nodes.map(|node| compiler.hierarchy.subtree(node)) {
        match ranges.last_mut() {
            Some(last) if subtree.start <= last.end => last.end = last.end.max(subtree.end),
            _ => ranges.push(subtree),
        }
    }
    ranges
}

fn covers(ranges: &[Range<usize>], node: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= node)).is_some_and(|range| range.contains(&node))
}

fn clashes(compiler: &Compiler<'_>, tasks: &[Task], writers: &Writers) -> Vec<Diagnostic> {
    let found = writers.iter().filter_map(|(&node, turns)| {
        let owners = || turns.iter().filter(|turn| tasks[turn.0].access.role != Role::Modifier);
        let (first, second) = owners().find_map(|second| {
            let same_role = |first: &&(usize, Channels)| tasks[first.0].access.role == tasks[second.0].access.role;
            let mut earlier = owners().take_while(|first| first.0 < second.0).filter(same_role);
            Some((earlier.find(|first| first.1.meets(second.1))?, second))
        })?;
        let (a, b) = (&tasks[first.0], &tasks[second.0]);
        let channels = first.1.shared_with(second.1);
        let path = compiler.path(node);
        let message = format!("{} and {} both set the {channels} of \"{path}\"", a.describe(), b.access.label);
        Some(b.origin.error(message).with_help("a channel has one source: to combine two, give one a parent group"))
    });
    found.take(MAX_LISTED).collect()
}

/// The tasks that must run before each one. It also notes which world transforms each needs.
fn dependencies(
    compiler: &Compiler<'_>,
    tasks: &mut [Task],
    writers: &Writers,
    moving: &[Range<usize>],
) -> Vec<Vec<usize>> {
    let mut needs = vec![Vec::new(); tasks.len()];
    for pair in writers.values().flat_map(|turns| turns.windows(2)) {
        needs[pair[1].0].push(pair[0].0);
    }
    for (index, task) in tasks.iter_mut().enumerate().filter(|(_, task)| !task.access.reads.is_empty()) {
        let mut own: Vec<usize> = task.access.writes.iter().map(|write| write.0).collect();
        own.sort_unstable();
        // Those that adjust its nodes after it cannot also come before it, whatever else they move.
        let turns = own.iter().flat_map(|node| &writers[node]);
        let followers: BTreeSet<usize> = turns.map(|turn| turn.0).filter(|&turn| turn > index).collect();
        let own = subtrees(compiler, own.into_iter());
        let mut read = BTreeMap::new();
        for &(mut node, mut channels) in &task.access.reads {
            while covers(moving, node) {
                let known = read.get(&node).copied();
                read.insert(node, known.unwrap_or_default() | channels);
                let (None, Some(parent)) = (known, compiler.hierarchy.parent(node)) else { break };
                node = parent;
                channels = Channels::TRANSFORM;
            }
        }
        for (&node, &channels) in &read {
            let seen = |turn: &&(usize, Channels)| turn.1.meets(channels) && (turn.0 < index || !covers(&own, node));
            let writers = writers.get(&node).into_iter().flatten().filter(seen).map(|turn| turn.0);
            needs[index].extend(writers.filter(|writer| !followers.contains(writer)));
        }
        task.refresh = read.into_keys().map(|node| node as u32).collect();
    }
    needs
}

/// A task that animates one body comes before the solver that they all share, and so would see only the animation of any
/// other. If it reads another, as when cargo is attached to a raft, it sees that solver a tick late.
fn own_solvers_seen(compiler: &Compiler<'_>, tasks: &[Task], writers: &Writers, reader: usize) -> Vec<Lagged> {
    let task = &tasks[reader];
    if task.access.role >= Role::Physics || task.refresh.is_empty() {
        return Vec::new();
    }
    let own: BTreeSet<usize> = task.access.writes.iter().map(|write| write.0).collect();
    let turns = own.iter().flat_map(|node| &writers[node]).map(|turn| turn.0);
    let solvers: BTreeSet<usize> = turns.filter(|&turn| tasks[turn].access.role == Role::Physics).collect();
    let seen = |solver: usize| {
        let Work::Simulated(simulation, state) = tasks[solver].work.clone() else { return None };
        let is_posed = |node: &usize| writers.get(node).is_some_and(|turns| turns.iter().any(|turn| turn.0 == solver));
        // The limbs of a ragdoll or a figure are one thing, which the highest of them stands for.
        let thing = |node: usize| {
            std::iter::successors(Some(node), |&node| compiler.hierarchy.parent(node)).filter(is_posed).last()
        };
        let own_things: BTreeSet<usize> = own.iter().filter_map(|&node| thing(node)).collect();
        task.refresh.iter().filter_map(|&node| thing(node as usize)).find(|other| !own_things.contains(other))?;
        let own = subtrees(compiler, own.iter().copied());
        let written = tasks[solver].access.writes.iter().map(|write| (write.0, !covers(&own, write.0))).collect();
        Some(Lagged { simulation, state, written })
    };
    solvers.into_iter().filter_map(seen).collect()
}

/// An order in which each task follows all that it needs, and otherwise keeps to `starts`; or else a cycle.
fn sorted(needs: &[Vec<usize>], starts: &[usize]) -> Result<Vec<usize>, Vec<usize>> {
    let mut entered = vec![false; needs.len()];
    let mut placed = vec![false; needs.len()];
    let mut order = Vec::with_capacity(needs.len());
    let mut trail = Vec::new();
    for &start in starts {
        if !std::mem::replace(&mut entered[start], true) {
            trail.push((start, needs[start].iter()));
        }
        while let Some((task, pending)) = trail.last_mut() {
            match pending.next() {
                None => {
                    placed[*task] = true;
                    order.push(*task);
                    trail.pop();
                }
                Some(&next) if placed[next] => {}
                Some(&next) if entered[next] => {
                    return Err(trail.iter().map(|step| step.0).skip_while(|&task| task != next).collect());
                }
                Some(&next) => {
                    entered[next] = true;
                    trail.push((next, needs[next].iter()));
                }
            }
        }
    }
    Ok(order)
}

/// A cycle through a physical simulation is feedback, and no fault: a character watches a ball that it may also kick.
/// It is broken by letting one reader see the simulation a tick late. Returns whether there was such a reader.
fn break_cycle(tasks: &mut [Task], needs: &mut [Vec<usize>], cycle: &[usize]) -> bool {
    let written = |task: &Task| task.access.writes.iter().map(|write| write.0).collect::<BTreeSet<usize>>();
    let edges = cycle.iter().copied().zip(cycle.iter().copied().cycle().skip(1));
    // Two writers of one node take turns on it, which no delay can change.
    let mut reads: Vec<(usize, usize)> = edges
        .clone()
        .filter(|&(reader, read)| {
            tasks[read].access.role >= Role::Physics && written(&tasks[reader]).is_disjoint(&written(&tasks[read]))
        })
        .collect();
    // Delaying a gaze or a reach changes less than delaying another solver.
    reads.sort_by_key(|&(reader, _)| tasks[reader].access.role == Role::Physics);
    for (reader, read) in reads {
        if let Work::Simulated(simulation, state) = tasks[read].work.clone() {
            let written = written(&tasks[read]).into_iter().map(|node| (node, true)).collect();
            tasks[reader].lagged.push(Lagged { simulation, state, written });
            needs[reader].retain(|&needed| needed != read);
            return true;
        }
    }
    // A body that is caught is drawn where the simulation has it, so its reader need not wait for the hand that holds it.
    let is_overruled = |read: &Task| {
        let mut physical = tasks.iter().filter(|task| task.access.role == Role::Physics);
        matches!(read.work, Work::Simulated(..))
            && read.access.role == Role::Modifier
            && physical.any(|task| written(task).is_superset(&written(read)))
    };
    let mut apart = edges.filter(|&(reader, read)| written(&tasks[reader]).is_disjoint(&written(&tasks[read])));
    let Some((reader, read)) = apart.find(|&(_, read)| is_overruled(&tasks[read])) else { return false };
    needs[reader].retain(|&needed| needed != read);
    true
}

fn cycle_error(compiler: &Compiler<'_>, tasks: &[Task], cycle: &[usize]) -> Diagnostic {
    let name = |&index: &usize| match tasks[index].access.writes.first() {
        Some(&(node, _)) => format!("{} on \"{}\"", tasks[index].describe(), compiler.path(node)),
        None => tasks[index].describe(),
    };
    let members: Vec<String> = cycle.iter().take(MAX_LISTED).map(name).collect();
    let more = if cycle.len() > MAX_LISTED { ", which through others needs" } else { ", which needs" };
    let message = format!("these depend on each other: {}{more} the first", members.join(", which needs "));
    tasks[cycle[0]].origin.error(message).with_help("make one of them follow a node that the others do not move")
}

impl Task {
    /// Its label and its line.
    pub(super) fn describe(&self) -> String {
        let label = &self.access.label;
        self.origin.place().map_or_else(|| label.clone(), |place| format!("{label} ({place})"))
    }
}
