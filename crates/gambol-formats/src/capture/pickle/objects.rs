//! Turns what a pickle recorded into plain data. This is the whole list of what is recognised: NumPy's arrays and
//! scalars, PyTorch's tensors, joblib's and chumpy's wrappers, SciPy's sparse matrices, and Python's containers.
//! An object of any other class gives its attributes as a dictionary.

use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::super::data::Data;
use super::super::tensor::{Dtype, Tensor};
use super::super::{Array, count, npy};
use super::machine::{Call, Id, Value};
use super::{Budget, Storages};

type Outcome<T> = Result<T, Diagnostic>;

/// PyTorch's classes of storage, and the types that they hold.
const STORAGES: [(&str, &str); 10] = [
    ("torch.FloatStorage", "<f4"),
    ("torch.DoubleStorage", "<f8"),
    ("torch.HalfStorage", "<f2"),
    ("torch.BFloat16Storage", "<bf2"),
    ("torch.LongStorage", "<i8"),
    ("torch.IntStorage", "<i4"),
    ("torch.ShortStorage", "<i2"),
    ("torch.CharStorage", "<i1"),
    ("torch.ByteStorage", "<u1"),
    ("torch.BoolStorage", "<b1"),
];

/// The key and type of a PyTorch storage, from its id: `("storage", class, key, device, count)`.
pub(super) fn storage_id(values: &[Value], id: Id) -> Option<(String, Dtype)> {
    let &[_, class, key, ..] = values[id].items() else { return None };
    let Value::Global(class) = &values[class] else { return None };
    let (_, dtype) = STORAGES.iter().find(|(name, _)| *name == &**class)?;
    Some((short_text(&values[key])?, Dtype::named(dtype).ok()?))
}

/// A name or key. Anything long is none, and would be costly to copy each time that it is referred to.
fn short_text(value: &Value) -> Option<String> {
    const LONGEST: usize = 1000;
    match value {
        Value::Text(text) if text.len() <= LONGEST => Some(text.to_string()),
        Value::Bytes(bytes) if bytes.len() <= LONGEST => value.text().map(Into::into),
        _ => None,
    }
}

fn counts(values: &[Value], id: Id) -> Option<Vec<usize>> {
    const MOST_AXES: usize = 64;
    let items = match &values[id] {
        // A torch.Size
        Value::Call(call) => values[*call.arguments.first()?].items(),
        other => other.items(),
    };
    items.iter().take(MOST_AXES).map(|&item| values[item].count()).collect()
}

/// NumPy's name for a `dtype`, such as `<f4`. The byte order is in its state.
fn dtype_name(values: &[Value], id: Id) -> Option<String> {
    let Value::Call(call) = &values[id] else { return None };
    let order = call.state.and_then(|state| short_text(&values[*values[state].items().get(1)?]));
    Some(order.unwrap_or_default() + &short_text(&values[*call.arguments.first()?])?)
}

/// What joblib says of an array whose contents follow in the stream.
pub(super) struct JoblibArray {
    pub shape: Vec<usize>,
    pub dtype: String,
    fortran: bool,
    /// Whether padding comes first, after a byte that counts it.
    pub is_aligned: bool,
}

impl JoblibArray {
    pub fn of(values: &[Value], call: &Call) -> Option<Self> {
        const MOST_FIELDS: usize = 16;
        let Value::Dict(pairs) = &values[call.state?] else { return None };
        let field = |name: &str| {
            let mut pairs = pairs.chunks_exact(2).take(MOST_FIELDS);
            pairs.find(|pair| short_text(&values[pair[0]]).is_some_and(|key| key == name)).map(|pair| pair[1])
        };
        Some(Self {
            shape: counts(values, field("shape")?)?,
            dtype: dtype_name(values, field("dtype")?)?,
            fortran: short_text(&values[field("order")?])? == "F",
            is_aligned: field("numpy_array_alignment_bytes").is_some_and(|id| values[id].count().is_some()),
        })
    }
}

pub(super) struct Objects<'a> {
    values: &'a [Value],
    storages: &'a Storages,
    budget: &'a mut Budget,
    /// The containers that are being converted, outermost first.
    open: Vec<Id>,
}

impl<'a> Objects<'a> {
    pub fn new(values: &'a [Value], storages: &'a Storages, budget: &'a mut Budget) -> Self {
        Self { values, storages, budget, open: Vec::new() }
    }

    /// Only a broken limit is an error. Anything else that cannot be read becomes [`Data::Unread`].
    pub fn data(&mut self, id: Id) -> Outcome<Data> {
        self.budget.build(1)?;
        if self.open.contains(&id) {
            return Ok(Data::unread(Diagnostic::error("it holds itself")));
        }
        self.open.push(id);
        self.budget.depth += 1;
        let converted = self.convert(id);
        // A limit that was broken further down is still broken here, so that it ends the whole reading.
        self.budget.check()?;
        self.budget.depth -= 1;
        self.open.pop();
        converted.or_else(|why| self.budget.spend(why.message().len() + size_of_val(&why)).map(|()| Data::unread(why)))
    }

