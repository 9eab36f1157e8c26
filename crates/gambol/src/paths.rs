//! Node paths: one unique text for every node, and finding a node by any text that picks out only it.
//!
//! A path joins names with `/`. Siblings that share a name, and nameless nodes, are numbered from 0:
//! `car/wheel[2]/[0]`. A backslash escapes a `/`, a `\`, or a `[` that would read as such a number.

use std::ops::Range;
use std::sync::OnceLock;

use gambol_formats::text::other_readings;
use gambol_scene::{Diagnostic, Graph, NodeId, closest};

/// An index of one graph's names. Its methods must be given that graph, with no name or link changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paths {
    /// By slot: the node's number among its namesake siblings, and whether its path needs it.
    ordinals: Vec<(u32, bool)>,
    /// By slot: the places of the node and of all below it, depth first.
    spans: Vec<Range<u32>>,
    /// Sorted by name, and depth first within a name.
    by_name: OnceLock<Vec<NodeId>>,
}

struct Segment {
    name: String,
    ordinal: Option<u32>,
}

/// A path, or the end of one, to look for.
struct Query {
    segments: Vec<Segment>,
    /// Whether it must start at a root.
    anchored: bool,
}

impl Query {
    fn new(text: &str) -> Self {
        let rest = text.strip_prefix('/');
        Self { segments: parse(rest.unwrap_or(text)), anchored: rest.is_some() }
    }

    fn name(&self) -> &str {
        &self.segments[self.segments.len() - 1].name
    }

    /// The matches in the smallest subtree around `from` that has any: those whose path starts right
    /// below its top, or else all. `below` gives the nodes of the right name in a subtree, or in the scene.
    fn nearest(
        &self,
        graph: &Graph,
        from: Option<NodeId>,
        mut below: impl FnMut(Option<NodeId>) -> Vec<NodeId>,
        ordinal_of: impl Fn(NodeId) -> u32,
    ) -> Vec<NodeId> {
        let start_of = |id| {
            self.segments.iter().rev().try_fold(Some(id), |at: Option<NodeId>, Segment { name, ordinal }| {
                let id = at.filter(|&id| graph[id].name == *name)?;
                ordinal.map_or(!name.is_empty(), |ordinal| ordinal == ordinal_of(id)).then(|| graph.parent(id))
            })
        };
        for scope in from.into_iter().flat_map(|from| upwards(graph, from)).map(Some).chain([None]) {
            let matched = below(scope).into_iter().filter_map(|id| Some((id, start_of(id)?)));
            let found: Vec<_> = matched.filter(|(_, start)| !self.anchored || start.is_none()).collect();
            if !found.is_empty() {
                let any_direct = found.iter().any(|&(_, start)| start == scope);
                return found.iter().filter(|&&(_, start)| start == scope || !any_direct).map(|&(id, _)| id).collect();
            }
        }
        Vec::new()
    }
}

impl Paths {
    pub(crate) fn new(graph: &Graph) -> Self {
        let mut ordinals = vec![(0, false); graph.slot_count()];
        let mut number = |siblings: &mut Vec<NodeId>| {
            siblings.sort_by_key(|&id| &graph[id].name);
            for namesakes in siblings.chunk_by(|&a, &b| graph[a].name == graph[b].name) {
                for (ordinal, &id) in (0..).zip(namesakes) {
                    ordinals[id.slot()] = (ordinal, namesakes.len() > 1 || graph[id].name.is_empty());
                }
            }
            siblings.clear();
        };
        let mut siblings = graph.roots().collect();
        number(&mut siblings);
        for (id, _) in graph.iter() {
            siblings.extend(graph.children(id));
            number(&mut siblings);
        }
        let mut spans = vec![0..0; graph.slot_count()];
        let order: Vec<NodeId> = graph.iter().map(|(id, _)| id).collect();
        for (place, &id) in (0..order.len() as u32).zip(&order).rev() {
            let end = spans[id.slot()].end.max(place + 1);
            spans[id.slot()] = place..end;
            graph
                .parent(id)
                .into_iter()
                .for_each(|parent| spans[parent.slot()].end = end.max(spans[parent.slot()].end));
        }
        Self { ordinals, spans, by_name: OnceLock::new() }
    }

    /// The node's full path, from its root.
    pub(crate) fn path(&self, graph: &Graph, id: NodeId) -> String {
        let mut segments: Vec<String> = upwards(graph, id).map(|id| self.segment(graph, id)).collect();
        segments.reverse();
        segments.join("/")
    }

