//! Runs statements in order, building the scene. A faulty statement is reported and skipped, so that
//! one reading finds many faults; passing a limit stops everything.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use gambol_formats::Files;
use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Local, Material, Node, NodeId};

use super::import::Import;
use super::{Arguments, Caches, Lowered, Scope, control, keywords};
use crate::error::Optionally;
use crate::motion::{Base, Drive, Step, compose};
use crate::paths::Paths;
use crate::scene::{Look, Timed, Varying};
use crate::stage::NodeRef;
use crate::syntax::{Literal, Origin, Statement};
use crate::{OpenOptions, Scene};

const MAX_FAULTS: usize = 20;
const MAX_DEPTH: usize = 256;
pub(super) const MAX_STATEMENTS: u64 = 5_000_000;
const MAX_NODES: usize = 2_000_000;
const MAX_EXPANDED_BYTES: usize = 256 << 20;

/// Offered each statement of a block before the ordinary keywords. It says whether it took it.
pub(crate) type Handler<'h> = dyn FnMut(&mut Context<'_>, &mut Block, &Statement) -> Lowered<bool> + 'h;

/// What a statement inherits from those before and around it.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) scope: Scope,
    pub(crate) material: Timed<Arc<Material>>,
    /// The node that the block belongs to; `None` at the top of a file.
    pub(crate) parent: Option<NodeId>,
    /// Transforms that came too late to place that node. They place each later child.
    pub(crate) prefix: Vec<Step>,
    /// Whether a transform here would still place the block's own node.
    pub(super) placing: bool,
    /// The transforms that place it.
    pub(super) own: Vec<Step>,
    /// Where the first of those that varies is written.
    pub(super) driven_at: Option<Origin>,
    /// A transform that nothing has followed yet.
    pub(super) idle: Option<Origin>,
    /// How many times the loops around it run it.
    pub(super) repeats: u64,
    /// Whether the statement before was an `if`, and if so whether its block ran.
    pub(super) branch: Option<bool>,
}

impl Block {
    /// A block inside this one, with no transforms of its own yet.
    pub(super) fn inner(&self, parent: Option<NodeId>, placing: bool) -> Self {
        let scope = self.scope.clone();
        let material = self.material.clone();
        let repeats = self.repeats;
        let prefix = Vec::new();
        let own = Vec::new();
        Self { scope, material, parent, prefix, placing, own, driven_at: None, idle: None, repeats, branch: None }
    }

    /// Notes that something has been placed in the block, so later transforms cannot move the block's node.
    pub(crate) fn seal(&mut self) {
        self.placing = false;
        self.idle = None;
    }
}

/// How a new node is named and placed by its own line.
pub(crate) struct Head {
    pub(crate) name: String,
    /// Whether the user chose the name, which keeps the node out of any shared model.
    pub(crate) named: bool,
    pub(crate) offset: Option<[Expr; 3]>,
}

impl<T: Into<String>> From<T> for Head {
    fn from(name: T) -> Self {
        Self { name: name.into(), named: true, offset: None }
    }
}

/// A node named in the file, to be found once the whole file is read.
pub(crate) struct Reference {
    pub(super) node: NodeRef,
    pub(super) path: String,
    pub(super) from: Option<NodeId>,
    pub(super) origin: Origin,
}

pub(crate) struct Context<'a> {
    pub(crate) scene: Scene,
    pub(crate) files: &'a mut Files,
    pub(crate) imports: Vec<Import>,
    /// The inputs at time 0: `t`, and each variable.
    pub(crate) start: Vec<f64>,
    pub(super) options: &'a OpenOptions,
    pub(super) caches: Caches,
    /// Counts all that needs a node of its own. A prototype that adds none becomes a shared model.
    pub(super) pins: u64,
    /// The files being read, outermost first.
    pub(super) including: Vec<PathBuf>,
    /// The prototypes being built, outermost first.
    pub(super) using: Vec<String>,
    /// The variables that `--set` could have set.
    pub(super) settable: Vec<String>,
    pub(super) faults: Vec<Diagnostic>,
    /// How many statements have failed, counting repeats.
    pub(crate) failures: usize,
    pub(super) halted: bool,
    references: Rc<RefCell<Vec<Reference>>>,
    /// Words in statements that failed: a node may be missing only because of that.
    lost: HashSet<String>,
    pub(super) statements: u64,
    depth: usize,
}