    fn convert(&mut self, id: Id) -> Outcome<Data> {
        match &self.values[id] {
            Value::None => Ok(Data::Nothing),
            Value::Number(number) => Ok(Data::Number(*number)),
            Value::Text(text) | Value::Global(text) => Ok(Data::Text(text.clone())),
            Value::Bytes(bytes) => self.text(bytes),
            Value::List(items) => self.list(items),
            Value::Dict(pairs) => self.map(pairs),
            Value::Persistent(id) => self.storage(*id),
            Value::Call(call) => self.object(call),
        }
    }

    fn text(&mut self, bytes: &[u8]) -> Outcome<Data> {
        self.budget.spend(bytes.len())?;
        Ok(Data::Text(String::from_utf8_lossy(bytes).into()))
    }

    fn list(&mut self, items: &[Id]) -> Outcome<Data> {
        Ok(Data::List(items.iter().map(|&item| self.data(item)).collect::<Outcome<_>>()?))
    }

    fn map(&mut self, pairs: &[Id]) -> Outcome<Data> {
        let mut entries = Vec::new();
        for pair in pairs.chunks_exact(2) {
            let key = match self.data(pair[0])? {
                Data::Text(text) => text,
                other => other.number().map_or_else(|| entries.len().to_string(), |number| number.to_string()).into(),
            };
            entries.push((key, self.data(pair[1])?));
        }
        Ok(Data::Map(entries))
    }

    /// Protocol 2 has no bytes, and writes them as a call that encodes text as Latin-1.
    fn bytes(&mut self, id: Id) -> Outcome<Arc<[u8]>> {
        let mut value = &self.values[id];
        // That call may in turn be the argument of `bytearray`.
        for _ in 0..2 {
            if let Value::Call(call) = value {
                value = call.arguments.first().map_or(&Value::None, |&argument| &self.values[argument]);
            }
        }
        match value {
            Value::Bytes(bytes) => Ok(bytes.clone()),
            Value::Text(text) => self.budget.spend(text.len()).map(|()| text.chars().map(|c| c as u8).collect()),
            _ => Ok(Arc::default()),
        }
    }

    /// A PyTorch storage, as an array of one axis.
    fn storage(&self, id: Id) -> Outcome<Data> {
        let unknown = || Diagnostic::error("a tensor is of a type that is not read");
        let (key, dtype) = storage_id(self.values, id).ok_or_else(unknown)?;
        let missing = || Diagnostic::error("the numbers of a tensor are missing from the file");
        let bytes = self.storages.get(&key).ok_or_else(missing)?.clone()?;
        let shape = vec![bytes.len() / dtype.size];
        Ok(Data::Array(Arc::new(Tensor::packed(bytes, dtype, shape, false)?)))
    }

