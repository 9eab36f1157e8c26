//! `define` and `use`. A prototype in which nothing is named, moves or acts is built once for each set
//! of arguments and material, as a model that all its uses share. Any other becomes nodes each time.

use std::rc::Rc;
use std::sync::Arc;

use gambol_scene::{Diagnostic, Graph, Instance, Material, Model, NodeId};
use glam::Affine3A;

use super::context::Handler;
use super::scope::Meaning;
use super::{Arguments, Block, Context, Keyword, Lowered, Scope, Value};
use crate::motion::{Base, Step};
use crate::stage::check_name;
use crate::syntax::{Entry, Statement};

pub(super) const KEYWORDS: &[Keyword] = &[("define", define), ("use", instantiate)];

const MAX_INSTANCES: u64 = 200_000_000;
/// At the start of a `use` block, these come before the prototype's own statements.
const PLACING: [&str; 7] = ["translate", "rotate", "scale", "matrix", "travel", "material", "let"];

pub(super) struct Prototype {
    name: String,
    /// With their defaults.
    parameters: Vec<(String, Option<Entry>)>,
    body: Arc<[Statement]>,
    scope: Scope,
}

/// The addresses of a prototype and a material, and its arguments.
pub(super) type Signature = (usize, usize, Vec<u64>);

#[derive(Clone)]
pub(super) struct Shared {
    /// The transforms at the start of the prototype.
    steps: Vec<Step>,
    model: Option<Arc<Model>>,
    /// Held so that nothing else can take the addresses in its signature.
    _keys: (Rc<Prototype>, Arc<Material>),
}

fn define(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let name = a.text(0)?;
    let name = a.need(name, "a name")?;
    let mut parameters = Vec::new();
    let first_bare = s.entries.iter().position(|entry| entry.key.is_none());
    for (_, entry) in s.entries.iter().enumerate().filter(|(index, _)| Some(*index) != first_bare) {
        let (parameter, origin, default) = match &entry.key {
            Some((key, origin)) => (key.clone(), origin, Some(entry.clone())),
            None => (entry.text(&block.scope)?, &entry.origin, None),
        };
        if ["name", "x", "y", "z"].contains(&parameter.as_str()) {
            cx.report(origin.error(format!("{parameter} cannot be a parameter: on use, it names or places the copy")));
        }
        check_name(&parameter, origin).unwrap_or_else(|fault| cx.report(fault));
        parameters.push((parameter, default));
    }
    let prototype = Prototype { name: name.clone(), parameters, body: s.children.clone(), scope: block.scope.clone() };
    block.scope.define(&name, Meaning::Prototype(Rc::new(prototype)));
    Ok(())
}

fn named(a: &mut Arguments<'_>) -> Lowered<Rc<Prototype>> {
    let name = a.text(0)?;
    let name = a.need(name, "the name of a prototype")?;
    let found = a.scope.require("prototype", &name, |it| if let Meaning::Prototype(it) = it { Some(it) } else { None });
    found.cloned().map_err(|fault| a.origin(0).locate(fault))
}

/// The scope in which the body runs, and the arguments in a form to compare, unless one varies.
fn bind<'s>(prototype: &'s Rc<Prototype>, mut a: Arguments<'s>) -> Lowered<(Scope, Option<Vec<u64>>)> {
    let mut scope = prototype.scope.clone();
    let mut key = Vec::new();
    let mut varies = false;
    scope.define(&prototype.name, Meaning::Prototype(prototype.clone()));
    for (name, default) in &prototype.parameters {
        let value = match (a.entry(name.as_str()), default) {
            (Some(given), _) => given.any(&a.scope)?,
            (None, Some(default)) => default.any(&scope)?,
            (None, None) => a.need(None, &format!("{name}= for \"{}\"", prototype.name))?,
        };
        let (numbers, text) = match &value {
            Value::Number(number) => (std::slice::from_ref(number), ""),
            Value::Color(parts, text) => (&parts[..], text.as_str()),
            Value::Text(text, _) => (&[][..], text.as_str()),
        };
        varies |= numbers.iter().any(|number| number.as_constant().is_none());
        key.extend([numbers.len() as u64, text.len() as u64].into_iter().chain(text.bytes().map(u64::from)));
        key.extend(numbers.iter().filter_map(|number| number.as_constant()).map(f64::to_bits));
        scope.define(name, Meaning::Value(value));
    }
    a.finish()?;
    Ok((scope, (!varies).then_some(key)))
}