impl<'a> Context<'a> {
    pub(super) fn new(files: &'a mut Files, options: &'a OpenOptions) -> Self {
        Self {
            scene: Scene::default(),
            files,
            imports: Vec::new(),
            start: vec![0.0],
            options,
            caches: Caches::default(),
            pins: 0,
            including: Vec::new(),
            using: Vec::new(),
            settable: Vec::new(),
            faults: Vec::new(),
            failures: 0,
            halted: false,
            references: Rc::default(),
            lost: HashSet::new(),
            statements: 0,
            depth: 0,
        }
    }

    pub(super) fn top_block(&self) -> Block {
        Block {
            scope: Scope::default(),
            material: Timed::fixed(self.caches.plain.clone()),
            parent: None,
            prefix: Vec::new(),
            placing: false,
            own: Vec::new(),
            driven_at: None,
            idle: None,
            repeats: 1,
            branch: None,
        }
    }

    pub(crate) fn arguments<'s>(&self, block: &Block, statement: &'s Statement) -> Arguments<'s> {
        Arguments::new(statement, block.scope.clone(), block.parent, self.references.clone())
    }

    /// The node whose block a statement is in.
    pub(crate) fn node(&self, block: &Block) -> Lowered<NodeId> {
        block.parent.ok_or_else(|| {
            Diagnostic::error("this must be inside a node's block").with_help("put it in a group, a shape or the like")
        })
    }

    /// The file that a reference in a statement names.
    pub(crate) fn resolve(&self, origin: &Origin, reference: &str) -> Lowered<PathBuf> {
        let from = origin.source.as_ref().and_then(|source| source.file.clone());
        let from = from.unwrap_or_else(|| self.options.folder.join("scene"));
        self.files
            .resolve(&from, reference)
            .map_err(|fault| origin.error(fault.message()).maybe_with_help(fault.help()))
    }

    /// Notes a fault, and goes on.
    pub(crate) fn report(&mut self, fault: Diagnostic) {
        self.failures += 1;
        if !self.faults.contains(&fault) && self.faults.len() < MAX_FAULTS {
            self.faults.push(fault);
        }
        self.halted |= self.faults.len() == MAX_FAULTS || self.failures > 50 * MAX_FAULTS;
    }

    /// Warns of something that has no effect, and goes on.
    pub(crate) fn warn(&mut self, origin: &Origin, cause: &str, help: &str) {
        self.files.report(origin.locate(Diagnostic::warning(cause).with_help(help)));
    }

    /// Fails if any statement has failed since the count was `failures`. The fault is one that is
    /// reported already, so nothing new is said.
    pub(crate) fn clean_since(&self, failures: usize) -> Lowered<()> {
        self.faults.last().filter(|_| self.failures > failures).map_or(Ok(()), |fault| Err(fault.clone()))
    }

    /// Stops the reading, for a fault that would only repeat.
    pub(super) fn halt<T>(&mut self, fault: Diagnostic) -> Lowered<T> {
        self.halted = true;
        Err(fault)
    }

    /// Runs statements. Loops, conditions and `let` work in any block; the rest are offered to `handler` first.
    pub(crate) fn run(&mut self, block: &mut Block, statements: &[Statement], handler: &mut Handler<'_>) {
        self.depth += 1;
        for statement in statements {
            if self.halted {
                break;
            }
            if let Err(fault) = self.run_one(block, statement, handler) {
                self.report(statement.origin.locate(fault));
                self.halted |= self.caches.vertices > super::MAX_VERTICES;
                self.lose(statement);
                block.idle = None;
            }
        }
        self.depth -= 1;
    }

    /// Runs a block that holds only certain statements, such as keys or points.
    pub(crate) fn run_only(
        &mut self,
        block: &Block,
        statement: &Statement,
        allowed: &[&str],
        mut each: impl FnMut(&mut Context<'_>, &mut Block, &Statement) -> Lowered<()>,
    ) {
        let mut handler = |cx: &mut Context<'_>, block: &mut Block, child: &Statement| {
            if allowed.contains(&child.keyword.as_str()) {
                return each(cx, block, child).map(|()| true);
            }
            let message = format!("{} holds only {}", statement.keyword, allowed.join(", "));
            Err(Diagnostic::error(message).suggesting(&child.keyword, allowed.iter().copied()))
        };
        self.run(&mut block.inner(block.parent, false), &statement.children, &mut handler);
    }

    /// Adds a child of the block's node, and runs the statement's block inside it.
    pub(crate) fn add_node(
        &mut self,
        block: &mut Block,
        head: impl Into<Head>,
        statement: &Statement,
        mut handler: impl FnMut(&mut Context<'_>, &mut Block, &Statement) -> Lowered<bool>,
    ) -> Lowered<NodeId> {
        let (id, mut inner) = self.open(block, head.into(), statement)?;
        self.run(&mut inner, &statement.children, &mut handler);
        self.close(id, inner, Base::Parent);
        Ok(id)
    }

    /// The first half of [`Context::add_node`]: the new node, and its block.
    pub(crate) fn open(&mut self, block: &mut Block, head: Head, statement: &Statement) -> Lowered<(NodeId, Block)> {
        self.make_room(1)?;
        block.seal();
        self.pins += u64::from(head.named);
        let id = self.scene.content.graph.add(block.parent, Node::named(head.name));
        #[cfg(feature = "view")]
        if self.options.notes_statements {
            let before = compose(Local::default(), &block.prefix, &self.start).matrix();
            self.scene.script.source_map.note(id, statement, before);
        }
        let mut inner = block.inner(Some(id), true);
        for step in block.prefix.iter().cloned().chain(head.offset.map(Step::Translate)) {
            self.transform(&mut inner, step, &statement.origin);
        }
        Ok((id, inner))
    }

    /// Stops the reading, if this many more nodes would pass the limit.
    pub(super) fn make_room(&mut self, nodes: usize) -> Lowered<()> {
        if self.scene.content.graph.len() + nodes > MAX_NODES {
            let fault = Diagnostic::error(format!("the scene is past the limit of {MAX_NODES} nodes"));
            return self.halt(fault.with_help("what is unnamed and still inside a define needs no nodes"));
        }
        Ok(())
    }

    /// The second half, after the block has run.
    pub(crate) fn close(&mut self, node: NodeId, mut block: Block, base: Base) {
        self.check_idle(&mut block);
        if let Some(origin) = block.driven_at {
            self.pins += 1;
            self.scene.script.add(Some(node), origin, Drive { node, base, steps: block.own });
        }
    }

    /// Applies a transform to all that follows it in a block. A node's rest transform is its place at time 0.
    pub(super) fn transform(&mut self, block: &mut Block, step: Step, origin: &Origin) {
        match block.parent.filter(|_| block.placing) {
            Some(node) => {
                if step.varies() {
                    block.driven_at.get_or_insert_with(|| origin.clone());
                }
                block.own.push(step);
                let local = compose(Local::default(), &block.own, &self.start);
                if !local.matrix().is_finite() {
                    let name = &self.scene.content.graph[node].name;
                    return self
                        .report(origin.error(format!("this gives \"{name}\" a value that is not a finite number")));
                }
                self.scene.content.graph[node].local = local;
            }
            None => {
                block.prefix.push(step);
                block.idle.get_or_insert_with(|| origin.clone());
            }
        }
    }

    pub(super) fn check_idle(&mut self, block: &mut Block) {
        if let Some(origin) = block.idle.take().filter(|_| !self.halted) {
            let help = "a transform applies to what follows it in its block: move it up";
            self.report(origin.error("this transform moves nothing").with_help(help));
        }
    }

    /// Gives a node a model, a light or a lens, which is built again each frame if it varies.
    pub(crate) fn furnish(&mut self, node: NodeId, look: Look, origin: &Origin) {
        look.put_on(&mut self.scene.content.graph[node]);
        if look.varies() {
            self.pins += 1;
            self.scene.script.add(Some(node), origin.clone(), Varying { node, look });
        }
    }

    /// Builds statements into a scene of their own, with this block's names, material and variables.
    pub(crate) fn separate(&mut self, block: &Block, statements: &[Statement]) -> (Scene, Vec<Import>) {
        let mut fresh = Scene::default();
        fresh.script.variables.clone_from(&self.scene.script.variables);
        fresh.script.seed = self.scene.script.seed;
        fresh.script.ticks = self.scene.script.ticks;
        let outer = std::mem::replace(&mut self.scene, fresh);
        let references = self.references.take();
        let imports = std::mem::take(&mut self.imports);
        let start = self.start.clone();
        let root = self.scene.content.graph.add(None, Node::default());
        let mut inner = block.inner(None, true);
        inner.parent = Some(root);
        self.run(&mut inner, statements, &mut |_, _, _| Ok(false));
        self.close(root, inner, Base::Parent);
        self.find_references();
        self.start = start;
        self.references.replace(references);
        (std::mem::replace(&mut self.scene, outer), std::mem::replace(&mut self.imports, imports))
    }

    pub(super) fn find_references(&mut self) {
        let references = self.references.take();
        if references.is_empty() || self.halted {
            return;
        }
        let paths = Paths::new(&self.scene.content.graph);
        for Reference { node, path, from, origin } in references {
            match paths.find_near(&self.scene.content.graph, from, &path) {
                Ok(id) => drop(node.0.set(id)),
                Err(_) if self.halted || path.split('/').any(|name| self.lost.contains(name)) => {}
                Err(fault) => self.report(origin.locate(fault)),
            }
        }
    }

    fn run_one(&mut self, block: &mut Block, statement: &Statement, handler: &mut Handler<'_>) -> Lowered<()> {
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            return self
                .halt(Diagnostic::error(format!("the scene runs past the limit of {MAX_STATEMENTS} statements")));
        }
        if block.scope.expand(0) > MAX_EXPANDED_BYTES {
            let limit = MAX_EXPANDED_BYTES >> 20;
            return self
                .halt(Diagnostic::error(format!("the scene's names and formulas pass the limit of {limit} MiB")));
        }
        if self.depth > MAX_DEPTH {
            let fault = self.too_deep();
            return self.halt(fault);
        }
        if control::run(self, block, statement, handler)? {
            return Ok(());
        }
        if handler(self, block, statement)? {
            return Ok(());
        }
        let (keyword, shareable) = keywords::find(&statement.keyword)?;
        self.pins += u64::from(!shareable);
        keyword(self, block, statement)
    }

    fn too_deep(&self) -> Diagnostic {
        let limit = format!("past the limit of {MAX_DEPTH} nested blocks");
        match self.using.split_last().filter(|(last, outer)| outer.contains(last)) {
            Some((name, _)) => Diagnostic::error(format!("prototype \"{name}\" uses itself {limit}"))
                .with_help("give it a parameter that counts down, and stop with if"),
            None => Diagnostic::error(format!("the scene is {limit}")),
        }
    }

    fn lose(&mut self, statement: &Statement) {
        self.lost.insert(statement.keyword.clone());
        for entry in &statement.entries {
            if let Literal::Text(text) = &entry.value {
                self.lost.insert(text.clone());
            }
        }
        statement.children.iter().for_each(|child| self.lose(child));
    }
}
