//! Reads the values of one statement. It notes every key that is asked for, so that
//! [`Arguments::finish`] can refuse the rest and suggest the right one.

use std::cell::RefCell;
use std::rc::Rc;

use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};
use glam::{DVec3, Vec3};

use super::context::{Head, Reference};
use super::values::constant;
use super::{Lowered, Scope};
use crate::stage::{NodeRef, range};
use crate::syntax::{Entry, Origin, Statement};

/// The input slot of a figure's first sensor or parameter while a file is read, clear of every variable's.
pub(crate) const FIRST_SENSOR: usize = 1 << 25;

/// Where a value is written: after a key, or bare at a position counted from 0.
#[derive(Clone, Copy)]
pub(crate) enum Slot<'k> {
    Key(&'k str),
    Position(usize),
}

impl<'k> From<&'k str> for Slot<'k> {
    fn from(key: &'k str) -> Self {
        Self::Key(key)
    }
}

impl From<usize> for Slot<'_> {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

/// Every reader gives `None` where nothing is written.
pub(crate) struct Arguments<'s> {
    pub(crate) statement: &'s Statement,
    pub(crate) scope: Scope,
    from: Option<gambol_scene::NodeId>,
    references: Rc<RefCell<Vec<Reference>>>,
    taken: Vec<bool>,
    asked: Vec<&'s str>,
}

impl<'s> Arguments<'s> {
    pub(super) fn new(
        statement: &'s Statement,
        scope: Scope,
        from: Option<gambol_scene::NodeId>,
        references: Rc<RefCell<Vec<Reference>>>,
    ) -> Self {
        Self { statement, scope, from, references, taken: vec![false; statement.entries.len()], asked: Vec::new() }
    }

