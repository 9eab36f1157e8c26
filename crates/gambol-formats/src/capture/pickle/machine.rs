//! The pickle machine, for protocols 0 to 5, with every instruction that would import or call only recorded.
//!
//! The instructions have the names that Python's `pickletools` gives them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::super::tensor::Dtype;
use super::{Budget, objects};

/// An index into the machine's values. Containers change after they are shared, so all goes by reference.
pub(super) type Id = usize;

#[derive(Debug)]
pub(super) enum Value {
    None,
    Number(f64),
    Text(Arc<str>),
    /// Also Python 2's strings.
    Bytes(Arc<[u8]>),
    /// Also tuples and sets.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A class or function, as `module.name`.
    Global(Arc<str>),
    Call(Box<Call>),
    /// Something kept outside the pickle, and the value that identifies it.
    Persistent(Id),
}

/// A call that was asked for, and all that was then done to its result.
#[derive(Debug, Default)]
pub(super) struct Call {
    pub name: Arc<str>,
    pub arguments: Vec<Id>,
    pub state: Option<Id>,
    pub appended: Vec<Id>,
    /// Keys and values in turn.
    pub assigned: Vec<Id>,
    /// The contents of an array, which joblib writes into the stream after the object that describes it.
    pub payload: Option<Id>,
}

impl Value {
    pub fn items(&self) -> &[Id] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Some(String::from_utf8_lossy(bytes)),
            _ => None,
        }
    }

    pub fn count(&self) -> Option<usize> {
        if let Self::Number(number @ 0.0..) = *self { Some(number as usize) } else { None }
    }
}

type Outcome<T> = Result<T, Diagnostic>;

pub(super) struct Machine<'a> {
    bytes: &'a [u8],
    position: usize,
    values: Vec<Value>,
    budget: &'a mut Budget,
}

/// The working state of one pickle.
#[derive(Default)]
struct Stack {
    ids: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl Stack {
    fn since_mark(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop()?;
        self.last(self.ids.len().checked_sub(mark)?)
    }

    fn last(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.ids.split_off(self.ids.len().checked_sub(count)?))
    }
}

/// The longest name of a class or function that is kept, in bytes.
const LONGEST_NAME: usize = 200;

impl<'a> Machine<'a> {
    pub fn new(bytes: &'a [u8], budget: &'a mut Budget) -> Self {
        Self { bytes, position: 0, values: Vec::new(), budget }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn into_values(self) -> Vec<Value> {
        self.values
    }

    fn damaged(&self) -> Diagnostic {
        if self.bytes.starts_with(b"\x80") {
            return Diagnostic::error(format!("the pickle is damaged at byte {}", self.position - 1));
        }
        Diagnostic::error("this is not a NumPy file, a pickle or a PyTorch file")
            .with_help("write it with numpy.save, numpy.savez, pickle.dump or torch.save")
    }

    pub fn take(&mut self, count: usize) -> Outcome<&'a [u8]> {
        let cut = || Diagnostic::error(format!("the pickle is cut short after byte {}", self.position));
        let taken = self.rest().get(..count).ok_or_else(cut)?;
        self.position += count;
        Ok(taken)
    }

    /// A little-endian number of `size` bytes.
    pub fn unsigned(&mut self, size: usize) -> Outcome<usize> {
        Ok(self.take(size)?.iter().rev().fold(0_u64, |sum, &byte| sum << 8 | u64::from(byte)) as usize)
    }