    fn object(&mut self, call: &Call) -> Outcome<Data> {
        let values = self.values;
        let mut class: &str = &call.name;
        // Before protocol 2, an object is made by a helper that is given its class.
        if let (true, Some(Value::Global(made))) =
            (class.ends_with("._reconstructor"), call.arguments.first().map(|&id| &values[id]))
        {
            class = made;
        }
        let damaged = || Diagnostic::error(format!("the pickle's record of {class} is damaged"));
        let package = class.split('.').next().unwrap_or_default();
        let name = class.rsplit('.').next().unwrap_or_default();
        let state = call.state.map_or(&[][..], |state| values[state].items());
        let dtype = |id: Id| dtype_name(values, id).ok_or_else(damaged);
        let counts = |id: Id| counts(values, id).ok_or_else(damaged);
        match (package, name, &call.arguments[..]) {
            ("numpy", "_reconstruct", _) => match *state {
                [.., shape, kind, fortran, contents] => {
                    self.array(contents, &dtype(kind)?, counts(shape)?, values[fortran].count() == Some(1))
                }
                _ => Err(damaged()),
            },
            ("numpy", "_frombuffer", &[contents, kind, shape, order, ..]) => {
                let order = short_text(&values[order]).filter(|order| order == "C" || order == "F");
                self.array(contents, &dtype(kind)?, counts(shape)?, order.ok_or_else(damaged)? == "F")
            }
            ("numpy", "scalar", &[kind, contents]) => self.array(contents, &dtype(kind)?, Vec::new(), false),
            (_, "NumpyArrayWrapper", _) => {
                let (array, contents) = JoblibArray::of(values, call).zip(call.payload).ok_or_else(damaged)?;
                match values[contents] {
                    Value::Bytes(_) => self.array(contents, &array.dtype, array.shape, array.fortran),
                    _ => self.data(contents),
                }
            }
            ("torch", "_rebuild_tensor" | "_rebuild_tensor_v2", &[storage, offset, shape, strides, ..]) => {
                let offset = values[offset].count().ok_or_else(damaged)?;
                match self.data(storage)? {
                    Data::Array(storage) => {
                        Ok(Data::Array(Arc::new(storage.view(counts(shape)?, counts(strides)?, offset)?)))
                    }
                    unread => Ok(unread),
                }
            }
            // A tensor in a plain pickle carries its storage as a whole file of `torch.save`.
            ("torch", "_load_from_bytes", &[file]) => {
                let file = self.bytes(file)?;
                self.budget.spend(file.len())?;
                super::parse_within(&file, self.budget)
            }
            ("torch", "_rebuild_parameter" | "_rebuild_parameter_with_state" | "Size", &[inner, ..])
            | ("builtins" | "__builtin__", "set" | "frozenset" | "list" | "tuple", &[inner]) => self.data(inner),
            ("_codecs", "encode", &[text, ..]) => self.data(text),
            // Python 2 gives the entries as a list of pairs.
            ("collections", "OrderedDict", &[pairs]) => {
                let pairs = values[pairs].items().iter().flat_map(|&pair| values[pair].items().iter().take(2));
                self.map(&pairs.copied().collect::<Vec<Id>>())
            }
            _ if !call.assigned.is_empty() => self.map(&call.assigned),
            _ if !call.appended.is_empty() => self.list(&call.appended),
            ("collections", "OrderedDict" | "defaultdict", _) => Ok(Data::Map(Vec::new())),
            _ => match call.state.filter(|&state| matches!(values[state], Value::Dict(_))) {
                Some(state) => {
                    let attributes = self.data(state)?;
                    match package {
                        "chumpy" => Ok(attributes.get("x").cloned().unwrap_or(attributes)),
                        "scipy" => self.dense(name, &attributes).unwrap_or_else(|| Err(damaged())),
                        _ => Ok(attributes),
                    }
                }
                None => Err(Diagnostic::error(format!("it is made by calling {class}, and nothing in a file is run"))
                    .with_help("save plain dictionaries, lists, NumPy arrays or tensors")),
            },
        }
    }

    fn array(&mut self, contents: Id, dtype: &str, shape: Vec<usize>, fortran: bool) -> Outcome<Data> {
        if !dtype.contains('O') {
            let bytes = self.bytes(contents)?;
            return npy::contents(bytes, dtype, shape, fortran, self.budget);
        }
        // Objects are listed in row-major order, whatever the array's own.
        let Data::List(mut items) = self.data(contents)? else { return Err(Diagnostic::error("an array is damaged")) };
        if count(&shape)? != items.len() {
            return Err(Diagnostic::error(format!("{} objects do not make the shape {shape:?}", items.len())));
        } else if items.is_empty() {
            return Ok(Data::List(items));
        }
        for &length in shape.iter().rev() {
            self.budget.build(items.len() / length)?;
            let mut rest = items.into_iter();
            items = (0..rest.len() / length).map(|_| Data::List(rest.by_ref().take(length).collect())).collect();
        }
        Ok(items.remove(0))
    }

    /// A sparse matrix in compressed rows, compressed columns or coordinates. `None` if it is damaged.
    fn dense(&mut self, class: &str, attributes: &Data) -> Option<Outcome<Data>> {
        let mut numbers = |data: &Data| {
            self.budget.spend(4 * count(&data.shape()?).ok()?).ok()?;
            data.array().ok().map(|array| array.values)
        };
        let shape = numbers(attributes.get("_shape").or(attributes.get("shape"))?)?;
        let &[rows, columns] = &shape[..] else { return None };
        let shape = vec![rows as usize, columns as usize];
        let entries = numbers(attributes.get("data")?)?;
        let (rows, columns) = if let Some(starts) = attributes.get("indptr") {
            let starts = numbers(starts)?;
            let line = |entry: usize| starts.partition_point(|&start| start as usize <= entry) as f32 - 1.0;
            let major: Vec<f32> = (0..entries.len()).map(line).collect();
            let minor = numbers(attributes.get("indices")?)?;
            if class.starts_with("csc") { (minor, major) } else { (major, minor) }
        } else if let Some([rows, columns]) = attributes.get("coords").map(Data::items) {
            (numbers(rows)?, numbers(columns)?)
        } else {
            (numbers(attributes.get("row")?)?, numbers(attributes.get("col")?)?)
        };
        let total = match count(&shape).and_then(|total| self.budget.spend(4 * total).map(|()| total)) {
            Ok(total) => total,
            Err(fault) => return Some(Err(fault)),
        };
        let mut values = vec![0.0; total];
        for ((row, column), entry) in rows.into_iter().zip(columns).zip(entries) {
            *values.get_mut((row as usize).checked_mul(shape[1])?.checked_add(column as usize)?)? += entry;
        }
        Some(Ok(Array { shape, values }.into()))
    }
}