    /// The value as written, which then counts as read.
    pub(crate) fn entry(&mut self, slot: impl Into<Slot<'s>>) -> Option<&'s Entry> {
        let slot = slot.into();
        if let Slot::Key(key) = slot {
            self.asked.push(key);
        }
        let index = self.find(slot)?;
        self.taken[index] = true;
        Some(&self.statement.entries[index])
    }

    /// How many bare values there are.
    pub(crate) fn positions(&self) -> usize {
        self.statement.entries.iter().filter(|entry| entry.key.is_none()).count()
    }

    /// Where a value is written, or else the statement.
    pub(crate) fn origin(&self, slot: impl Into<Slot<'s>>) -> &'s Origin {
        self.find(slot.into()).map_or(&self.statement.origin, |index| &self.statement.entries[index].origin)
    }

    /// A number that may vary as the scene plays.
    pub(crate) fn expr(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<Expr>> {
        self.entry(slot).map(|entry| playable(entry, &self.scope, Type::Number)).transpose()
    }

    pub(crate) fn expr_or(&mut self, slot: impl Into<Slot<'s>>, default: f64) -> Lowered<Expr> {
        Ok(self.expr(slot)?.unwrap_or_else(|| default.into()))
    }

    /// As [`Arguments::expr`], with more names, which are the inputs from `first_slot` on.
    pub(crate) fn expr_with(
        &mut self,
        slot: impl Into<Slot<'s>>,
        names: &[&str],
        first_slot: usize,
    ) -> Lowered<Option<Expr>> {
        let mut scope = self.scope.clone();
        names.iter().zip(first_slot..).for_each(|(name, input)| scope.bind(name, Expr::input(input)));
        self.entry(slot).map(|entry| playable(entry, &scope, Type::Number)).transpose()
    }

    /// A condition that may vary as the scene plays.
    pub(crate) fn condition(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<Expr>> {
        self.entry(slot).map(|entry| playable(entry, &self.scope, Type::Condition)).transpose()
    }

    /// A finite constant.
    pub(crate) fn number(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<f64>> {
        self.entry(slot).map(|entry| constant(&entry.expr(&self.scope, Type::Number)?, &entry.origin)).transpose()
    }

    pub(crate) fn positive(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<f64>> {
        self.checked(slot.into(), range::above_zero)
    }

    pub(crate) fn non_negative(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<f64>> {
        self.checked(slot.into(), range::zero_or_more)
    }

    pub(crate) fn within(&mut self, slot: impl Into<Slot<'s>>, min: f64, max: f64) -> Lowered<Option<f64>> {
        self.checked(slot.into(), |name, value| range::within(name, value, min, max))
    }

    /// A whole number from 0 to `max`.
    pub(crate) fn count(&mut self, slot: impl Into<Slot<'s>>, max: usize) -> Lowered<Option<usize>> {
        self.checked(slot.into(), |name, value| range::count(name, value, max))
    }

    pub(crate) fn flag(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<bool>> {
        let read = |entry: &Entry, scope| Ok(constant(&entry.expr(scope, Type::Condition)?, &entry.origin)? != 0.0);
        self.entry(slot).map(|entry| read(entry, &self.scope)).transpose()
    }

    pub(crate) fn text(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<String>> {
        self.entry(slot).map(|entry| entry.text(&self.scope)).transpose()
    }

    pub(crate) fn choice<T: Copy>(&mut self, slot: impl Into<Slot<'s>>, choices: &[(&str, T)]) -> Lowered<Option<T>> {
        let Some(entry) = self.entry(slot) else { return Ok(None) };
        let word = entry.text(&self.scope)?;
        let names = choices.iter().map(|choice| choice.0);
        let found = choices.iter().find(|choice| choice.0 == word).ok_or_else(|| {
            let listed = names.clone().collect::<Vec<_>>().join(", ");
            entry.origin.error(format!("\"{word}\" is not one of {listed}")).suggesting(&word, names)
        })?;
        Ok(Some(found.1))
    }

    /// A colour in linear light, which may vary as the scene plays.
    pub(crate) fn color_exprs(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<[Expr; 3]>> {
        let Some(entry) = self.entry(slot) else { return Ok(None) };
        let parts = entry.color(&self.scope)?;
        refuse_sensors(&parts, &entry.origin)?;
        Ok(Some(parts))
    }

    pub(crate) fn color(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<Vec3>> {
        self.entry(slot).map(|entry| fixed(&entry.color(&self.scope)?, &entry.origin)).transpose()
    }

    /// `N` numbers in one text, such as `"0 9 0"`, which may vary. One number stands for all.
    pub(crate) fn exprs<const N: usize>(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<[Expr; N]>> {
        let Some(entry) = self.entry(slot) else { return Ok(None) };
        let list = entry.list(&self.scope)?;
        refuse_sensors(&list, &entry.origin)?;
        let list = if list.len() == 1 { vec![list[0].clone(); N] } else { list };
        list.try_into().map(Some).map_err(|list: Vec<Expr>| {
            let fault = entry.origin.error(format!("expected {N} numbers, but found {}", list.len()));
            fault.with_help("separate them with spaces, or with commas if any is a formula")
        })
    }

    pub(crate) fn vector(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<Vec3>> {
        let slot = slot.into();
        self.exprs(slot)?.map(|parts| fixed(&parts, self.origin(slot))).transpose()
    }

    /// `gravity=`: three numbers, or one for a pull downwards.
    pub(crate) fn gravity(&mut self) -> Lowered<Option<DVec3>> {
        let Some(entry) = self.entry("gravity") else { return Ok(None) };
        let parts: Vec<f64> =
            entry.list(&self.scope)?.iter().map(|part| constant(part, &entry.origin)).collect::<Lowered<_>>()?;
        match parts[..] {
            [pull] => Ok(Some(DVec3::new(0.0, -pull.abs(), 0.0))),
            [x, y, z] => Ok(Some(DVec3::new(x, y, z))),
            _ => Err(entry.origin.error(format!("expected 1 or 3 numbers, but found {}", parts.len()))),
        }
    }

    /// A unit vector: `x`, `y`, `z`, one of those negated, or three numbers.
    pub(crate) fn axis(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<Vec3>> {
        let slot = slot.into();
        let Some(word) = self.text(slot)? else { return Ok(None) };
        let (sign, letter) = word.strip_prefix('-').map_or((1.0, word.as_str()), |letter| (-1.0, letter));
        if let Some(index) = ["x", "y", "z"].iter().position(|&name| name == letter) {
            return Ok(Some(Vec3::AXES[index] * sign + 0.0));
        }
        let given = if word.contains([' ', ',']) { self.vector(slot)? } else { None };
        let fault = || self.origin(slot).error("expected an axis").with_help("write x, y, z, -x or such as \"1 1 0\"");
        given.and_then(Vec3::try_normalize).map(Some).ok_or_else(fault)
    }

    /// Three numbers, either bare from position `first` on or as any of `x=`, `y=` and `z=`.
    pub(crate) fn triple(&mut self, first: usize, default: f64) -> Lowered<[Expr; 3]> {
        match self.positions().saturating_sub(first) {
            0 => Ok([self.expr_or("x", default)?, self.expr_or("y", default)?, self.expr_or("z", default)?]),
            3 => Ok([self.expr_or(first, 0.0)?, self.expr_or(first + 1, 0.0)?, self.expr_or(first + 2, 0.0)?]),
            found => {
                let message = format!("{} takes 3 numbers, but is given {found}", self.statement.keyword);
                let help = "name single ones, as in y=2, and put a formula that has spaces in quotes";
                Err(self.origin(first).error(message).with_help(help))
            }
        }
    }

    /// A node, by its name or path. It may be written later in the file; the nearest match wins.
    pub(crate) fn node(&mut self, slot: impl Into<Slot<'s>>) -> Lowered<Option<NodeRef>> {
        let slot = slot.into();
        Ok(self.text(slot)?.map(|path| self.refer(path, self.origin(slot).clone())))
    }

    /// As [`Arguments::node`], for a path from anywhere.
    pub(crate) fn refer(&self, path: String, origin: Origin) -> NodeRef {
        let node = NodeRef::default();
        self.references.borrow_mut().push(Reference { node: node.clone(), path, from: self.from, origin });
        node
    }

    /// What any statement that makes a node takes: `name=`, and `x=`, `y=` and `z=` for its position.
    pub(crate) fn head(&mut self, default_name: &str) -> Lowered<Head> {
        let name = self.text("name")?;
        let parts = [self.expr("x")?, self.expr("y")?, self.expr("z")?];
        let offset = parts.iter().any(Option::is_some).then(|| parts.map(|part| part.unwrap_or_else(|| 0.0.into())));
        Ok(Head { named: name.is_some(), name: name.unwrap_or_else(|| default_name.to_owned()), offset })
    }

    /// As [`Arguments::head`], where the name may also be the first bare value.
    pub(crate) fn named_head(&mut self) -> Lowered<Head> {
        let bare = self.text(0)?;
        let head = self.head(bare.as_deref().unwrap_or(&self.statement.keyword))?;
        Ok(Head { named: head.named || bare.is_some(), ..head })
    }

    /// Insists on a value. `what` completes "flock needs ...".
    pub(crate) fn need<T>(&self, value: Option<T>, what: &str) -> Lowered<T> {
        value.ok_or_else(|| {
            let misspelt = self.unread().find_map(|entry| self.unknown(entry, true));
            misspelt.unwrap_or_else(|| self.statement.origin.error(format!("{} needs {what}", self.statement.keyword)))
        })
    }

    /// Refuses any value that was not read.
    pub(crate) fn finish(self) -> Lowered<()> {
        self.unread().find_map(|entry| self.unknown(entry, false)).map_or(Ok(()), Err)
    }

    /// As [`Arguments::finish`], for a statement that takes no block.
    pub(crate) fn finish_leaf(self) -> Lowered<()> {
        match self.statement.children.first() {
            Some(child) => Err(child.origin.error(format!("{} takes no block", self.statement.keyword))),
            None => self.finish(),
        }
    }

    fn unread(&self) -> impl Iterator<Item = &'s Entry> {
        self.statement.entries.iter().zip(&self.taken).filter(|(_, taken)| !**taken).map(|(entry, _)| entry)
    }

    fn unknown(&self, entry: &Entry, only_misspelt: bool) -> Option<Diagnostic> {
        let keyword = &self.statement.keyword;
        let listed = || match self.asked.len() {
            0 => format!("{keyword} takes no keys"),
            13.. => format!("its keys include {}", self.asked[..12].join(", ")),
            _ => format!("its keys are {}", self.asked.join(", ")),
        };
        let Some((key, origin)) = &entry.key else {
            let fault = || entry.origin.error(format!("{keyword} does not take this value")).with_help(listed());
            return (!only_misspelt).then(fault);
        };
        let near = gambol_scene::closest(key, self.asked.iter().copied()).filter(|_| key.len() > 1);
        let help = near.map(|near| format!("did you mean \"{near}\"?")).or_else(|| (!only_misspelt).then(listed))?;
        Some(origin.error(format!("{keyword} has no key \"{key}\"")).with_help(help))
    }

    fn find(&self, slot: Slot<'_>) -> Option<usize> {
        let mut keys = self.statement.entries.iter().map(|entry| entry.key.as_ref()).enumerate();
        match slot {
            Slot::Key(wanted) => keys.find(|(_, key)| key.is_some_and(|key| key.0 == wanted)),
            Slot::Position(position) => keys.filter(|(_, key)| key.is_none()).nth(position),
        }
        .map(|(index, _)| index)
    }

    /// A number that passes one of the checks in [`range`].
    fn checked<T>(&mut self, slot: Slot<'s>, check: impl Fn(&str, f64) -> Lowered<T>) -> Lowered<Option<T>> {
        let Some(value) = self.number(slot)? else { return Ok(None) };
        let name = if let Slot::Key(key) = slot { key } else { "this" };
        check(name, value).map(Some).map_err(|fault| self.origin(slot).locate(fault))
    }
}

/// An expression that the stage can evaluate.
fn playable(entry: &Entry, scope: &Scope, kind: Type) -> Lowered<Expr> {
    let expr = entry.expr(scope, kind)?;
    refuse_sensors(std::slice::from_ref(&expr), &entry.origin)?;
    Ok(expr)
}

/// Sensors and parameters are in scope throughout a figure's block, but only its own simulation has their values.
fn refuse_sensors(exprs: &[Expr], origin: &Origin) -> Lowered<()> {
    if exprs.iter().flat_map(Expr::inputs).any(|slot| slot >= FIRST_SENSOR) {
        let help = "only controllers, muscles, shoves and train read those; here, use a let or a var";
        return Err(origin.error("this cannot read a figure's sensor or parameter").with_help(help));
    }
    Ok(())
}

/// Three numbers that may not vary.
pub(crate) fn fixed([x, y, z]: &[Expr; 3], origin: &Origin) -> Lowered<Vec3> {
    Ok(glam::dvec3(constant(x, origin)?, constant(y, origin)?, constant(z, origin)?).as_vec3())
}