    /// The node with this full path, or else the only one whose path ends so. A leading `/` allows only the former.
    pub(crate) fn find(&self, graph: &Graph, text: &str) -> Result<NodeId, Diagnostic> {
        self.find_near(graph, None, text)
    }

    /// As [`Paths::find`], but where several nodes match, looks below `from` first, then below its
    /// parent, and so on: each copy of a prototype finds its own parts.
    pub(crate) fn find_near(&self, graph: &Graph, from: Option<NodeId>, text: &str) -> Result<NodeId, Diagnostic> {
        self.find_as_spelt(graph, from, text).or_else(|fault| {
            // A stored scene or bone map may spell a name as it reads in Windows-1252, whatever its model's encoding.
            other_readings(text).find_map(|other| self.find_as_spelt(graph, from, &other).ok()).ok_or(fault)
        })
    }

    fn find_as_spelt(&self, graph: &Graph, from: Option<NodeId>, text: &str) -> Result<NodeId, Diagnostic> {
        let query = Query::new(text);
        let namesakes = self.named(graph, query.name());
        let below = |scope: Option<NodeId>| {
            let Some(scope) = scope else { return namesakes.to_vec() };
            let span = &self.spans[scope.slot()];
            let first_from = |place| namesakes.partition_point(|id| self.spans[id.slot()].start < place);
            namesakes[first_from(span.start)..first_from(span.end)].to_vec()
        };
        let mut found = query.nearest(graph, from, below, |id| self.ordinals[id.slot()].0);
        if found.is_empty() && !text.is_empty() {
            // A name given as it is in the file, slashes and all.
            let literal = Query { segments: vec![Segment { name: text.to_owned(), ordinal: None }], anchored: false };
            let inside = |id, scope: Option<NodeId>| scope.is_none_or(|scope| upwards(graph, id).any(|up| up == scope));
            let below = |scope| self.named(graph, text).iter().copied().filter(|&id| inside(id, scope)).collect();
            found = literal.nearest(graph, from, below, |_| 0);
        }
        match found[..] {
            [id] => Ok(id),
            [] => Err(self.unknown(graph, text, &query.segments)),
            _ => Err(Diagnostic::error(format!("\"{text}\" could be any of {} nodes", found.len()))
                .with_help(format!("write {}", self.listed(graph, found.iter().copied())))),
        }
    }

    /// As [`Paths::find_near`], for a graph that is still growing. It builds no index, but searches
    /// outwards from `from`, adding the nodes that it looks at to `visited`.
    pub(crate) fn search(
        graph: &Graph,
        from: Option<NodeId>,
        text: &str,
        visited: &mut u64,
    ) -> Result<NodeId, Diagnostic> {
        let query = Query::new(text);
        let below = |scope: Option<NodeId>| {
            let tops = scope.into_iter().chain(graph.roots().take_while(|_| scope.is_none()));
            let nodes = tops.flat_map(|top| graph.subtree(top)).inspect(|_| *visited += 1);
            nodes.filter(|&id| graph[id].name == query.name()).collect()
        };
        let ordinal = |id: NodeId| {
            let earlier = std::iter::successors(graph.previous_sibling(id), |&id| graph.previous_sibling(id));
            earlier.filter(|&other| graph[other].name == graph[id].name).count() as u32
        };
        match query.nearest(graph, from, below, ordinal)[..] {
            [id] => Ok(id),
            _ => Self::new(graph).find_near(graph, from, text),
        }
    }

    fn segment(&self, graph: &Graph, id: NodeId) -> String {
        let mut text = graph[id].name.replace('\\', "\\\\").replace('/', "\\/");
        if let Some((stem, _)) = split_ordinal(&text) {
            text.insert(stem.len(), '\\');
        }
        match self.ordinals[id.slot()] {
            (ordinal, true) => format!("{text}[{ordinal}]"),
            _ => text,
        }
    }

    fn sorted(&self, graph: &Graph) -> &[NodeId] {
        self.by_name.get_or_init(|| {
            let mut ids: Vec<NodeId> = graph.iter().map(|(id, _)| id).collect();
            ids.sort_by_key(|&id| &graph[id].name);
            ids
        })
    }

    fn named(&self, graph: &Graph, name: &str) -> &[NodeId] {
        let sorted = self.sorted(graph);
        let rest = &sorted[sorted.partition_point(|&id| graph[id].name.as_str() < name)..];
        &rest[..rest.partition_point(|&id| graph[id].name == name)]
    }