    /// Bytes that follow their count, which takes `size` bytes.
    fn counted(&mut self, size: usize) -> Outcome<&'a [u8]> {
        let count = self.unsigned(size)?;
        self.take(count)
    }

    fn line(&mut self) -> Outcome<&'a [u8]> {
        let length = self.rest().iter().position(|&byte| byte == b'\n').ok_or_else(|| self.damaged())?;
        let line = &self.take(length + 1)?[..length];
        Ok(line.strip_suffix(b"\r").unwrap_or(line))
    }

    fn written_number(&mut self) -> Outcome<f64> {
        let line = String::from_utf8_lossy(self.line()?);
        line.trim_end_matches('L').parse().map_err(|_| self.damaged())
    }

    fn written_global(&mut self) -> Outcome<Arc<str>> {
        let module = String::from_utf8_lossy(self.line()?);
        Ok(global(&module, &String::from_utf8_lossy(self.line()?)))
    }

    fn add(&mut self, value: Value) -> Id {
        self.values.push(value);
        self.values.len() - 1
    }

    /// Follows one pickle to its end, and gives its object.
    pub fn run(&mut self) -> Outcome<Id> {
        let mut stack = Stack::default();
        loop {
            self.budget.parsed += 1;
            self.budget.check()?;
            let instruction = self.take(1)?[0];
            if instruction == b'.' {
                return stack.ids.pop().ok_or_else(|| self.damaged());
            }
            match self.literal(instruction)? {
                Some(value) => stack.ids.push(self.add(value)),
                None => self.step(instruction, &mut stack)?,
            }
        }
    }

    /// The value of an instruction that takes nothing from the stack.
    fn literal(&mut self, instruction: u8) -> Outcome<Option<Value>> {
        let text = |bytes: &[u8]| Value::Text(String::from_utf8_lossy(bytes).into());
        Ok(Some(match instruction {
            b'N' => Value::None,
            0x88 => Value::Number(1.0),                                  // NEWTRUE
            0x89 => Value::Number(0.0),                                  // NEWFALSE
            b'I' | b'L' | b'F' => Value::Number(self.written_number()?), // INT, LONG, FLOAT
            b'J' => Value::Number(signed(self.take(4)?)),                // BININT
            b'K' => Value::Number(self.unsigned(1)? as f64),             // BININT1
            b'M' => Value::Number(self.unsigned(2)? as f64),             // BININT2
            0x8a => Value::Number(signed(self.counted(1)?)),             // LONG1
            0x8b => Value::Number(signed(self.counted(4)?)),             // LONG4
            b'G' => Value::Number(f64::from_be_bytes(self.take(8)?.try_into().unwrap_or_default())), // BINFLOAT
            0x8c => text(self.counted(1)?),                              // SHORT_BINUNICODE
            b'X' => text(self.counted(4)?),                              // BINUNICODE
            0x8d => text(self.counted(8)?),                              // BINUNICODE8
            b'U' | b'C' => Value::Bytes(self.counted(1)?.into()),        // SHORT_BINSTRING, SHORT_BINBYTES
            b'T' | b'B' => Value::Bytes(self.counted(4)?.into()),        // BINSTRING, BINBYTES
            0x8e | 0x96 => Value::Bytes(self.counted(8)?.into()),        // BINBYTES8, BYTEARRAY8
            b']' | b')' | 0x8f => Value::List(Vec::new()),               // EMPTY_LIST, EMPTY_TUPLE, EMPTY_SET
            b'}' => Value::Dict(Vec::new()),                             // EMPTY_DICT
            b'c' => Value::Global(self.written_global()?),               // GLOBAL
            // UNICODE
            b'V' => Value::Text(unescape(self.line()?, false).into_iter().collect::<String>().into()),
            // STRING, in quotes
            b'S' => match self.line()? {
                [_, inner @ .., _] => Value::Bytes(unescape(inner, true).into_iter().map(|c| c as u8).collect()),
                _ => return Err(self.damaged()),
            },
            _ => return Ok(None),
        }))
    }

    /// An instruction that works on the stack, or on the memo.
    fn step(&mut self, instruction: u8, stack: &mut Stack) -> Outcome<()> {
        let operand = match instruction {
            b'q' | b'h' | 0x80 => self.unsigned(1)?,
            b'r' | b'j' => self.unsigned(4)?,
            0x95 => self.unsigned(8)?,
            b'p' | b'g' => self.written_number()? as usize,
            // INST names its class in the stream, and is otherwise OBJ.
            b'i' => {
                let class = Value::Global(self.written_global()?);
                self.add(class)
            }
            _ => stack.memo.len(),
        };
        self.apply(instruction, operand, stack).ok_or_else(|| self.damaged())?;
        match (instruction, stack.ids.last()) {
            (b'b', Some(&built)) => self.read_joblib_array(built),
            _ => Ok(()),
        }
    }

    /// `None` if the instruction is unknown, or the stack does not hold what it needs.
    fn apply(&mut self, instruction: u8, operand: usize, stack: &mut Stack) -> Option<()> {
        match instruction {
            0x80 | 0x95 | 0x98 => {}                    // PROTO, FRAME, READONLY_BUFFER
            b'(' => stack.marks.push(stack.ids.len()),  // MARK
            b'0' => _ = stack.ids.pop()?,               // POP
            b'1' => _ = stack.since_mark()?,            // POP_MARK
            b'2' => stack.ids.push(*stack.ids.last()?), // DUP
            b'p' | b'q' | b'r' | 0x94 => _ = stack.memo.insert(operand, *stack.ids.last()?), // the PUTs, MEMOIZE
            b'g' | b'h' | b'j' => stack.ids.push(*stack.memo.get(&operand)?), // the GETs
            // APPEND, APPENDS, ADDITEMS
            b'a' | b'e' | 0x90 => {
                let added = if instruction == b'a' { stack.last(1) } else { stack.since_mark() }?;
                match &mut self.values[*stack.ids.last()?] {
                    Value::List(items) => items.extend(added),
                    Value::Call(call) => call.appended.extend(added),
                    _ => return None,
                }
            }
            // SETITEM, SETITEMS
            b's' | b'u' => {
                let added = if instruction == b's' { stack.last(2) } else { stack.since_mark() }?;
                match &mut self.values[*stack.ids.last()?] {
                    Value::Dict(pairs) => pairs.extend(added),
                    Value::Call(call) => call.assigned.extend(added),
                    _ => return None,
                }
            }
            // BUILD
            b'b' => {
                let state = stack.ids.pop()?;
                let Value::Call(call) = &mut self.values[*stack.ids.last()?] else { return None };
                call.state = Some(state);
            }
            _ => {
                let made = self.compose(instruction, operand, stack)?;
                stack.ids.push(self.add(made));
            }
        }
        Some(())
    }

    /// The value of an instruction that makes one from those on the stack.
    fn compose(&mut self, instruction: u8, operand: usize, stack: &mut Stack) -> Option<Value> {
        let call = |callable: Id, arguments: &[Id]| {
            let name = if let Value::Global(name) = &self.values[callable] { name.clone() } else { "an object".into() };
            // Nothing that is recognised takes more, and a long list could be passed over and over.
            let arguments = arguments.iter().copied().take(8).collect();
            Value::Call(Box::new(Call { name, arguments, ..Call::default() }))
        };
        Some(match instruction {
            b't' | b'l' | 0x91 => Value::List(stack.since_mark()?), // TUPLE, LIST, FROZENSET
            0x85..=0x87 => Value::List(stack.last(usize::from(instruction - 0x84))?), // TUPLE1 to TUPLE3
            b'd' => Value::Dict(stack.since_mark()?),               // DICT
            b'Q' => Value::Persistent(stack.ids.pop()?),            // BINPERSID
            b'i' => call(operand, &stack.since_mark()?),            // INST
            // OBJ
            b'o' => stack.since_mark()?.split_first().map(|(&class, arguments)| call(class, arguments))?,
            // REDUCE, NEWOBJ, NEWOBJ_EX
            b'R' | 0x81 | 0x92 => {
                let parts = stack.last(if instruction == 0x92 { 3 } else { 2 })?;
                call(parts[0], self.values[parts[1]].items())
            }
            // STACK_GLOBAL
            0x93 => match stack.last(2)?.iter().map(|&id| &self.values[id]).collect::<Vec<_>>()[..] {
                [Value::Text(module), Value::Text(name)] => Value::Global(global(module, name)),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// If `built` is joblib's description of an array, takes the array's contents from the stream.
    fn read_joblib_array(&mut self, built: Id) -> Outcome<()> {
        let Value::Call(call) = &self.values[built] else { return Ok(()) };
        if !call.name.ends_with(".NumpyArrayWrapper") {
            return Ok(());
        }
        let wrapper = objects::JoblibArray::of(&self.values, call).ok_or_else(|| self.damaged())?;
        let payload = if wrapper.dtype.contains('O') {
            self.budget.depth += 1;
            let inner = self.run()?;
            self.budget.depth -= 1;
            inner
        } else {
            if wrapper.is_aligned {
                self.counted(1)?;
            }
            let size = match super::super::npy::text_size(&wrapper.dtype) {
                Some(size) => size,
                None => Dtype::named(&wrapper.dtype)?.size,
            };
            let bytes = self.take(wrapper.shape.iter().fold(size, |total, &length| total.saturating_mul(length)))?;
            self.add(Value::Bytes(bytes.into()))
        };
        if let Value::Call(call) = &mut self.values[built] {
            call.payload = Some(payload);
        }
        Ok(())
    }
}

fn global(module: &str, name: &str) -> Arc<str> {
    module.chars().chain(['.']).chain(name.chars()).take(LONGEST_NAME).collect::<String>().into()
}

/// A little-endian two's complement number of any length.
fn signed(bytes: &[u8]) -> f64 {
    let Some((&top, rest)) = bytes.split_last() else { return 0.0 };
    rest.iter().rev().fold(f64::from(top as i8), |sum, &byte| sum * 256.0 + f64::from(byte))
}

/// Undoes the escapes of protocol 0: `\uXXXX` in text, and in a Python 2 string those of its `repr`.
fn unescape(mut line: &[u8], is_repr: bool) -> Vec<char> {
    let mut characters = Vec::new();
    while let Some(&first) = line.first() {
        let hex = |digits: usize| {
            let code = u32::from_str_radix(str::from_utf8(line.get(2..2 + digits)?).ok()?, 16).ok()?;
            Some((char::from_u32(code)?, 2 + digits))
        };
        let escaped = match line {
            [b'\\', b'u', ..] if !is_repr => hex(4),
            [b'\\', b'U', ..] if !is_repr => hex(8),
            [b'\\', b'x', ..] if is_repr => hex(2),
            [b'\\', b'n', ..] if is_repr => Some(('\n', 2)),
            [b'\\', b'r', ..] if is_repr => Some(('\r', 2)),
            [b'\\', b't', ..] if is_repr => Some(('\t', 2)),
            [b'\\', other, ..] if is_repr => Some((char::from(*other), 2)),
            _ => None,
        };
        let (character, length) = escaped.unwrap_or((char::from(first), 1));
        characters.push(character);
        line = &line[length..];
    }
    characters
}
