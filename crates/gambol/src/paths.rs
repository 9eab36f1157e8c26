//! Node paths: one unique text for every node, and finding a node by any text that picks out only it.
//!
//! A path joins names with `/`. Siblings that share a name, and nameless nodes, are numbered from 0:
//! `car/wheel[2]/[0]`. A backslash escapes a `/`, a `\`, or a `[` that would read as such a number.

use std::sync::OnceLock;

use gambol_scene::{Diagnostic, Graph, NodeId, closest};

/// An index of one graph's names. Its methods must be given that graph, with no name or link changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paths {
    /// By slot: the node's number among its namesake siblings, and whether its path needs it.
    ordinals: Vec<(u32, bool)>,
    /// Sorted by name, and depth first within a name.
    by_name: OnceLock<Vec<NodeId>>,
}

struct Segment {
    name: String,
    ordinal: Option<u32>,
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
        Self { ordinals, by_name: OnceLock::new() }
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
        let anchored = text.strip_prefix('/');
        let segments = parse(anchored.unwrap_or(text));
        let last = &segments[segments.len() - 1];
        let matched =
            self.named(graph, &last.name).iter().filter_map(|&id| Some((id, self.base(graph, id, &segments)?)));
        let mut found: Vec<_> = matched.filter(|(_, base)| anchored.is_none() || base.is_none()).collect();
        if found.is_empty() && !text.is_empty() {
            // A name given as it is in the file, slashes and all.
            found.extend(self.named(graph, text).iter().map(|&id| (id, graph.parent(id))));
        }
        for scope in from.into_iter().flat_map(|from| upwards(graph, from)).map(Some).chain([None]) {
            if found.len() <= 1 {
                break;
            }
            let inside = |id| scope.is_none_or(|scope| upwards(graph, id).any(|above| above == scope));
            let direct: Vec<_> = found.iter().copied().filter(|&(_, base)| base == scope).collect();
            let near =
                if direct.is_empty() { found.iter().copied().filter(|&(id, _)| inside(id)).collect() } else { direct };
            if !near.is_empty() {
                found = near;
                break;
            }
        }
        match found[..] {
            [(id, _)] => Ok(id),
            [] => Err(self.unknown(graph, text, &segments)),
            _ => Err(Diagnostic::error(format!("\"{text}\" could be any of {} nodes", found.len()))
                .with_help(format!("write {}", self.listed(graph, found.iter().map(|&(id, _)| id))))),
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

    /// If the node's path ends with these segments, the node that they start below.
    fn base(&self, graph: &Graph, id: NodeId, segments: &[Segment]) -> Option<Option<NodeId>> {
        segments.iter().rev().try_fold(Some(id), |at, Segment { name, ordinal }| {
            let id = at?;
            let numbered = ordinal.map_or(!name.is_empty(), |ordinal| ordinal == self.ordinals[id.slot()].0);
            (numbered && graph[id].name == *name).then(|| graph.parent(id))
        })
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
    let (mut name, mut escaped_up_to) = (String::new(), 0);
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
                (name, escaped_up_to) = (String::new(), 0);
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
            let (mut graph, mut ids) = (Graph::default(), Vec::new());
            for (name, parent) in nodes {
                ids.push(graph.add(ids.get(parent).copied(), Node::named(name)));
            }
            let paths = Paths::new(&graph);
            for id in ids {
                prop_assert_eq!(paths.find(&graph, &paths.path(&graph, id)), Ok(id));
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