    fn unknown(&self, graph: &Graph, text: &str, segments: &[Segment]) -> Diagnostic {
        let error = Diagnostic::error(format!("there is no node \"{text}\""));
        let last = &segments[segments.len() - 1].name;
        let names = self.sorted(graph).chunk_by(|&a, &b| graph[a].name == graph[b].name);
        let names = names.map(|namesakes| graph[namesakes[0]].name.as_str());
        let without_prefix = |name: &&str| name.rsplit([':', '|']).next() == Some(last);
        match names.clone().find(|name| name == last).or(names.clone().find(without_prefix)).or(closest(last, names)) {
            Some(name) if segments.len() == 1 && name != last => error.with_help(format!("did you mean \"{name}\"?")),
            Some(name) => error
                .with_help(format!("did you mean {}?", self.listed(graph, self.named(graph, name).iter().copied()))),
            None if graph.is_empty() => error.with_help("the scene has no nodes"),
            None => error.with_help(format!("paths start at {}", self.listed(graph, graph.roots()))),
        }
    }

    fn listed(&self, graph: &Graph, mut ids: impl Iterator<Item = NodeId>) -> String {
        let shown: Vec<String> = ids.by_ref().take(3).map(|id| format!("\"{}\"", self.path(graph, id))).collect();
        shown.join(" or ") + if ids.next().is_some() { " or another" } else { "" }
    }
}

fn upwards(graph: &Graph, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
    std::iter::once(id).chain(graph.ancestors(id))
}

fn split_ordinal(text: &str) -> Option<(&str, u32)> {
    let (stem, digits) = text.strip_suffix(']')?.rsplit_once('[')?;
    Some((stem, digits.parse().ok()?))
}

/// At least one segment.
fn parse(text: &str) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut name = String::new();
    let mut escaped_up_to = 0;
    let mut characters = text.chars();
    loop {
        match characters.next() {
            Some('\\') => {
                name.push(characters.next().unwrap_or('\\'));
                escaped_up_to = name.len();
            }
            end @ (Some('/') | None) => {
                let numbered = split_ordinal(&name).filter(|(stem, _)| stem.len() >= escaped_up_to);
                let (stem, ordinal) = numbered.map_or((name.as_str(), None), |(stem, ordinal)| (stem, Some(ordinal)));
                segments.push(Segment { name: stem.to_owned(), ordinal });
                if end.is_none() {
                    return segments;
                }
                name = String::new();
                escaped_up_to = 0;
            }
            Some(plain) => name.push(plain),
        }
    }
}

#[cfg(test)]
mod tests {
    use gambol_scene::Node;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_path_finds_its_own_node(nodes in prop::collection::vec((r"(a|/|\\|\[0\]|\[1\]|é){0,3}", 0..8_usize), 1..25)) {
            let mut graph = Graph::default();
            let mut ids = Vec::new();
            for (name, parent) in nodes {
                ids.push(graph.add(ids.get(parent).copied(), Node::named(name)));
            }
            let paths = Paths::new(&graph);
            for id in ids {
                prop_assert_eq!(paths.find(&graph, &paths.path(&graph, id)), Ok(id));
                for (from, text) in [(None, paths.path(&graph, id)), (Some(id), "a".to_owned())] {
                    prop_assert_eq!(Paths::search(&graph, from, &text, &mut 0), paths.find_near(&graph, from, &text));
                }
            }
        }
    }

    #[test]
    fn short_paths_resolve_when_unique_or_near() {
        let mut graph = Graph::default();
        let car = graph.add(None, Node::named("car"));
        let wheels = [0, 1].map(|_| graph.add(Some(car), Node::named("wheel")));
        let hubs = wheels.map(|wheel| graph.add(Some(wheel), Node::named("hub")));
        let odd = graph.add(Some(car), Node::named("a/b"));
        let paths = Paths::new(&graph);
        assert_eq!(paths.path(&graph, hubs[1]), "car/wheel[1]/hub");
        assert_eq!(paths.find(&graph, "wheel[1]/hub"), Ok(hubs[1]));
        assert_eq!(paths.find(&graph, "a/b"), Ok(odd));
        assert_eq!(paths.find_near(&graph, Some(wheels[1]), "hub"), Ok(hubs[1]));
        let help = |text| paths.find(&graph, text).unwrap_err().help().unwrap().to_owned();
        assert_eq!(help("hub"), r#"write "car/wheel[0]/hub" or "car/wheel[1]/hub""#);
        assert_eq!(help("carr"), r#"did you mean "car"?"#);
        assert!(paths.find(&graph, "/wheel[0]").is_err());
    }
}