/// Runs a prototype's body in place, in a block of points or solids.
pub(super) fn inline(cx: &mut Context, block: &Block, s: &Statement, handler: &mut Handler<'_>) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let prototype = named(&mut a)?;
    let (scope, _) = bind(&prototype, a)?;
    if let Some(child) = s.children.first() {
        return Err(child.origin.error("here, use takes no block"));
    }
    cx.using.push(prototype.name.clone());
    let mut inner = Block { scope, prefix: block.prefix.clone(), ..block.inner(block.parent, false) };
    cx.run(&mut inner, &prototype.body, handler);
    cx.using.pop();
    Ok(())
}

fn instantiate(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let prototype = named(&mut a)?;
    let head = a.head(&prototype.name)?;
    let (scope, arguments) = bind(&prototype, a)?;
    let (node, mut inner) = cx.open(block, head, s)?;
    let placing = s.children.iter().take_while(|child| PLACING.contains(&child.keyword.as_str())).count();
    cx.run(&mut inner, &s.children[..placing], &mut |_, _, _| Ok(false));

    let material = inner.material.first.clone();
    let signature = arguments.filter(|_| !inner.material.varies());
    let signature = signature.map(|key| (Rc::as_ptr(&prototype).addr(), Arc::as_ptr(&material).addr(), key));
    if let Some(shared) = signature.as_ref().and_then(|signature| cx.caches.prototypes.get(signature)).cloned() {
        shared.steps.into_iter().for_each(|step| cx.transform(&mut inner, step, &s.origin));
        cx.scene.content.graph[node].model = shared.model;
    } else if let Some(steps) = build(cx, &mut inner, &prototype, scope) {
        let model = gather(&mut cx.scene.content.graph, node, &prototype.name);
        if model.as_ref().is_some_and(|model| model.placed_part_count() > MAX_INSTANCES) {
            let message = format!("\"{}\" holds more than the limit of {MAX_INSTANCES} shapes", prototype.name);
            return cx.halt(Diagnostic::error(message));
        }
        cx.scene.content.graph[node].model.clone_from(&model);
        let shared = Shared { steps, model, _keys: (prototype, material) };
        cx.caches.prototypes.extend(signature.map(|signature| (signature, shared)));
    }
    inner.seal();
    cx.run(&mut inner, &s.children[placing..], &mut |_, _, _| Ok(false));
    cx.close(node, inner, Base::Parent);
    Ok(())
}

/// Runs the body in a node's block. If it can be shared, gives the transforms that it started with.
fn build(cx: &mut Context, block: &mut Block, prototype: &Prototype, scope: Scope) -> Option<Vec<Step>> {
    let pins = cx.pins;
    let failures = cx.failures;
    let earlier = block.own.len();
    let outer = (std::mem::replace(&mut block.scope, scope), block.material.clone(), block.repeats);
    block.repeats = 1;
    cx.using.push(prototype.name.clone());
    cx.run(block, &prototype.body, &mut |_, _, _| Ok(false));
    cx.using.pop();
    cx.check_idle(block);
    (block.scope, block.material, block.repeats) = outer;
    block.prefix.clear();
    let steps = &block.own[earlier..];
    (cx.pins == pins && cx.failures == failures && !steps.iter().any(Step::varies)).then(|| steps.to_vec())
}

/// Removes all below a node, and gives it back as one model.
fn gather(graph: &mut Graph, top: NodeId, name: &str) -> Option<Arc<Model>> {
    let mut instances = Vec::new();
    let mut above = vec![(top, Affine3A::IDENTITY)];
    for id in graph.subtree(top).skip(1) {
        while above.last().is_some_and(|last| Some(last.0) != graph.parent(id)) {
            above.pop();
        }
        let parent_from_model = above.last().map_or(Affine3A::IDENTITY, |last| last.1) * graph[id].local.matrix();
        instances.extend(graph[id].model.clone().map(|model| Instance { parent_from_model, model }));
        above.push((id, parent_from_model));
    }
    for child in graph.children(top).collect::<Vec<_>>() {
        graph.remove(child).expect("a child is alive");
    }
    match &instances[..] {
        [] => None,
        [only] if only.parent_from_model == Affine3A::IDENTITY => Some(only.model.clone()),
        _ => Some(Arc::new(Model::new(name, Vec::new(), instances))),
    }
}
